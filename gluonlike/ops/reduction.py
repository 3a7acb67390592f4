"""Operators that combine the elements along some axes."""

from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import FLOAT64, INT64, Array, ArrayType, DType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.casting import accumulating, cast
from gluonlike.ops.checks import normalize_axes
from gluonlike.ops.comparison import equal
from gluonlike.ops.magnitudes import length_over, mean_over
from gluonlike.ops.primitives import Join, Narrow, SumOver, filled, resized, view
from gluonlike.ops.reshaping import without_axes
from gluonlike.ops.selection import Keep


class ExtremeOver(Op, name="_extreme_over", in_mxnet=False):
    """The largest or smallest element over `axes`, which stay with size 1. Ties all get the gradient."""

    saves = ("data", "out")
    axes: Shape
    largest: bool

    def infer(self, data: ArrayType) -> ArrayType:
        return SumOver(self.axes).infer(data)

    def forward(self, xp: Any, data: Array) -> Array:
        return (xp.max if self.largest else xp.min)(data, self.axes, keepdims=True)

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return Keep()(data == out, grad)

    def before_permuting(self, axes: Shape) -> Op:
        return ExtremeOver(tuple(sorted(axes[axis] for axis in self.axes)), self.largest)


class Reduction(Op):
    """Reduces the given axes, or all if none is given. With `exclude`, it reduces the others instead."""

    axis: Shape | None = None
    keepdims: bool = False
    exclude: bool = False

    def reduce(self, data: Operand, axes: Shape) -> Any:
        """The result, with size 1 on `axes`."""
        raise NotImplementedError

    def expand(self, data: Operand) -> Any:
        axes = chosen_axes(self.axis, data.ndim, self.exclude)
        result = self.reduce(data, axes)
        return result if self.keepdims else view(result, without_axes(data.shape, axes))


class Sum(Reduction, name="sum", aliases=["sum_axis"]):
    """The sum over `axis`, over the other axes if `exclude` is set, or by default over all."""

    def reduce(self, data: Operand, axes: Shape) -> Any:
        return SumOver(axes)(data)


class Mean(Reduction, name="mean"):
    """The mean over `axis`, over the other axes if `exclude` is set, or by default over all."""

    def reduce(self, data: Operand, axes: Shape) -> Any:
        dtype = data.type.dtype
        return cast(mean_over(cast(data, accumulating(dtype) if data.type.is_float else INT64), axes), dtype)


class Product(Reduction, name="prod"):
    """The product over `axis`, over the other axes if `exclude` is set, or by default over all."""

    def reduce(self, data: Operand, axes: Shape) -> Any:
        dtype = data.type.dtype
        data = cast(data, FLOAT64 if data.type.is_float else dtype)  # Partial products need the range.
        # Multiplying halves needs no division in the gradient, which is thus right at zeros.
        for axis in axes:
            while (size := data.shape[axis]) != 1:
                if size % 2 or size == 0:
                    data = Join(axis)(data, filled(data, 1, resized(data.type, axis, 1)))
                else:
                    half = size // 2
                    data = Narrow(axis, 0, half)(data) * Narrow(axis, half, half)(data)
        return cast(data, dtype)


class NanSum(Sum, name="nansum"):
    """`sum`, with NaN counted as 0."""

    def reduce(self, data: Operand, axes: Shape) -> Any:
        return super().reduce(_without_nan(data, 0.0), axes)


class NanProduct(Product, name="nanprod"):
    """`prod`, with NaN counted as 1."""

    def reduce(self, data: Operand, axes: Shape) -> Any:
        return super().reduce(_without_nan(data, 1.0), axes)


class Max(Reduction, name="max", aliases=["max_axis"]):
    """The maximum over `axis`, over the other axes if `exclude` is set, or by default over all."""

    def reduce(self, data: Operand, axes: Shape) -> Any:
        require_elements(data.type, axes)
        return ExtremeOver(axes, largest=True)(data)


class Min(Reduction, name="min", aliases=["min_axis"]):
    """The minimum over `axis`, over the other axes if `exclude` is set, or by default over all."""

    def reduce(self, data: Operand, axes: Shape) -> Any:
        require_elements(data.type, axes)
        return ExtremeOver(axes, largest=False)(data)


class Norm(Op, name="norm"):
    """The sum of magnitudes (`ord=1`) or the Euclidean length (`ord=2`) over `axis`, or over all axes."""

    ord: int = 2
    axis: Shape | None = None
    out_dtype: DType | None = None
    keepdims: bool = False

    def expand(self, data: Operand) -> Any:
        if self.ord not in (1, 2):
            raise ArgumentError(f"expects ord to be 1 or 2, but got {self.ord}.")
        dtype = data.type.dtype if self.out_dtype is None else self.out_dtype
        is_wide = dtype == FLOAT64 or not data.type.is_float
        values = cast(data, FLOAT64 if is_wide else accumulating(data.type.dtype))
        axes = chosen_axes(self.axis, data.ndim)
        total = SumOver(axes)(abs(values)) if self.ord == 1 else length_over(values, axes)
        return cast(total if self.keepdims else view(total, without_axes(data.shape, axes)), dtype)


def require_elements(data: ArrayType, axes: Shape) -> None:
    if any(data.shape[axis] == 0 for axis in axes):
        raise ShapeError(f"has no element to choose along an empty axis of shape {data.shape}.")


def _without_nan(data: Operand, replacement: float) -> Any:
    return Keep(replacement)(equal(data, data), data)


def chosen_axes(axis: Shape | None, ndim: int, exclude: bool = False) -> Shape:
    if not axis:
        return tuple(range(ndim))
    named = normalize_axes(axis, ndim)
    return tuple(index for index in range(ndim) if (index in named) != exclude)
