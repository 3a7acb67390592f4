"""Elementwise operators of two operands. Comparisons give 0 or 1 in the element type of their operands.

MXNet has each in up to four forms: broadcasting, for equal shapes, with a scalar, and with the scalar
on the left. One call of `binary` defines them all.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.types import Array, ArrayType, DType, as_element
from gluonlike.errors import ShapeError
from gluonlike.ops.elementwise import Elementwise, Math, Number, array_math, define
from gluonlike.ops.math import unary
from gluonlike.ops.math.selection import Keep

Rule = Callable[[Any, Any, Any], Any]
"""One operand's gradient from `(g, x, y)`. The other operand may be a Python number."""


class Binary(Elementwise):
    inputs = ("lhs", "rhs")


class SameShape(Binary):
    def infer(self, *inputs: ArrayType) -> Any:
        lhs, rhs = inputs
        if lhs.shape != rhs.shape:
            raise ShapeError(
                f"expects equal shapes, but got {lhs.shape} and {rhs.shape}. Use a broadcast_ operator."
            )
        return super().infer(lhs, rhs)


class WithScalar(Elementwise):
    scalar: float

    def combine(self, m: Math, x: Number, scalar: Number) -> Number:
        raise NotImplementedError

    def formula(self, m: Math, x: Number) -> Number:
        return self.combine(m, x, m.constant(self.scalar))

    def forward(self, xp: Any, *arrays: Array) -> Array:
        # The scalar takes the array's type first, so that an integer array times 0.5 is zero.
        (x,) = arrays
        scalar = x.dtype.type(self.scalar) if x.dtype.kind == "f" else as_element(self.scalar, x.dtype)
        return self.combine(array_math(xp), x, scalar)

    def widened(self, dtype: DType) -> Op:
        with np.errstate(over="ignore"):
            return type(self)(**self.attributes | {"scalar": float(as_element(self.scalar, dtype))})


def binary(
    doc: str,
    formula: Callable[[Math, Number, Number], Number],
    grads: tuple[Rule, Rule] | None = None,
    *,
    broadcast: str,
    same_shape: str,
    scalar: str,
    reflected: str = "",
    linear: bool = False,
) -> Binary:
    """Define every form, and return the broadcasting one. Each form lists its name, then its aliases."""

    def add_form(base: type[Elementwise], spellings: str, **members: Any) -> Any:
        name, *aliases = spellings.split()
        return define(
            base, name, aliases, __doc__=doc, saves=() if linear or not grads else base.inputs, **members
        )

    def backward(self: Binary, g: Any, out: Any, x: Any, y: Any) -> Gradients:
        return grads and [functools.partial(rule, g, x, y) for rule in grads]

    of_arrays = dict[str, Any](formula=lambda self, m, x, y: formula(m, x, y), backward=backward)
    add_form(SameShape, same_shape, **of_arrays)
    add_form(
        WithScalar,
        scalar,
        combine=lambda self, m, x, number: formula(m, x, number),
        backward=lambda self, g, out, x: grads and grads[0](g, x, self.scalar),
    )
    if reflected:
        add_form(
            WithScalar,
            reflected,
            combine=lambda self, m, y, number: formula(m, number, y),
            backward=lambda self, g, out, y: grads and grads[1](g, self.scalar, y),
        )
    op: Binary = add_form(Binary, broadcast, **of_arrays)()
    return op


add = binary(
    "`lhs + rhs`.",
    lambda m, x, y: x + y,
    (lambda g, x, y: g, lambda g, x, y: g),
    linear=True,
    broadcast="broadcast_add broadcast_plus",
    same_shape="elemwise_add _plus _add _Plus _grad_add",
    scalar="_plus_scalar _PlusScalar",
)
subtract = binary(
    "`lhs - rhs`.",
    lambda m, x, y: x - y,
    (lambda g, x, y: g, lambda g, x, y: -g),
    linear=True,
    broadcast="broadcast_sub broadcast_minus",
    same_shape="elemwise_sub _minus _sub _Minus",
    scalar="_minus_scalar _MinusScalar",
    reflected="_rminus_scalar _RMinusScalar",
)
multiply = binary(
    "`lhs * rhs`.",
    lambda m, x, y: x * y,
    (lambda g, x, y: g * y, lambda g, x, y: g * x),
    broadcast="broadcast_mul",
    same_shape="elemwise_mul _mul _Mul",
    scalar="_mul_scalar _MulScalar",
)
divide = binary(
    "`lhs / rhs`. Integers truncate toward zero.",
    lambda m, x, y: m.divide(x, y),
    (lambda g, x, y: g / y, lambda g, x, y: -g * (x / y) / y),
    broadcast="broadcast_div",
    same_shape="elemwise_div _div _Div",
    scalar="_div_scalar _DivScalar",
    reflected="_rdiv_scalar _RDivScalar",
)
modulo = binary(
    "`lhs % rhs`, with the sign of `rhs`. It is 0 where `rhs` is.",
    lambda m, x, y: m.where(y == 0, 0, m.mod(x, y)),
    (lambda g, x, y: g, lambda g, x, y: -g * unary.floor(x / y)),
    broadcast="broadcast_mod",
    same_shape="_mod _Mod",
    scalar="_mod_scalar _ModScalar",
    reflected="_rmod_scalar _RModScalar",
)
maximum = binary(
    "The larger of `lhs` and `rhs`. On a tie, `lhs` gets the gradient.",
    lambda m, x, y: m.maximum(x, y),
    (lambda g, x, y: Keep()(x >= y, g), lambda g, x, y: Keep()(x < y, g)),
    broadcast="broadcast_maximum",
    same_shape="_maximum _Maximum",
    scalar="_maximum_scalar _MaximumScalar",
)
minimum = binary(
    "The smaller of `lhs` and `rhs`. On a tie, `lhs` gets the gradient.",
    lambda m, x, y: m.minimum(x, y),
    (lambda g, x, y: Keep()(x <= y, g), lambda g, x, y: Keep()(x > y, g)),
    broadcast="broadcast_minimum",
    same_shape="_minimum _Minimum",
    scalar="_minimum_scalar _MinimumScalar",
)
hypot = binary(
    "`sqrt(lhs ** 2 + rhs ** 2)`, without overflow.",
    lambda m, x, y: m.hypot(x, y),
    (lambda g, x, y: g * _share_of_length(x, y), lambda g, x, y: g * _share_of_length(y, x)),
    broadcast="broadcast_hypot",
    same_shape="_hypot _Hypot",
    scalar="_hypot_scalar _HypotScalar",
)


def _share_of_length(side: Any, other: Any) -> Any:
    """`side / hypot(side, other)`, and zero at the origin."""
    is_scalar = not isinstance(other, Operand)
    length = operator_named("_hypot_scalar", other)(side) if is_scalar else hypot(side, other)
    return side / (length + (length == 0))


def _test(name: str, condition: str, holds: Callable[[Number, Number], Number]) -> Binary:
    title = name.title()
    return binary(
        f"1 where {condition}, and 0 elsewhere.",
        lambda m, x, y: holds(x, y),
        broadcast=f"broadcast_{name}",
        same_shape=f"_{name} _{title}",
        scalar=f"_{name}_scalar _{title.replace('_', '')}Scalar",
    )


equal = _test("equal", "`lhs == rhs`", lambda x, y: x == y)
not_equal = _test("not_equal", "`lhs != rhs`", lambda x, y: x != y)
greater = _test("greater", "`lhs > rhs`", lambda x, y: x > y)
greater_equal = _test("greater_equal", "`lhs >= rhs`", lambda x, y: x >= y)
lesser = _test("lesser", "`lhs < rhs`", lambda x, y: x < y)
lesser_equal = _test("lesser_equal", "`lhs <= rhs`", lambda x, y: x <= y)
logical_and = _test("logical_and", "both operands are nonzero", lambda x, y: (x != 0) & (y != 0))
logical_or = _test("logical_or", "either operand is nonzero", lambda x, y: (x != 0) | (y != 0))
logical_xor = _test("logical_xor", "exactly one operand is nonzero", lambda x, y: (x != 0) ^ (y != 0))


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
