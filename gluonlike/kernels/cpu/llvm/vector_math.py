"""Elementary functions of float32 vectors: accurate to a few ulp, and right for NaN, infinities and -0."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from gluonlike.kernels.cpu.llvm.values import I16, I32, Bits, Vector, intrinsic

__all__ = """ceil cos erf exp expm1 floor log log10 log1p log2 maximum minimum power sigmoid sign sin tanh
trunc""".split()  # noqa: SIM905

_LN2_HIGH = 0.693359375  # Has so few bits that its product with an exponent is exact.
_LN2_LOW = math.log(2) - _LN2_HIGH
_ROUNDER = 1.5 * 2**23  # Adding this leaves the nearest integer in the low bits.
_ONE_BITS = 0x3F800000
_CURRENT_ROUNDING = 4
_TURNS_PER_RADIAN = 0x28BE60DB9391054A7F09D5F47D4D377036D8A5664F10E4107F9458EA
"""The first 224 binary places of `1 / (2 * pi)`."""


def maximum(x: Vector, y: Vector) -> Vector:
    return _or_nan(x, (x > y).select(x, y))


def minimum(x: Vector, y: Vector) -> Vector:
    return _or_nan(x, (x < y).select(x, y))


def _or_nan(x: Vector, result: Vector) -> Vector:
    """Some NaN where `x` is one. Given two plain choices, LLVM merges them and misses the instruction."""
    return (x != x).select(result.reinterpret() | 0x7FC00000, result.reinterpret()).reinterpret()


def sign(x: Vector) -> Vector:
    return (x > 0).select(1, (x < 0).select(-1, x.call("fabs")))


def clamp(x: Vector, low: float, high: float) -> Vector:
    x = (x < low).select(low, x)
    return (x > high).select(high, x)


def nearest(x: Vector) -> Vector:
    """The nearest integer, or at a tie the even one, for magnitudes below 2**22."""
    return x + _ROUNDER - _ROUNDER


def trunc(x: Vector) -> Vector:
    # SSE2 has no instruction for it. From 2**23 on, every float is whole.
    return (x.call("fabs") < 2**23).select(x.to_bits().to_float().call("copysign", x), x)


def floor(x: Vector) -> Vector:
    whole = trunc(x)
    return (whole > x).select(whole - 1, whole)


def ceil(x: Vector) -> Vector:
    return -floor(-x)


def exp(x: Vector) -> Vector:
    return _scaled(*_split_exponential(clamp(x, -104, 89)))


def expm1(x: Vector) -> Vector:
    return (x > 80).select(exp(x), _moderate_expm1(clamp(x, -80, 80))).call("copysign", x)


def sigmoid(x: Vector) -> Vector:
    decayed = exp(-x.call("fabs"))  # Unlike exp(-x), this cannot overflow.
    return (x < 0).select(decayed, 1) / (1 + decayed)


def tanh(x: Vector) -> Vector:
    doubled = 2 * x.call("fabs")
    grown = _moderate_expm1((doubled > 40).select(40, doubled))
    return (grown / (grown + 2)).call("copysign", x)


def log(x: Vector) -> Vector:
    exponent, mantissa = _split_logarithm(x)
    result = exponent.multiply_add(_LN2_HIGH, exponent.multiply_add(_LN2_LOW, _log_near_one(mantissa, 5)))
    return _in_domain_of_log(x, result)


def log2(x: Vector) -> Vector:
    return _in_domain_of_log(x, _double_log2(x).to_single())


def log10(x: Vector) -> Vector:
    return _in_domain_of_log(x, (_double_log2(x) * math.log10(2)).to_single())


def log1p(x: Vector) -> Vector:
    # The ratio corrects for what rounding 1 + x loses.
    rounded = 1 + x
    return ((rounded == 1) | (x == math.inf)).select(x, log(rounded) * (x / (rounded - 1)))


def power(x: Vector, y: Vector) -> Vector:
    """`2 ** (y * log2(x))`. The exponent is float64, because its error grows with its size."""
    size = x.call("fabs")
    logarithm = (size == 0).select(-math.inf, (size < math.inf).select(_double_log2(size), size.to_double()))
    exponent = clamp(logarithm * y.to_double(), -151, 129)
    whole = nearest(exponent.to_single())
    rest = ((exponent - whole.to_double()) * math.log(2)).to_single()
    result = (size == 1).select(1, _scaled(_low_bits(whole + _ROUNDER), _expm1_near_zero(rest)))
    is_whole = trunc(y) == y
    result = (is_whole & (trunc(y * 0.5) != y * 0.5)).select(result.call("copysign", x), result)
    result = ((x < 0) & (size < math.inf) & ~is_whole).select(math.nan, result)
    return (y == 0).select(1, result)


def erf(x: Vector) -> Vector:
    """`1 - exp(-x * rate(x))`, where the rate is nearly linear."""
    size = x.call("fabs")
    size = (size > 4).select(4, size)  # From there on it rounds to 1.
    return _moderate_expm1(size * _polynomial(size, _erfc_rate())).call("copysign", x)


@functools.cache
def _erfc_rate() -> list[float]:
    """A fit of `log(erfc(x)) / x` at Chebyshev points, each weighted by its effect on the error of `erf`."""
    points = 2 + 2 * np.polynomial.chebyshev.chebpts1(200)
    tails = np.vectorize(math.erfc)(points)
    weights = points * tails / (1 - tails) + 1e-6
    series = np.polynomial.Chebyshev.fit(points, np.log(tails) / points, 7, w=weights)
    return list(map(float, series.convert(kind=np.polynomial.Polynomial).coef))


def sin(x: Vector) -> Vector:
    return (_sine(x.call("fabs"), 0).reinterpret() ^ x.reinterpret() & 1 << 31).reinterpret()


def cos(x: Vector) -> Vector:
    return _sine(x.call("fabs"), 0.25)


def sine_of_small(x: Vector) -> Vector:
    """For angles within a quarter turn of zero."""
    series = _polynomial(x * x, [(-1) ** n / math.factorial(2 * n + 1) for n in range(1, 7)])
    return (x * x * x).multiply_add(series, x)


def _sine(angle: Vector, phase: float) -> Vector:
    """Of a positive angle plus `phase` turns. Whole turns are taken out in float64, as by Payne and Hanek."""
    code, wide = angle.code, angle.to_double()
    few, start = _turns(wide, phase, exact_parts=1), code.block
    with code.if_then((angle > 2**20).any().ir, likely=False):
        many, branch = (angle > 2**20).select(_turns(wide, phase, exact_parts=6), few), code.block
    turns = wide.wrap(code.phi(wide.ir.type))
    turns.ir.add_incoming(few.ir, start)
    turns.ir.add_incoming(many.ir, branch)
    halves = (2 * turns).to_single() + _ROUNDER
    rest = ((2 * turns - (halves - _ROUNDER).to_double()) * math.pi).to_single()
    return (sine_of_small(rest).reinterpret() ^ halves.reinterpret() << 31).reinterpret()


def _turns(angle: Vector, phase: float, exact_parts: int) -> Vector:
    """In turns, less whole ones. A part of the factor has 28 bits, so its product with a float32 is exact."""
    total, remaining = angle.lift(phase), _TURNS_PER_RADIAN
    for part in range(1, exact_parts + 1):
        leading, remaining = divmod(remaining, 1 << 224 - 28 * part)
        product = angle * math.ldexp(leading, -28 * part)
        total += product - (product < 2**52).select(product + 2.0**52 - 2.0**52, product)
    return total + angle * math.ldexp(remaining, -224)


def _split_logarithm(x: Vector) -> tuple[Vector, Vector]:
    """`n` and `m` such that `x = 2**n * m`, with `m` between the square roots of 1/2 and 2."""
    subnormal = x < 2**-126
    root_half = 0x3F3504F3
    shifted = subnormal.select(x * 2**24, x).reinterpret() + (_ONE_BITS - root_half)
    exponent = (shifted >> 23).to_float() - subnormal.select(x.lift(127 + 24), 127)
    return exponent, ((shifted & 0x7FFFFF) + root_half).reinterpret()


def _log_near_one(x: Vector, terms: int) -> Vector:
    """`2 * artanh((x - 1) / (x + 1))`."""
    ratio = (x - 1) / (x + 1)
    return ratio * _polynomial(ratio * ratio, [2 / (2 * n + 1) for n in range(terms)])


def _double_log2(x: Vector) -> Vector:
    exponent, mantissa = _split_logarithm(x)
    return exponent.to_double() + _log_near_one(mantissa.to_double(), 7) * (1 / math.log(2))


def _in_domain_of_log(x: Vector, result: Vector) -> Vector:
    return (x > 0).select((x == math.inf).select(x, result), (x == 0).select(x.lift(-math.inf), math.nan))


def _split_exponential(x: Vector) -> tuple[Bits, Vector]:
    """`n` and `f` such that `exp(x) = 2**n * (1 + f)`."""
    shifted = x.multiply_add(1 / math.log(2), _ROUNDER)
    whole = shifted - _ROUNDER
    rest = whole.multiply_add(-_LN2_LOW, whole.multiply_add(-_LN2_HIGH, x))
    return _low_bits(shifted), _expm1_near_zero(rest)


def _low_bits(shifted: Vector) -> Bits:
    """The integer that was added to `_ROUNDER`."""
    return shifted.reinterpret() - shifted.lift(_ROUNDER).reinterpret()


def _expm1_near_zero(x: Vector) -> Vector:
    return (x * x).multiply_add(_polynomial(x, [1 / math.factorial(n) for n in range(2, 8)]), x)


def _scaled(exponent: Bits, fraction: Vector) -> Vector:
    """`2**exponent * (1 + fraction)`."""
    code, lanes = fraction.code, fraction.code.module.target.lanes
    if code.module.target.name == "avx512" and fraction.lanes % lanes == 0:
        name, rest = "llvm.x86.avx512.mask.scalef.ps.512", (I16(-1), I32(_CURRENT_ROUNDING))
        pairs = zip((fraction + 1).split(lanes), exponent.to_float().split(lanes), strict=True)
        parts = [x.wrap(intrinsic(code, name, x.ir.type, x.ir, n.ir, x.ir, *rest)) for x, n in pairs]
        while len(parts) > 1:
            parts = [a.shuffle(b, range(2 * a.lanes)) for a, b in zip(parts[::2], parts[1::2], strict=True)]
        return parts[0]
    # Two factors, because the whole power of two may be out of range when the result is not.
    half = (exponent + 256 >> 1) - 128
    return (fraction + 1) * _power_of_two(half) * _power_of_two(exponent - half)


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
