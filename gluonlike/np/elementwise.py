"""Elementwise functions that are composed of others."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy

from gluonlike.core.operand import operator_named
from gluonlike.core.types import BOOL, FLOAT64, float_limits
from gluonlike.errors import ArgumentError
from gluonlike.np import ufuncs
from gluonlike.np.operands import (
    ArrayLike,
    Out,
    apply,
    are_alike,
    as_array,
    as_arrays,
    as_floats,
    cast,
    dtype_of,
    floating,
    into,
    is_integral,
    is_number,
    on_numbers,
    promoted,
    result_type,
)
from gluonlike.ops.numpy.elementwise import Bessel, BinaryExponent, Where

if TYPE_CHECKING:
    from gluonlike.np.arrays import ndarray


_where = Where()


def choose_by(condition: ArrayLike, x: ArrayLike, y: ArrayLike) -> ndarray:
    """`where` with all three arguments."""
    if are_alike((x, y)) and are_alike((condition,)):
        return apply(_where, condition, x, y)
    condition = as_arrays(condition, *(each for each in (x, y) if not is_number(each)))[0]
    with condition.ctx:
        return apply(_where, cast(condition, BOOL), *promoted(x, y))


@on_numbers
def isnan(x: ArrayLike, out: Out = None) -> ndarray:
    """Whether each element is NaN."""
    return ufuncs.not_equal(x := as_array(x), x, out)


def isinf(x: ArrayLike, out: Out = None) -> ndarray:
    """Whether each element is infinite."""
    return ufuncs.equal(ufuncs.absolute(x), math.inf, out)


def isposinf(x: ArrayLike, out: Out = None) -> ndarray:
    """Whether each element is plus infinity."""
    return ufuncs.equal(x, math.inf, out)


def isneginf(x: ArrayLike, out: Out = None) -> ndarray:
    """Whether each element is minus infinity."""
    return ufuncs.equal(x, -math.inf, out)


def isfinite(x: ArrayLike, out: Out = None) -> ndarray:
    """Whether each element is neither infinite nor NaN."""
    return ufuncs.less(ufuncs.absolute(x), math.inf, out)


@on_numbers
def signbit(x: ArrayLike, out: Out = None) -> ndarray:
    """Whether each element is below zero, or is -0.0."""
    return ufuncs.less(ufuncs.copysign(1.0, as_floats(x)), 0, out)


@on_numbers
def sign(x: ArrayLike, out: Out = None) -> ndarray:
    """-1, 0 or 1, as `x` is below, at or above zero. NaN stays."""
    signs = ufuncs.sign_or_zero(x := as_array(x))
    return into(out, signs if is_integral(dtype_of(x)) else choose_by(isnan(x), math.nan, signs))


@on_numbers
def positive(x: ArrayLike, out: Out = None) -> ndarray:
    """A copy of `x`."""
    return into(out, as_array(x).copy())


def real(val: ArrayLike) -> ndarray:
    """`val` itself, since all arrays are real."""
    return as_array(val)


@on_numbers
def mod(x1: ArrayLike, x2: ArrayLike, out: Out = None) -> ndarray:
    """`x1 % x2`, with the sign of `x2`. Where that is zero, floats give NaN and integers 0."""
    rest = ufuncs.modulo_or_zero(x1, x2)
    if is_integral(dtype_of(rest)) or (is_number(x2) and x2):
        return into(out, rest)
    return into(out, choose_by(ufuncs.equal(as_arrays(x2, rest)[0], 0), math.nan, rest))


remainder = mod


@on_numbers
def fmod(x1: ArrayLike, x2: ArrayLike, out: Out = None) -> ndarray:
    """The remainder of a truncating division, with the sign of `x1`."""
    x1, x2 = promoted(x1, x2)
    if dtype_of(x1).kind in "bu":
        return mod(x1, x2, out)
    return into(out, mod(x1, choose_by(x1 < 0, -abs(x2), abs(x2))))


def divmod(x1: ArrayLike, x2: ArrayLike) -> tuple[ndarray, ndarray]:
    """`x1 // x2` and `x1 % x2`."""
    return ufuncs.floor_divide(x1, x2), mod(x1, x2)


@on_numbers
def modf(x: ArrayLike) -> tuple[ndarray, ndarray]:
    """The fraction and the whole part, both with the sign of `x`."""
    whole = ufuncs.trunc(x := as_floats(x))
    return choose_by(isinf(x), 0, x - whole), whole


@on_numbers
def exp2(x: ArrayLike, out: Out = None) -> ndarray:
    """`2 ** x`."""
    return ufuncs.power(2.0, as_floats(x), out)


@on_numbers
def float_power(x1: ArrayLike, x2: ArrayLike, out: Out = None) -> ndarray:
    """`x1 ** x2` in float64."""
    x1, x2 = promoted(x1, x2, to=lambda _: FLOAT64)
    return ufuncs.power(x1, x2, out)


@on_numbers
def ldexp(x1: ArrayLike, x2: ArrayLike, out: Out = None) -> ndarray:
    """`x1 * 2 ** x2`."""
    x1, x2 = as_arrays(x1, x2)
    exponent = cast(x2, FLOAT64)
    half = ufuncs.floor(exponent / 2)  # The whole power may be out of range when the result is not.
    return into(out, cast(x1 * exp2(half) * exp2(exponent - half), floating(dtype_of(x1))))


@on_numbers
def frexp(x: ArrayLike) -> tuple[ndarray, ndarray]:
    """A mantissa of magnitude in [0.5, 1) and an int32 exponent, from which `ldexp` gives `x`."""
    exponent = apply(BinaryExponent(), x := as_floats(x))
    return ldexp(x, -exponent), exponent


@on_numbers
def spacing(x: ArrayLike, out: Out = None) -> ndarray:
    """The distance to the next float that is further from zero."""
    x = as_floats(x).detach()
    return into(out, ufuncs.nextafter(x, cast(choose_by(x < 0, -math.inf, math.inf), x.dtype)) - x)


@on_numbers
def logaddexp(x1: ArrayLike, x2: ArrayLike, out: Out = None) -> ndarray:
    """`log(exp(x1) + exp(x2))`, without overflow."""
    x1, x2 = promoted(x1, x2, to=floating)
    peak = ufuncs.maximum(x1, x2).detach()
    shift = choose_by(isinf(peak), 0, peak)
    return into(out, shift + ufuncs.log(ufuncs.exp(x1 - shift) + ufuncs.exp(x2 - shift)))


@on_numbers
def fmax(x1: ArrayLike, x2: ArrayLike, out: Out = None) -> ndarray:
    """The larger of each pair, passing over NaN."""
    x1, x2 = promoted(x1, x2)
    return into(out, choose_by((x1 >= x2) | isnan(x2), x1, x2))


@on_numbers
def fmin(x1: ArrayLike, x2: ArrayLike, out: Out = None) -> ndarray:
    """The smaller of each pair, passing over NaN."""
    x1, x2 = promoted(x1, x2)
    return into(out, choose_by((x1 <= x2) | isnan(x2), x1, x2))


@on_numbers
def heaviside(x1: ArrayLike, x2: ArrayLike, out: Out = None) -> ndarray:
    """0 below zero, 1 above, and `x2` at zero."""
    x1, x2 = promoted(x1, x2, to=floating)
    return into(out, choose_by(x1 == 0, x2, ufuncs.maximum(sign(x1), 0)))


@on_numbers
def sinc(x: ArrayLike) -> ndarray:
    """`sin(pi * x) / (pi * x)`, and 1 at zero."""
    angle = math.pi * choose_by((x := as_floats(x)) == 0, 1, x)
    return choose_by(x == 0, 1, ufuncs.sin(angle) / angle)


def i0(x: ArrayLike) -> ndarray:
    """The modified Bessel function of the first kind and order 0."""
    return apply(Bessel(0), as_floats(x))


@on_numbers
def clip(a: ArrayLike, a_min: ArrayLike = None, a_max: ArrayLike = None, out: Out = None) -> ndarray:
    """`a`, limited to a range. A bound of None is no limit."""
    a = as_array(a)
    if dtype_of(a).kind in "iu":  # A bound beyond the type's range is no limit.
        a_min = None if isinstance(a_min, int) and a_min < numpy.iinfo(a.dtype).min else a_min
        a_max = None if isinstance(a_max, int) and a_max > numpy.iinfo(a.dtype).max else a_max
    if is_number(a_min) and is_number(a_max) and -(2**53) < a_min <= a_max < 2**53:
        bounded = operator_named("clip", a_min + 0.0, a_max + 0.0)
        return into(out, apply(bounded, cast(a, result_type(a, a_min, a_max))))
    raised = a.copy() if a_min is None else ufuncs.maximum(a, a_min)
    return into(out, raised if a_max is None else ufuncs.minimum(raised, a_max))


@on_numbers
def round(a: ArrayLike, decimals: int = 0, out: Out = None) -> ndarray:
    """`a`, rounded to so many decimals. Halves go to the even neighbour."""
    a, scale = as_array(a), 10.0 ** abs(decimals)
    if not is_integral(dtype_of(a)):
        if decimals < 0:
            return into(out, ufuncs.rint(a / scale) * scale)
        return into(out, ufuncs.rint(a * scale) / scale if decimals else ufuncs.rint(a))
    return into(out, a.copy() if decimals >= 0 else cast(round(cast(a, FLOAT64), decimals), a.dtype))


around = round_ = round


@on_numbers
def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> ndarray:
    """`x` with numbers in place of NaN and infinity: by default 0 and the largest of its type."""
    result = x = as_array(x)
    if is_integral(dtype_of(x)):
        return x.copy() if copy else x
    largest = float(float_limits(dtype_of(x)).max)
    for is_special, given, default in (
        (isnan, nan, 0),
        (isposinf, posinf, largest),
        (isneginf, neginf, -largest),
    ):
        result = choose_by(is_special(x), default if given is None else given, result)
    return into(None if copy else x, result)


@on_numbers
def isclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> ndarray:
    """Whether `|a - b| <= atol + rtol * |b|`. Infinity is close only to itself."""
    a, b = promoted(a, b, to=lambda dtype: FLOAT64 if is_integral(dtype) else dtype)
    close = (abs(a - b) <= atol + rtol * abs(b)) & isfinite(b) | (a == b)
    return close | isnan(a) & isnan(b) if equal_nan else close


def select(condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0) -> ndarray:
    """At each place, the choice of the first condition that holds, or else `default`."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ArgumentError(f"select got {len(condlist)} conditions and {len(choicelist)} choices.")
    with as_array(condlist[0]).ctx:
        result, *choices = promoted(default, *choicelist)
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        result = choose_by(condition, choice, result)
    return result


def piecewise(
    x: ArrayLike, condlist: Any, funclist: Sequence[Callable[..., Any] | float], *args: Any, **kw: Any
) -> ndarray:
    """At each place, the function or number of the last condition that holds. One more serves the rest."""
    x = as_array(x)
    conditions = list(condlist) if isinstance(condlist, list | tuple) else [condlist]
    if len(funclist) - len(conditions) not in (0, 1):
        raise ArgumentError(f"piecewise got {len(conditions)} conditions and {len(funclist)} functions.")
    conditions = [cast(as_array(condition, x.ctx), BOOL) for condition in conditions]
    rest = ~select(conditions, [True] * len(conditions), False)
    result = apply(operator_named("zeros_like"), x)
    # Each function sees only its own elements, since it may be undefined at the others.
    for condition, piece in zip([*conditions, rest], funclist, strict=False):
        result[condition] = piece(x[condition], *args, **kw) if callable(piece) else piece
    return result
