"""Every function against NumPy: values, types and gradients, eagerly and hybridized."""

import inspect
import itertools
import re

import numpy
import pytest

from gluonlike import autograd, np
from tests.np.expressions import EXPRESSIONS, evaluate
from tests.np.harness import Expression, arrays_for, as_ours, assert_close, with_numpy

SEEDS = range(2)
TESTED_ELSEWHERE = {"genfromtxt", "may_share_memory", "shares_memory", "promote_types", "result_type"}


def expected_dtype(expression, dtype):
    """NumPy's, but for the differences in the manual: floats default to float32, and some integers widen."""
    if dtype.kind == "f" and not re.search(r"float64|\(float\)|float_power|float16", expression):
        return numpy.dtype("float32")
    return numpy.dtype({"uint64": "int64", "int16": "int32"}.get(dtype.name, dtype))


def test_every_function_has_an_expression():
    names = [f"linalg.{name}" for name in np.linalg.__all__]
    names += [
        name for name in np.__all__ if getattr(getattr(np, name), "__module__", "").startswith("gluonlike")
    ]
    used = set(re.findall(r"np\.([\w.]+)\(", " ".join(EXPRESSIONS))) | {"put_along_axis", "ndarray", "symbol"}
    assert set(names) - used == TESTED_ELSEWHERE


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_function(expression):
    for seed in SEEDS:
        check_values_and_types(expression, seed)
    arrays = arrays_for(expression, "float64")
    eager = check_gradient(expression, arrays, lambda ours: evaluate(expression, np, ours))
    if arrays:
        block = Expression(expression)
        assert_close(check_gradient(expression, arrays, lambda ours: block(*ours.values())), eager, 1e-5)
        assert is_compiled(block) != bool(RUN_EAGERLY.search(expression))


RUN_EAGERLY = re.compile(
    r"piecewise|delete\((long, k|a, m)|assigned\(a, m, v|np\.pad\(k|unique\(m|roots|lstsq"
)
"""These compute with a shape, and have another that depends on values."""


def is_compiled(block):
    return not any("eagerly" in reason for reason in block.trace_reasons())


def check_values_and_types(expression, seed):
    arrays = arrays_for(expression, "float32", seed)
    ours, expected = as_ours(arrays), with_numpy(expression, arrays)
    actual = evaluate(expression, np, ours)
    assert_close(actual, expected, 2e-3 if "float16" in expression else 1e-4)
    for result, theirs in zip(actual, expected, strict=True):
        assert isinstance(result, int) or result.dtype == expected_dtype(expression, theirs.dtype)
    assert_close(list(ours.values()), list(arrays.values()), 0)


def check_gradient(expression, arrays, function):
    """Along a random direction, against central differences of NumPy's function. Returns the results."""
    random, step = numpy.random.default_rng(1), 1e-6
    varied = [name for name, array in arrays.items() if array.dtype.kind == "f" and name != "odd"]
    ours = as_ours(arrays)
    for name in varied:
        ours[name].attach_grad()
    with autograd.record():
        results = function(ours)
    floats = [index for index, each in enumerate(results) if getattr(each, "dtype", None) == "float64"]
    if not varied or not floats:
        return results
    weights = {index: random.normal(size=results[index].shape) for index in floats}
    direction = {name: random.normal(size=arrays[name].shape) for name in varied}

    def total_at(distance):
        moved = with_numpy(expression, arrays | {x: arrays[x] + distance * direction[x] for x in varied})
        return sum(numpy.nansum(moved[index] * weights[index]) for index in floats)

    with autograd.record():  # The zeros put every input on the tape.
        total = sum(np.nansum(results[index] * weights[index]) for index in floats)
        total = total + sum(0 * np.nansum(ours[name]) for name in varied)
    total.backward()
    slope = sum(numpy.sum(ours[name].grad.asnumpy() * direction[name]) for name in varied)
    assert slope == pytest.approx((total_at(step) - total_at(-step)) / (2 * step), rel=1e-5, abs=1e-6)
    return results


DTYPES = ["bool", "uint8", "int8", "int32", "int64", "float16", "float32", "float64"]


def promoted_by_the_manual(dtype, operands):
    """NumPy's type, unless that is a float: then the widest float among the operands, or else float32."""
    floats = [each.dtype for each in operands if isinstance(each, numpy.ndarray) and each.dtype.kind == "f"]
    if dtype.kind == "f":
        return numpy.result_type(*floats) if floats else numpy.dtype("float32")
    return expected_dtype("", dtype)


def random_array(random, dtype):
    shape = [(), (0, 3), (3,), (2, 1), (2, 3)][random.integers(5)]
    return numpy.asarray(
        random.random(shape) < 0.6 if dtype == "bool" else random.uniform(1, 5, shape), dtype
    )


def functions_of(*parameters):
    found = {getattr(np, name) for name in np.__all__ if isinstance(getattr(numpy, name, None), numpy.ufunc)}
    return sorted(
        each.__name__ for each in found if list(inspect.signature(each).parameters) == [*parameters, "out"]
    )


def check_like_numpy(name, *operands):
    ours = [np.array(each) if isinstance(each, numpy.ndarray) else each for each in operands]
    try:
        with numpy.errstate(all="ignore"):
            expected = numpy.asarray(getattr(numpy, name)(*operands))
    except (TypeError, ValueError) as error:
        with pytest.raises(TypeError if isinstance(error, TypeError) else ValueError):
            getattr(np, name)(*ours)
        return
    actual = getattr(np, name)(*ours)
    assert actual.dtype == promoted_by_the_manual(expected.dtype, operands), operands
    assert_close(
        [actual],
        [expected.astype(actual.dtype)],
        1e-2 if "float16" in (actual.dtype, expected.dtype) else 1e-5,
    )


@pytest.mark.parametrize(
    "name", [name for name in functions_of("x1", "x2") if name not in ("float_power", "ldexp", "nextafter")]
)
def test_every_pair_of_types_promotes_as_in_numpy(name):
    random = numpy.random.default_rng(0)
    dtypes = DTYPES[name in ("gcd", "lcm") :]  # NumPy refuses two booleans.
    for first, second in itertools.product(dtypes, DTYPES):
        check_like_numpy(name, random_array(random, first), random_array(random, second))
    for dtype, number in itertools.product(dtypes, [True, 2, 1.5]):
        check_like_numpy(name, random_array(random, dtype), number)
        check_like_numpy(name, number, random_array(random, dtype))


@pytest.mark.parametrize(
    "name",
    [
        *(name for name in functions_of("x") if name not in ("spacing", "positive")),
        "sum",
        "prod",
        "cumsum",
        "any",
        "sort",
    ],
)
def test_every_type_gives_numpys(name):
    random = numpy.random.default_rng(0)
    for dtype in DTYPES * 2:
        array = random_array(random, dtype)
        check_like_numpy(name, array.ravel() if name == "sort" else array)
