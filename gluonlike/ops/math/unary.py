"""Elementwise operators of one operand, including special functions. Angles are in radians."""

import math
from typing import Any

from gluonlike.core.op import Gradients
from gluonlike.core.operand import Operand, operator_named
from gluonlike.ops.elementwise import Elementwise, Math, Number, unary
from gluonlike.ops.math.selection import Keep


def _sign(m: Math, x: Number) -> Number:
    return m.where(x > 0, 1, m.where(x < 0, -1, 0))


def _round_half_away(m: Math, x: Number) -> Number:
    whole = m.trunc(x)
    return m.where(m.abs(x - whole) >= 0.5, whole + _sign(m, x), whole)


def _round_half_down(m: Math, x: Number) -> Number:
    return m.where(x <= m.floor(x) + 0.5, m.floor(x), m.ceil(x))


copy = unary("_copy", "A copy of `x`.", lambda m, x: x, lambda g, x, y: g, saves="", aliases=["identity"])
stop_gradient = unary(
    "BlockGrad", "`x`, through which no gradient flows.", lambda m, x: x, aliases=["stop_gradient"]
)

negative = unary("negative", "`-x`.", lambda m, x: -x, lambda g, x, y: -g, saves="")
sign = unary("sign", "-1, 0 or 1, as `x` is below, at or above zero.", _sign)
absolute = unary("abs", "`|x|`, with slope 0 at zero.", lambda m, x: m.abs(x), lambda g, x, y: g * sign(x))

floor = unary("floor", "The largest integer not above `x`.", lambda m, x: m.floor(x))
ceil = unary("ceil", "The smallest integer not below `x`.", lambda m, x: m.ceil(x))
trunc = unary("trunc", "`x` without its fraction.", lambda m, x: m.trunc(x))
fix = unary("fix", "`x` without its fraction.", lambda m, x: m.trunc(x))
round_half_away = unary("round", "The nearest integer. Halves go away from zero.", _round_half_away)
round_half_down = unary("rint", "The nearest integer. Halves go down.", _round_half_down)

square = unary("square", "`x * x`.", lambda m, x: x * x, lambda g, x, y: g * (2 * x))
reciprocal = unary("reciprocal", "`1 / x`.", lambda m, x: 1 / x, lambda g, x, y: -g * y * y, saves="out")
sqrt = unary("sqrt", "The square root.", lambda m, x: m.sqrt(x), lambda g, x, y: g / (2 * y), saves="out")
# Gradients take one factor at a time, as a whole power may be out of range when the product is not.
rsqrt = unary(
    "rsqrt", "`1 / sqrt(x)`.", lambda m, x: 1 / m.sqrt(x), lambda g, x, y: g * -0.5 * y * y * y, saves="out"
)
cbrt = unary("cbrt", "The cube root.", lambda m, x: m.cbrt(x), lambda g, x, y: g / (3 * y * y), saves="out")
rcbrt = unary(
    "rcbrt", "`1 / cbrt(x)`.", lambda m, x: 1 / m.cbrt(x), lambda g, x, y: g / -3 * y * y * y * y, saves="out"
)

exp = unary("exp", "`e ** x`.", lambda m, x: m.exp(x), lambda g, x, y: g * y, saves="out")
expm1 = unary(
    "expm1", "`exp(x) - 1`, accurate near zero.", lambda m, x: m.expm1(x), lambda g, x, y: g * exp(x)
)
log = unary("log", "The natural logarithm.", lambda m, x: m.log(x), lambda g, x, y: g / x)
log1p = unary(
    "log1p", "`log(1 + x)`, accurate near zero.", lambda m, x: m.log1p(x), lambda g, x, y: g / (1 + x)
)
log2 = unary("log2", "The binary logarithm.", lambda m, x: m.log2(x), lambda g, x, y: g / (x * math.log(2)))
log10 = unary(
    "log10", "The decimal logarithm.", lambda m, x: m.log10(x), lambda g, x, y: g / (x * math.log(10))
)

relu = unary("relu", "`max(x, 0)`.", lambda m, x: m.maximum(x, 0), lambda g, x, y: Keep()(y, g), saves="out")
tanh = unary(
    "tanh", "The hyperbolic tangent.", lambda m, x: m.tanh(x), lambda g, x, y: g * (1 - y * y), saves="out"
)
sigmoid = unary(
    "sigmoid", "`1 / (1 + exp(-x))`.", lambda m, x: m.sigmoid(x), lambda g, x, y: g * y * (1 - y), saves="out"
)
softsign = unary(
    "softsign",
    "`x / (1 + |x|)`.",
    lambda m, x: x / (1 + m.abs(x)),
    lambda g, x, y: g / (1 + abs(x)) / (1 + abs(x)),
)


_DEGREE = math.pi / 180


def _hypotenuse(x: Operand) -> Any:
    """`sqrt(x * x + 1)`, without overflow."""
    return operator_named("_hypot_scalar", 1.0)(x)


degrees = unary(
    "degrees", "Radians as degrees.", lambda m, x: x / _DEGREE, lambda g, x, y: g / _DEGREE, saves=""
)
radians = unary(
    "radians", "Degrees as radians.", lambda m, x: x * _DEGREE, lambda g, x, y: g * _DEGREE, saves=""
)

sin: Elementwise = unary("sin", "The sine.", lambda m, x: m.sin(x), lambda g, x, y: g * cos(x))
cos: Elementwise = unary("cos", "The cosine.", lambda m, x: m.cos(x), lambda g, x, y: -g * sin(x))
tan = unary("tan", "The tangent.", lambda m, x: m.tan(x), lambda g, x, y: g * (1 + y * y), saves="out")
arcsin = unary(
    "arcsin", "The inverse of `sin`.", lambda m, x: m.arcsin(x), lambda g, x, y: g * rsqrt(1 - x * x)
)
arccos = unary(
    "arccos", "The inverse of `cos`.", lambda m, x: m.arccos(x), lambda g, x, y: -g * rsqrt(1 - x * x)
)
arctan = unary(
    "arctan",
    "The inverse of `tan`.",
    lambda m, x: m.arctan(x),
    lambda g, x, y: g / _hypotenuse(x) / _hypotenuse(x),
)

sinh: Elementwise = unary("sinh", "The hyperbolic sine.", lambda m, x: m.sinh(x), lambda g, x, y: g * cosh(x))
cosh: Elementwise = unary(
    "cosh", "The hyperbolic cosine.", lambda m, x: m.cosh(x), lambda g, x, y: g * sinh(x)
)
arcsinh = unary(
    "arcsinh", "The inverse of `sinh`.", lambda m, x: m.arcsinh(x), lambda g, x, y: g / _hypotenuse(x)
)
arccosh = unary(
    "arccosh",
    "The inverse of `cosh`.",
    lambda m, x: m.arccosh(x),
    lambda g, x, y: g * rsqrt(x - 1) * rsqrt(x + 1),
)
arctanh = unary(
    "arctanh", "The inverse of `tanh`.", lambda m, x: m.arctanh(x), lambda g, x, y: g / (1 - x * x)
)


_ERF_SLOPE = 2 / math.sqrt(math.pi)


class Polygamma(Elementwise, name="_polygamma", in_mxnet=False):
    """Derivative number `order + 1` of `gammaln`."""

    saves = ("data",)
    order: int

    def formula(self, m: Math, x: Number) -> Number:
        return m.polygamma(self.order, x)

    def backward(self, grad: Operand, out: Operand, x: Operand) -> Gradients:
        return grad * Polygamma(self.order + 1)(x)


digamma = Polygamma(0)

erf = unary("erf", "The error function.", lambda m, x: m.erf(x), lambda g, x, y: g * _ERF_SLOPE * exp(-x * x))
erfinv = unary(
    "erfinv",
    "The inverse of `erf`.",
    lambda m, x: m.erfinv(x),
    lambda g, x, y: g * exp(y * y) / _ERF_SLOPE,
    saves="out",
)
gamma = unary(
    "gamma",
    "The gamma function.",
    lambda m, x: m.gamma(x),
    lambda g, x, y: g * y * digamma(x),
    saves="data out",
)
gammaln = unary("gammaln", "`log(|gamma(x)|)`.", lambda m, x: m.gammaln(x), lambda g, x, y: g * digamma(x))


round_ste = unary(
    "_contrib_round_ste", "`round(x)`, with slope 1.", round_half_away.formula, lambda g, x, y: g, saves=""
)
sign_ste = unary("_contrib_sign_ste", "`sign(x)`, with slope 1.", sign.formula, lambda g, x, y: g, saves="")


class ScaleGradient(Elementwise, name="_contrib_gradientmultiplier"):
    """`data`, with slope `scalar`. A negative one reverses the gradient, as in domain adaptation."""

    scalar: float = 1.0

    def formula(self, m: Math, x: Number) -> Number:
        return x

    def backward(self, grad: Operand, out: Operand, x: Operand) -> Gradients:
        return grad * self.scalar


logical_not = unary("logical_not", "1 where `x` is zero, and 0 elsewhere.", lambda m, x: x == 0)
