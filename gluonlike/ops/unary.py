"""Elementwise operators of one operand."""

import math

from gluonlike.ops.elementwise import Math, Number, unary
from gluonlike.ops.selection import Keep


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
