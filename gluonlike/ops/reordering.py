"""Operators that reorder axes, or the entries along them."""

from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType, Shape
from gluonlike.errors import ArgumentError
from gluonlike.ops.checks import normalize_axes, normalize_axis
from gluonlike.ops.primitives import Permute


class Transpose(Op, name="transpose"):
    """Axis `i` of the result is axis `axes[i]` of `data`. By default the axes are reversed."""

    axes: Shape = ()

    def expand(self, data: Operand) -> Any:
        axes = self.axes or tuple(reversed(range(data.ndim)))
        if len(axes) != data.ndim:
            raise ArgumentError(f"expects {data.ndim} axes for shape {data.shape}, but got {axes}.")
        return Permute(normalize_axes(axes, data.ndim))(data)


class SwapAxis(Op, name="SwapAxis", aliases=["swapaxes"]):
    """`data` with two axes exchanged."""

    dim1: int = 0
    dim2: int = 0

    def expand(self, data: Operand) -> Any:
        first, second = normalize_axis(self.dim1, data.ndim), normalize_axis(self.dim2, data.ndim)
        axes = list(range(data.ndim))
        axes[first], axes[second] = second, first
        return Permute(tuple(axes))(data)


class Reverse(Op, name="reverse", aliases=["flip"]):
    """`data` with the entries of the given axes in the opposite order."""

    axis: Shape

    def infer(self, data: ArrayType) -> ArrayType:
        normalize_axes(self.axis, data.ndim)
        return data

    def forward(self, xp: Any, data: Array) -> Array:
        return xp.flip(data, self.axis)

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return self(grad)


def move_axis(data: Operand, source: int, destination: int) -> Any:
    """`data` with one axis moved. Both positions count from the front."""
    if source == destination:
        return data
    axes = [axis for axis in range(data.ndim) if axis != source]
    axes.insert(destination, source)
    return Permute(tuple(axes))(data)
