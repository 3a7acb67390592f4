"""Powers, with gradients that stay finite at zero wherever the true ones are."""

import math
from collections.abc import Callable
from typing import Any

from gluonlike.core.op import Gradients
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, as_element
from gluonlike.ops import unary
from gluonlike.ops.arithmetic import Binary, SameShape, WithScalar
from gluonlike.ops.elementwise import Math, Number

_SHORTCUTS: dict[float, Callable[[Math, Number], Number]] = {
    -2: lambda m, x: 1 / (x * x),
    -1: lambda m, x: 1 / x,
    -0.5: lambda m, x: 1 / m.sqrt(x),
    0.5: lambda m, x: m.sqrt(x),
    1: lambda m, x: x,
    2: lambda m, x: x * x,
    3: lambda m, x: x * x * x,
}


def _power(xp: Any, base: Array, exponent: Array) -> Array:
    if xp.result_type(base, exponent).kind == "f":
        return xp.power(base, exponent)
    # NumPy refuses negative powers of integers. They truncate, as a division does.
    whole = xp.power(base, xp.abs(exponent))
    return xp.where((exponent < 0) & (xp.abs(base) != 1), 0, whole)


class Power(Binary, name="broadcast_power"):
    """`lhs ** rhs`."""

    saves = ("lhs", "rhs")

    def formula(self, m: Math, x: Number, y: Number) -> Number:
        return m.power(x, y)

    def forward(self, xp: Any, *arrays: Array) -> Array:
        return _power(xp, *arrays)

    def backward(self, grad: Operand, out: Operand, x: Operand, y: Operand) -> Gradients:
        # Each mask replaces a product of zero and infinity by zero.
        return (
            lambda: grad * y * x ** (y - 1 + (x == 0) * (y == 0)),
            lambda: grad * x**y * unary.log(x + (x == 0) * (y >= 0)),
        )


class SameShapePower(SameShape, Power, name="_power", aliases=["_Power"]):
    """`lhs ** rhs`."""


class PowerScalar(WithScalar, name="_power_scalar", aliases=["_PowerScalar"]):
    """`data ** scalar`."""

    saves = ("data",)

    def combine(self, m: Math, x: Number, scalar: Number) -> Number:
        shortcut = _SHORTCUTS.get(self.scalar)
        return shortcut(m, x) if shortcut else m.power(x, scalar)

    def forward(self, xp: Any, *arrays: Array) -> Array:
        (x,) = arrays
        if x.dtype.kind == "f":
            return super().forward(xp, x)
        return _power(xp, x, xp.full((), as_element(self.scalar, x.dtype)))

    def backward(self, grad: Operand, out: Operand, x: Operand) -> Gradients:
        if self.scalar in (0, 1):
            return grad * self.scalar
        return grad * self.scalar * (x if self.scalar == 2 else x ** (self.scalar - 1))


class ReflectedPowerScalar(WithScalar, name="_rpower_scalar", aliases=["_RPowerScalar"]):
    """`scalar ** data`."""

    saves = ("out",)

    def combine(self, m: Math, x: Number, scalar: Number) -> Number:
        return m.power(scalar, x)

    def forward(self, xp: Any, *arrays: Array) -> Array:
        (x,) = arrays
        return _power(xp, xp.full((), as_element(self.scalar, x.dtype)), x)

    def backward(self, grad: Operand, out: Operand, x: Operand) -> Gradients:
        return grad * out * (math.nan if self.scalar < 0 else math.log(self.scalar or 1))


power = Power()
