"""Elementwise operators of one operand."""

from gluonlike.ops.elementwise import unary

negative = unary("negative", "`-x`.", lambda m, x: -x, lambda g, x, y: -g, saves="")
floor = unary("floor", "The largest integer not above `x`.", lambda m, x: m.floor(x))
exp = unary("exp", "`e ** x`.", lambda m, x: m.exp(x), lambda g, x, y: g * y, saves="out")
log = unary("log", "The natural logarithm.", lambda m, x: m.log(x), lambda g, x, y: g / x)
sqrt = unary("sqrt", "The square root.", lambda m, x: m.sqrt(x), lambda g, x, y: g / (2 * y), saves="out")
relu = unary("relu", "`max(x, 0)`.", lambda m, x: m.maximum(x, 0), lambda g, x, y: g * (y > 0), saves="out")
tanh = unary(
    "tanh", "The hyperbolic tangent.", lambda m, x: m.tanh(x), lambda g, x, y: g * (1 - y * y), saves="out"
)
sigmoid = unary(
    "sigmoid", "`1 / (1 + exp(-x))`.", lambda m, x: m.sigmoid(x), lambda g, x, y: g * y * (1 - y), saves="out"
)
