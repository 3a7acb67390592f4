"""Elementwise functions that are one operator each. They take `out`, and their operands broadcast."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

import numpy

from gluonlike.array.mutation import protect
from gluonlike.core import dispatch
from gluonlike.core.numpy_mode import NUMPY_CLASSES
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand, operator_named, scalar_operator
from gluonlike.core.state import state
from gluonlike.core.types import BOOL, FLOAT32, FLOAT64, INT8, DType
from gluonlike.errors import DTypeError
from gluonlike.np.operands import (
    ArrayLike,
    Out,
    apply,
    as_array,
    cast,
    dtype_of,
    floating,
    into,
    is_integral,
    is_number,
    promoted,
    require_in_range,
    result_type,
)

if TYPE_CHECKING:
    from gluonlike.np.arrays import ndarray

TypeRule = Callable[[DType], DType]
"""The type in which a function computes, from the common type of its operands."""

_NUMBERS = float, int


class Unary(Protocol):
    def __call__(self, x: ArrayLike, out: Out = None) -> ndarray: ...
    def __get__(self, instance: ndarray, owner: type) -> Callable[[], ndarray]: ...


class Binary(Protocol):
    def __call__(self, x1: ArrayLike, x2: ArrayLike, out: Out = None) -> ndarray: ...
    def __get__(self, instance: ndarray, owner: type) -> Callable[[ArrayLike], ndarray]: ...


def _any_type(dtype: DType) -> DType:
    return dtype


def _numbers(dtype: DType) -> DType:
    return INT8 if dtype == BOOL else dtype


def _not_booleans(dtype: DType) -> DType:
    if dtype == BOOL:
        raise DTypeError(
            "Booleans cannot be negated or subtracted. Use ~ or ^, or convert them with astype()."
        )
    return dtype


def _bits(dtype: DType) -> DType:
    if not is_integral(dtype):
        raise DTypeError(f"Expected integers or booleans, but got {dtype}. Convert them with astype().")
    return dtype


def _integers(dtype: DType) -> DType:
    return _numbers(_bits(dtype))


def _truths(dtype: DType) -> DType:
    return BOOL


def _named(function: Any, name: str, doc: str | None) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def _unary(name: str, rule: TypeRule = floating, operator: str = "", doc: str = "") -> Unary:
    op = operator_named(operator or name)
    keeps_float32 = rule not in (_bits, _truths)

    def function(x: ArrayLike, out: Out = None) -> ndarray:
        # The common case skips promotion, so that it costs no more than in `nd`.
        if keeps_float32 and out is None and state.trace is None and _holds_float32(x):
            result = dispatch.apply(op, (x,))
            result.__class__ = type(x)
            return result
        if is_number(x) and out is None:  # See `on_numbers`.
            return getattr(numpy, name)(x)
        return _applied(op, [cast(x := as_array(x), rule(dtype_of(x)))], out)

    return _named(function, name, doc or op.__doc__)


def _binary(
    name: str, doc: str, of_arrays: str, scalar: str = "", reflected: str = "", rule: TypeRule = _any_type
) -> Binary:
    """`scalar` names the operator for a number on the right, and `reflected` that for one on the left."""
    op = operator_named(of_arrays)
    keeps_float32 = rule not in (_bits, _integers, _truths)
    is_comparison = "_npi_" in scalar

    def of_float32(x1: ArrayLike, x2: ArrayLike, out: Out = None) -> ndarray:
        """The common cases skip promotion, so that they cost no more than in `nd`."""
        kind = type(x1)
        if out is not None or state.trace is not None:
            return of_any_type(x1, x2, out)
        if (
            kind is type(x2)
            and NUMPY_CLASSES.get(kind) is False
            and x1.type.dtype == x2.type.dtype == FLOAT32
        ):
            result = dispatch.apply(op, (x1, x2))
        elif scalar and type(x2) in _NUMBERS and _holds_float32(x1):
            result = dispatch.apply(scalar_operator(scalar, x2), (x1,))
        elif reflected and kind in _NUMBERS and _holds_float32(x2):
            result, kind = dispatch.apply(scalar_operator(reflected, x1), (x2,)), type(x2)
        else:
            return of_any_type(x1, x2)
        result.__class__ = kind
        return result

    def of_any_type(x1: ArrayLike, x2: ArrayLike, out: Out = None) -> ndarray:
        for array, number, with_number in (x1, x2, scalar), (x2, x1, reflected):
            if with_number and isinstance(array, Operand) and is_number(number):
                array = as_array(array)
                dtype = rule(result_type(array, number))
                if is_comparison and is_integral(dtype_of(array)) and not _holds(dtype_of(array), number):
                    dtype = FLOAT64
                require_in_range(number, dtype)
                array = cast(array, dtype)
                return _applied(scalar_operator(with_number, number), [array], out)
        if is_number(x1) and is_number(x2) and out is None:  # See `on_numbers`.
            return getattr(numpy, name)(x1, x2)
        return _applied(op, promoted(x1, x2, to=rule), out)

    return _named(of_float32 if keeps_float32 else of_any_type, name, doc)


def _holds(integral: DType, number: Any) -> bool:
    is_whole = result_type(integral, number) == integral
    return is_whole and (integral == BOOL or numpy.iinfo(integral).min <= number <= numpy.iinfo(integral).max)


def _holds_float32(x: Any) -> bool:
    return NUMPY_CLASSES.get(type(x)) is False and x.type.dtype == FLOAT32


def _applied(op: Op, inputs: list[ndarray], out: Out) -> ndarray:
    return apply(op, *inputs) if out is None else into(out, apply(op, *protect(inputs, out)))


add = _binary("add", "`x1 + x2`.", "broadcast_add", "_plus_scalar", "_plus_scalar")
subtract = _binary(
    "subtract", "`x1 - x2`.", "broadcast_sub", "_minus_scalar", "_rminus_scalar", _not_booleans
)
multiply = _binary("multiply", "`x1 * x2`.", "broadcast_mul", "_mul_scalar", "_mul_scalar")
divide = true_divide = _binary(
    "divide", "`x1 / x2`. Integers give float32.", "broadcast_div", "_div_scalar", "_rdiv_scalar", floating
)
floor_divide = _binary("floor_divide", "`x1 // x2`.", "_floor_divide", rule=_numbers)
power = pow = _binary(
    "power",
    "`x1 ** x2`. A negative power of an integer is truncated.",
    "broadcast_power",
    "_power_scalar",
    "_rpower_scalar",
    _numbers,
)
modulo_or_zero = _binary(
    "mod", "`x1 % x2`, and 0 where `x2` is.", "broadcast_mod", "_mod_scalar", "_rmod_scalar", _numbers
)
maximum = _binary(
    "maximum", "The larger of each pair, or NaN.", "broadcast_maximum", "_maximum_scalar", "_maximum_scalar"
)
minimum = _binary(
    "minimum", "The smaller of each pair, or NaN.", "broadcast_minimum", "_minimum_scalar", "_minimum_scalar"
)
hypot = _binary("hypot", "`sqrt(x1 ** 2 + x2 ** 2)`, without overflow.", "broadcast_hypot", rule=floating)
arctan2 = atan2 = _binary("arctan2", "The angle of the point (`x2`, `x1`).", "_npi_arctan2", rule=floating)
copysign = _binary("copysign", "The magnitude of `x1` with the sign of `x2`.", "_npi_copysign", rule=floating)
nextafter = _binary("nextafter", "The float next to `x1`, toward `x2`.", "_next_after", rule=floating)

bitwise_and = _binary("bitwise_and", "`x1 & x2`.", "_npi_bitwise_and", rule=_bits)
bitwise_or = _binary("bitwise_or", "`x1 | x2`.", "_npi_bitwise_or", rule=_bits)
bitwise_xor = _binary("bitwise_xor", "`x1 ^ x2`.", "_npi_bitwise_xor", rule=_bits)
invert = bitwise_not = _unary("invert", _bits, "_npi_bitwise_not", "`~x`.")
left_shift = _binary("left_shift", "`x1 << x2`.", "_left_shift", rule=_integers)
right_shift = _binary("right_shift", "`x1 >> x2`.", "_right_shift", rule=_integers)
gcd = _binary("gcd", "The greatest common divisor.", "_gcd", rule=_integers)
lcm = _binary("lcm", "The least common multiple.", "_npi_lcm", rule=_integers)

logical_and = _binary("logical_and", "Whether both are nonzero.", "_npi_bitwise_and", rule=_truths)
logical_or = _binary("logical_or", "Whether either is nonzero.", "_npi_bitwise_or", rule=_truths)
logical_xor = _binary("logical_xor", "Whether exactly one is nonzero.", "_npi_bitwise_xor", rule=_truths)
logical_not = _unary("logical_not", _truths, "_npi_bitwise_not", "Whether `x` is zero.")


def _comparison(name: str, sign: str, mirrored: str) -> Binary:
    return _binary(name, f"`x1 {sign} x2`.", f"_npi_{name}", f"_npi_{name}_scalar", f"_npi_{mirrored}_scalar")


equal = _comparison("equal", "==", "equal")
not_equal = _comparison("not_equal", "!=", "not_equal")
greater = _comparison("greater", ">", "less")
greater_equal = _comparison("greater_equal", ">=", "less_equal")
less = _comparison("less", "<", "greater")
less_equal = _comparison("less_equal", "<=", "greater_equal")

negative = _unary("negative", _not_booleans)
absolute = abs = _unary("absolute", _any_type, "abs")
fabs = _unary("fabs", floating, "abs", "`|x|`, as floats.")
square = _unary("square", _numbers)
reciprocal = _unary("reciprocal", _numbers, doc="`1 / x`. That of an integer is truncated.")
sign_or_zero = _unary("sign", _not_booleans)
floor = _unary("floor", _any_type)
ceil = _unary("ceil", _any_type)
trunc = fix = _unary("trunc", _any_type)
rint = _unary("rint", floating, "_round_half_even")

sqrt = _unary("sqrt")
cbrt = _unary("cbrt")
exp = _unary("exp")
expm1 = _unary("expm1")
log = _unary("log")
log1p = _unary("log1p")
log2 = _unary("log2")
log10 = _unary("log10")
sin = _unary("sin")
cos = _unary("cos")
tan = _unary("tan")
arcsin = asin = _unary("arcsin")
arccos = acos = _unary("arccos")
arctan = atan = _unary("arctan")
sinh = _unary("sinh")
cosh = _unary("cosh")
tanh = _unary("tanh")
arcsinh = asinh = _unary("arcsinh")
arccosh = acosh = _unary("arccosh")
arctanh = atanh = _unary("arctanh")
degrees = rad2deg = _unary("degrees")
radians = deg2rad = _unary("radians")
