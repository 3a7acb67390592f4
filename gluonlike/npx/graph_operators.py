"""The operators in graphs that MXNet exported in NumPy mode. Each calls a function of `np` or `npx`.

Those that `np` itself puts in graphs are in `ops/numpy/`.
"""

import ast
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Self

from gluonlike import np
from gluonlike.core.dispatch import as_list
from gluonlike.core.numpy_mode import as_numpy, as_plain
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand, operator_named
from gluonlike.errors import ArgumentError
from gluonlike.np.operands import apply
from gluonlike.npx import functions, random
from gluonlike.ops.elementwise import define
from gluonlike.ops.math.unary import round_half_down

Function = Callable[..., Any]


class Imported(Op):
    """Calls `function` with the node's inputs by position, and its attributes by name."""

    options: tuple[tuple[str, Any], ...]

    def is_replayable(self) -> bool:
        return False

    @staticmethod
    def function(*arrays: Any, **options: Any) -> Any:
        raise NotImplementedError

    @staticmethod
    def count_outputs(**options: Any) -> int:
        return 1

    @classmethod
    def from_attributes(cls, given: Mapping[str, Any]) -> Self:
        return cls(tuple((name, _parsed(text)) for name, text in given.items()))

    @property
    def attributes(self) -> dict[str, Any]:
        return dict(self.options)

    def input_names(self) -> tuple[str, ...]:
        return ("*data",)

    def check_input_count(self, count: int) -> None:
        try:
            inspect.signature(self.function).bind(*range(count), **dict(self.options))
        except TypeError as error:
            raise ArgumentError(
                f"{self.name} cannot take {count} inputs with {self.attributes}: {error}."
            ) from None

    def output_names(self) -> tuple[str, ...]:
        count = self.count_outputs(**dict(self.options))
        return ("output",) if count == 1 else tuple(f"output{index}" for index in range(count))

    def expand(self, *inputs: Operand) -> Any:
        results = list(map(as_plain, as_list(self.function(*map(as_numpy, inputs), **dict(self.options)))))
        return results if len(results) > 1 else results[0]


def _parsed(text: str) -> Any:
    """A Python literal, a float such as `inf`, or else a word. Whole numbers become integers."""
    for parse in ast.literal_eval, float:
        try:
            return _hashable(parse(text))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return text


def _hashable(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_hashable, value))
    hash(value)
    return int(value) if isinstance(value, float) and value.is_integer() and 0 < abs(value) < 2**31 else value


def _define(name: str, function: Function, outputs: int | Function = 1, is_dynamic: bool = False) -> None:
    count = outputs if callable(outputs) else lambda **_: outputs
    members = dict[str, Any](function=staticmethod(function), count_outputs=staticmethod(count))
    define(Imported, name, (), has_dynamic_shape=is_dynamic, **members)


def _with_scalar(name: str, function: Function, is_reflected: bool = False) -> None:
    def call(data: Any, scalar: float) -> Any:
        scalar = scalar or int(scalar)
        return function(scalar, data) if is_reflected else function(data, scalar)

    _define(f"_npi_{'r' * is_reflected}{name}_scalar", call)


def _joining(name: str, function: Function) -> None:
    _define(f"_npi_{name}", lambda *parts, **options: function(parts, **options))


_SAME_NAME = {
    "_np_": "all any copy diag diagflat diagonal moveaxis roll trace transpose",
    "_npi_": """
        absolute negative sign square sqrt cbrt reciprocal exp expm1 log log1p log2 log10 sin cos tan arcsin
        arccos arctan sinh cosh tanh arcsinh arccosh arctanh degrees radians floor ceil trunc fix around
        logical_not isnan isinf isposinf isneginf isfinite add subtract multiply true_divide mod power hypot
        ldexp argmax argmin diff flip rot90 tril polyval arange eye logspace indices hanning hamming
        blackman zeros ones full_like
    """,
}
for _prefix, _names in _SAME_NAME.items():
    for _name in _names.split():
        _define(_prefix + _name, getattr(np, _name))
for _name in "add", "subtract", "multiply", "true_divide", "mod", "power", "arctan2", "copysign", "ldexp":
    _with_scalar(_name, getattr(np, _name))
    _with_scalar(_name, getattr(np, _name), is_reflected=True)
for _name in "bitwise_and", "bitwise_or", "bitwise_xor", "lcm", "maximum", "minimum":
    _with_scalar(_name, getattr(np, _name))
for _name in "concatenate", "stack", "vstack", "hstack", "dstack", "column_stack":
    _joining(_name, getattr(np, _name))
for _name in "atleast_1d", "atleast_2d", "atleast_3d":
    _define(f"_np_{_name}", getattr(np, _name))
for _name in "det", "cholesky", "eigvals", "eigvalsh", "solve", "tensorinv", "pinv":
    _define(f"_npi_{_name}", getattr(np.linalg, _name))


def _split(data: Any, indices: Any = (), axis: int = 1, squeeze_axis: bool = False, sections: int = 0) -> Any:
    axis = min(axis, data.ndim - 1)  # That of `hsplit` is 1 for a vector too.
    pieces = np.array_split(data, sections or indices[1:], axis)
    return [np.squeeze(piece, axis) for piece in pieces] if squeeze_axis else pieces


def _bincount(x: Any, weights: Any = None, *, has_weights: bool, minlength: int) -> Any:
    return np.bincount(x, weights, minlength)


def _unique(data: Any, **options: Any) -> Any:
    return np.unique(data.ravel() if options.get("axis") is None else data, **options)


def _norm(x: Any, ord: float = 2, axis: Any = None, keepdims: bool = False, flag: int = -1) -> Any:
    """`flag` stands for the orders that are words."""
    return np.linalg.norm(x, {-2: None, 1: None, 2: "nuc"}.get(flag, ord), axis, keepdims)


def _ediff1d(
    data: Any,
    *ends: Any,
    to_begin_arr_given: bool,
    to_end_arr_given: bool,
    to_begin_scalar: float | None,
    to_end_scalar: float | None,
) -> Any:
    return np.ediff1d(
        data,
        ends[-1] if to_end_arr_given else to_end_scalar,
        ends[0] if to_begin_arr_given else to_begin_scalar,
    )


def _percentile(a: Any, q: Any = None, *, q_scalar: float | None = None, **options: Any) -> Any:
    return np.percentile(a, q_scalar if q is None else q, **options)


def _pad(x: Any, pad_width: Any, mode: str, constant_value: float = 0, reflect_type: str = "even") -> Any:
    return np.pad(x, pad_width, mode, constant_value, reflect_type)


def _average(
    a: Any, weights: Any = None, *, axis: Any = None, returned: bool = False, weighted: bool = True
) -> Any:
    return np.average(a, axis, weights, returned)


def _choice(*arrays: Any, a: int | None, size: Any, replace: bool, weighted: bool) -> Any:
    return np.random.choice(
        len(arrays[0]) if a is None else a, size, replace, arrays[-1] if weighted else None
    )


def _bernoulli(*given: Any, prob: float | None, logit: float | None, is_logit: bool, **options: Any) -> Any:
    if given:
        prob, logit = (None, *given) if is_logit else (*given, None)
    return random.bernoulli(prob, logit, **options)


_define("_npi_rint", lambda x: apply(round_half_down, x))
_define("_npx_relu", lambda x: apply(operator_named("relu"), x))
_define("_npx_sigmoid", lambda x: apply(operator_named("sigmoid"), x))
_define("_npi_nan_to_num", lambda x, copy, **replacements: np.nan_to_num(x, **replacements))
_define("_npi_where_lscalar", lambda condition, y, scalar: np.where(condition, scalar, y))
_define("_npi_where_rscalar", lambda condition, x, scalar: np.where(condition, x, scalar))
_define("_npi_where_scalar2", lambda condition, x, y: np.where(condition, float(x), float(y)))
_define("_npi_identity", lambda shape, dtype=None: np.identity(shape[0], dtype))
_define("_npi_diag_indices_from", lambda arr: np.stack(np.diag_indices_from(arr)))
_define("_npi_tensordot_int_axes", np.tensordot)
for _name in "split", "hsplit", "dsplit":
    _define(f"_npi_{_name}", _split, lambda indices=(), sections=0, **_: sections or len(indices))
_define("_npi_ediff1d", _ediff1d)
_define("_npi_pad", _pad)
_define("_npi_percentile", _percentile)
_define("_npi_average", _average, lambda returned=False, **_: 1 + returned)
_define("_npi_norm", _norm)
_define("_npi_svd", np.linalg.svd, 3)
_define("_npi_slogdet", np.linalg.slogdet, 2)
_define("_npi_eig", np.linalg.eig, 2)
_define("_npi_eigh", np.linalg.eigh, 2)
_define("_npi_pinv_scalar_rcond", np.linalg.pinv)
_define("_npi_tensorsolve", lambda a, b, a_axes=None: np.linalg.tensorsolve(a, b, a_axes))
_define("_npi_choice", _choice)
_define("_npi_bernoulli", _bernoulli)
_define("_npx_nonzero", functions.nonzero, is_dynamic=True)
_define("_npi_bincount", _bincount, is_dynamic=True)
_define("_npi_unique", _unique, lambda axis=None, **extras: 1 + sum(extras.values()), is_dynamic=True)


def _sampler(name: str, function: Function, *parameters: str) -> None:
    """Each parameter is an attribute, or where that is None, the next input."""

    def call(*arrays: Any, size: Any = None, **options: Any) -> Any:
        given = iter(arrays)
        values = [next(given) if (value := options.pop(each, None)) is None else value for each in parameters]
        return function(*values, size, **options)

    _define(f"_npi_{name}", call)


_sampler("uniform", np.random.uniform, "low", "high")
_sampler("uniform_n", random.uniform_n, "low", "high")
_sampler("normal", np.random.normal, "loc", "scale")
_sampler("normal_n", random.normal_n, "loc", "scale")
_sampler("gamma", np.random.gamma, "shape", "scale")
_sampler("gumbel", np.random.gumbel, "loc", "scale")
_sampler("logistic", np.random.logistic, "loc", "scale")
_sampler("exponential", np.random.exponential, "scale")
_sampler("rayleigh", np.random.rayleigh, "scale")
_sampler("pareto", np.random.pareto, "a")
_sampler("weibull", np.random.weibull, "a")
_sampler("powerd", np.random.power, "a")
