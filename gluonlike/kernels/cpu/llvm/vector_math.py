"""Elementary functions of float32 vectors: accurate to a few ulp, and right for NaN, infinities and -0."""

import math
from collections.abc import Sequence

from gluonlike.kernels.cpu.llvm.values import Bits, Vector

__all__ = ["exp", "expm1", "log", "log1p", "maximum", "minimum", "sigmoid", "sign", "tanh"]

_LN2_HIGH = 0.693359375  # Has so few bits that its product with an exponent is exact.
_LN2_LOW = math.log(2) - _LN2_HIGH
_ROUNDER = 1.5 * 2**23  # Adding this leaves the nearest integer in the low bits.
_ONE_BITS = 0x3F800000


def maximum(x: Vector, y: Vector) -> Vector:
    return (x != x).select(x, (x > y).select(x, y))


def minimum(x: Vector, y: Vector) -> Vector:
    return (x != x).select(x, (x < y).select(x, y))


def sign(x: Vector) -> Vector:
    return (x > 0).select(1, (x < 0).select(-1, x.call("fabs")))


def exp(x: Vector) -> Vector:
    exponent, fraction = _split_exponential(_clamp(x, -104, 89))
    # Two factors, because the whole power of two may be out of range when the result is not.
    half = (exponent + 256 >> 1) - 128
    return (fraction + 1) * _power_of_two(half) * _power_of_two(exponent - half)


def expm1(x: Vector) -> Vector:
    return (x > 80).select(exp(x), _moderate_expm1(_clamp(x, -80, 80))).call("copysign", x)


def sigmoid(x: Vector) -> Vector:
    decayed = exp(-x.call("fabs"))  # Unlike exp(-x), this cannot overflow.
    return (x < 0).select(decayed, 1) / (1 + decayed)


def tanh(x: Vector) -> Vector:
    doubled = 2 * x.call("fabs")
    grown = _moderate_expm1((doubled > 40).select(40, doubled))
    return (grown / (grown + 2)).call("copysign", x)


def log(x: Vector) -> Vector:
    subnormal = x < 2**-126
    bits = subnormal.select(x * 2**24, x).reinterpret()
    # Shift so that the mantissa falls between the square roots of 1/2 and 2.
    root_half = 0x3F3504F3
    shifted = bits + (_ONE_BITS - root_half)
    exponent = (shifted >> 23).to_float() - subnormal.select(x.lift(127 + 24), 127)
    mantissa = ((shifted & 0x7FFFFF) + root_half).reinterpret()
    # log(m) = 2 artanh((m - 1) / (m + 1))
    ratio = (mantissa - 1) / (mantissa + 1)
    series = ratio * _polynomial(ratio * ratio, [2 / n for n in (1, 3, 5, 7, 9)])
    result = exponent.multiply_add(_LN2_HIGH, exponent.multiply_add(_LN2_LOW, series))
    return (x > 0).select((x == math.inf).select(x, result), (x == 0).select(x.lift(-math.inf), math.nan))


def log1p(x: Vector) -> Vector:
    # The ratio corrects for what rounding 1 + x loses.
    rounded = 1 + x
    return ((rounded == 1) | (x == math.inf)).select(x, log(rounded) * (x / (rounded - 1)))


def _clamp(x: Vector, low: float, high: float) -> Vector:
    x = (x < low).select(low, x)
    return (x > high).select(high, x)


def _split_exponential(x: Vector) -> tuple[Bits, Vector]:
    """`n` and `f` such that `exp(x) = 2**n * (1 + f)`."""
    shifted = x.multiply_add(1 / math.log(2), _ROUNDER)
    whole = shifted - _ROUNDER
    rest = whole.multiply_add(-_LN2_LOW, whole.multiply_add(-_LN2_HIGH, x))
    series = _polynomial(rest, [1 / math.factorial(n) for n in range(2, 8)])
    return shifted.reinterpret() - x.lift(_ROUNDER).reinterpret(), (rest * rest).multiply_add(series, rest)


def _moderate_expm1(x: Vector) -> Vector:
    exponent, fraction = _split_exponential(x)
    scale = _power_of_two(exponent)
    return fraction.multiply_add(scale, scale - 1)


def _power_of_two(exponent: Bits) -> Vector:
    return (exponent + 127 << 23).reinterpret()


def _polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    result = x.lift(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result.multiply_add(x, coefficient)
    return result
