import numpy as np
import pytest
import scipy.special

from gluonlike.kernels.cpu.llvm.target import host_targets
from gluonlike.kernels.expression import FUNCTIONS
from tests.kernels.support import for_targets, run_formula

FLOAT = np.finfo(np.float32)
MAGNITUDES = [0, FLOAT.smallest_subnormal, 1e-40, FLOAT.tiny, 0.5, 1, 2, FLOAT.max, np.inf, np.nan]
SPECIAL = np.array([sign * value for value in MAGNITUDES for sign in (1.0, -1.0)], np.float32)
EVERYWHERE = np.concatenate(
    [
        np.arange(0, 2**32, 8191, dtype=np.uint32).view(np.float32),
        np.linspace(-110, 110, 200_001, dtype=np.float32),
        np.linspace(-2, 2, 200_001, dtype=np.float32),
        SPECIAL,
    ]
)
ELEMENTARY = {name: getattr(np, name) for name in ["exp", "expm1", "log", "log1p", "tanh", "sqrt"]}
ELEMENTARY |= {name: getattr(np, name) for name in ["log2", "log10", "sin", "cos"]}
ELEMENTARY |= {"sigmoid": scipy.special.expit, "erf": scipy.special.erf}
ROUNDING = ["floor", "ceil", "trunc"]
UNARY = ["negative", "square", "abs", "sign", "isnan", "logical_not"]
BINARY = ["add", "subtract", "multiply", "divide", "copysign", "maximum", "minimum", "equal", "not_equal"]
BINARY += ["less", "less_equal", "greater", "greater_equal", "logical_and", "logical_or", "logical_xor"]


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


@for_targets(host_targets())
@pytest.mark.parametrize("name", ELEMENTARY)
def test_elementary_functions_are_within_four_ulp_everywhere(target, name):
    actual = run_formula(lambda m, x: getattr(m, name)(x), EVERYWHERE)
    assert_within_four_ulp(actual, ELEMENTARY[name](EVERYWHERE.astype(np.float64)), EVERYWHERE)


def assert_within_four_ulp(actual, exact, arguments):
    rounded = exact.astype(np.float32)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(actual[~finite], rounded[~finite])
    errors = np.abs(actual - exact)[finite] / np.spacing(np.abs(rounded[finite]))
    assert errors.max() <= 4, f"at {arguments[finite][errors.argmax()]}"
    is_number = ~np.isnan(rounded)
    np.testing.assert_array_equal(np.signbit(actual[is_number]), np.signbit(rounded[is_number]))


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_sines_keep_their_digits_beside_their_zeros(name):
    x = (np.concatenate([np.arange(1, 50_000), 3.0 ** np.arange(10, 80)]) * (np.pi / 2)).astype(np.float32)
    actual = run_formula(lambda m, x: getattr(m, name)(x), x)
    assert_within_four_ulp(actual, ELEMENTARY[name](x.astype(np.float64)), x)


@for_targets(host_targets())
def test_powers_are_within_four_ulp_and_follow_the_special_cases_of_c(target):
    bases = np.concatenate([EVERYWHERE[::997], SPECIAL, np.float32(1 + np.arange(-9, 9) * 2.0**-23)])
    exponents = np.concatenate([np.arange(-40, 40, 0.75), [2**24 - 1, 2**24, 7e8, -1e8, 1e-3], SPECIAL])
    x, y = (grid.ravel() for grid in np.meshgrid(bases, np.float32(exponents)))
    actual = run_formula(lambda m, x, y: m.power(x, y), x, y)
    assert_within_four_ulp(actual, np.power(x.astype(np.float64), y), np.stack([x, y], 1))


@for_targets(host_targets())
@pytest.mark.parametrize("name", ROUNDING)
def test_rounding_is_exact_everywhere(target, name):
    actual, expected = (
        run_formula(lambda m, x: getattr(m, name)(x), EVERYWHERE),
        getattr(np, name)(EVERYWHERE),
    )
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(np.signbit(actual[expected == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.parametrize("name", UNARY + BINARY)
def test_exact_functions_match_numpy_on_special_values(name):
    operands = [grid.ravel() for grid in np.meshgrid(SPECIAL, SPECIAL)][: 1 + (name in BINARY)]
    actual = run_formula(lambda m, *terms: getattr(m, name)(*terms), *operands)
    expected = getattr(np, name)(*operands).astype(np.float32)
    np.testing.assert_array_equal(actual, expected)
    if name not in ("maximum", "minimum"):  # IEEE 754 lets these pick either zero.
        np.testing.assert_array_equal(np.signbit(actual[expected == 0]), np.signbit(expected[expected == 0]))


STRUCTURAL = {
    "input": (lambda m, x: x, lambda x: x),
    "constant": (lambda m, x: m.constant(1e39), lambda x: np.inf),
    "column": (lambda m, x: m.column(), lambda x: np.arange(x.shape[1])),
    "where": (lambda m, x: m.where(x, 1, 2), lambda x: np.where(x, 1, 2)),
    "at_least": (lambda m, x: m.maximum(x, -3), lambda x: np.maximum(x, -3)),
    "at_most": (lambda m, x: m.minimum(x, m.constant(-3)), lambda x: np.minimum(x, -3)),
    "row_sum": (lambda m, x: m.row_sum(x), lambda x: x.sum(1, keepdims=True)),
    "row_max": (lambda m, x: m.row_max(x), lambda x: x.max(1, keepdims=True)),
}


@pytest.mark.parametrize("name", STRUCTURAL)
@pytest.mark.parametrize("columns", [1, 3, 37])
def test_structural_functions_ignore_the_lanes_beyond_a_row(name, columns):
    x = -np.arange(5 * columns, dtype=np.float32).reshape(5, columns)
    x[2, 0], x[3, -1], x[4] = np.nan, np.inf, -np.inf
    formula, expected = STRUCTURAL[name]
    np.testing.assert_array_equal(run_formula(formula, x), np.broadcast_to(expected(x), x.shape))


def test_every_function_of_an_expression_is_tested_here():
    assert {*ELEMENTARY, *ROUNDING, "power", *UNARY, *BINARY, *STRUCTURAL} == FUNCTIONS


def test_a_bound_of_nan_gives_nan():
    assert np.isnan(run_formula(lambda m, x: m.maximum(x, np.nan), SPECIAL)).all()
