"""Elementwise selection: `where`, masking and clipping."""

from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType, as_element
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_shape, same_dtype
from gluonlike.ops.elementwise import Elementwise, Math, Number
from gluonlike.ops.math.casting import cast
from gluonlike.ops.primitives import view


def _as_element(value: float, like: Array) -> Array:
    """Beside a Python float, integers would pass through float64, which rounds large ones."""
    return as_element(value, like.dtype)


class Select(Elementwise, name="_select", in_mxnet=False):
    """`x` where `condition` is nonzero, and `y` elsewhere."""

    inputs = ("condition", "x", "y")
    saves = ("condition",)

    def formula(self, m: Math, condition: Number, x: Number, y: Number) -> Number:
        return m.where(condition != 0, x, y)

    def backward(self, grad: Operand, out: Operand, condition: Operand, x: Operand, y: Operand) -> Gradients:
        return None, lambda: Keep()(condition, grad), lambda: Keep()(condition == 0, grad)


class Keep(Elementwise, name="_keep", in_mxnet=False):
    """Masking: `data` where `condition` is nonzero, else `otherwise`. Unlike multiplying, it drops NaN."""

    inputs = ("condition", "data")
    saves = ("condition",)
    otherwise: float = 0.0

    def formula(self, m: Math, condition: Number, x: Number) -> Number:
        return m.where(condition != 0, x, m.constant(self.otherwise))

    def forward(self, xp: Any, *arrays: Array) -> Array:
        condition, x = arrays
        return xp.where(condition != 0, x, _as_element(self.otherwise, x))

    def backward(self, grad: Operand, out: Operand, condition: Operand, data: Operand) -> Gradients:
        return None, Keep()(condition, grad)


class Where(Op, name="where"):
    """`x` where `condition` is nonzero, and `y` elsewhere. A 1-D condition chooses whole rows."""

    inputs = ("condition", "x", "y")

    def infer(self, condition: ArrayType, x: ArrayType, y: ArrayType) -> ArrayType:
        require_shape("y", y, x.shape)
        if condition.shape not in (x.shape, x.shape[:1]):
            raise ShapeError(
                f"expects a condition of shape {x.shape} or {x.shape[:1]}, but got {condition.shape}."
            )
        return ArrayType(x.shape, same_dtype(x, y))

    def expand(self, condition: Operand, x: Operand, y: Operand) -> Any:
        if condition.dtype != x.dtype:
            condition = cast(condition != 0, x.type.dtype)
        return Select()(view(condition, condition.shape + (1,) * (x.ndim - condition.ndim)), x, y)


class Clip(Elementwise, name="clip"):
    """`data`, limited to the range from `a_min` to `a_max`. The slope at both bounds is 1."""

    saves = ("data",)
    a_min: float
    a_max: float

    def infer(self, *inputs: ArrayType) -> Any:
        if self.a_min > self.a_max:
            raise ArgumentError(f"expects a_min <= a_max, but got {self.a_min} and {self.a_max}.")
        return super().infer(*inputs)

    def formula(self, m: Math, x: Number) -> Number:
        return m.minimum(m.maximum(x, m.constant(self.a_min)), m.constant(self.a_max))

    def forward(self, xp: Any, *arrays: Array) -> Array:
        (x,) = arrays
        if x.dtype.kind == "f":
            return super().forward(xp, x)
        raised = xp.where(x < self.a_min, _as_element(self.a_min, x), x)
        return xp.where(x > self.a_max, _as_element(self.a_max, x), raised)

    def backward(self, grad: Operand, out: Operand, x: Operand) -> Gradients:
        return Keep()((x >= self.a_min) * (x <= self.a_max), grad)
