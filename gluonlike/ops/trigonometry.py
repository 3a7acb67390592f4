"""Circular and hyperbolic functions. Angles are in radians."""

import math
from typing import Any

from gluonlike.core.operand import Operand, operator_named
from gluonlike.ops.elementwise import Elementwise, unary
from gluonlike.ops.unary import rsqrt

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
