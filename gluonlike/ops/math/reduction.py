"""Reductions along axes, cumulative sums, moments and histograms."""

import math
from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.ranges import DeferredCheck
from gluonlike.core.types import FLOAT32, FLOAT64, INT64, Array, ArrayType, DType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import normalize_axes, normalize_axis, same_dtype
from gluonlike.ops.math.binary import equal
from gluonlike.ops.math.casting import accumulating, cast
from gluonlike.ops.math.magnitudes import MeanAndVariance, length_over, mean_over
from gluonlike.ops.math.selection import Keep
from gluonlike.ops.primitives import Join, Narrow, SumOver, filled, resized, view
from gluonlike.ops.tensor.gather import summed_at
from gluonlike.ops.tensor.shape import Reverse, without_axes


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
        axes = _chosen_axes(self.axis, data.ndim, self.exclude)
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

    compiles_alone = True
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
        axes = _chosen_axes(self.axis, data.ndim)
        total = SumOver(axes)(abs(values)) if self.ord == 1 else length_over(values, axes)
        return cast(total if self.keepdims else view(total, without_axes(data.shape, axes)), dtype)


def require_elements(data: ArrayType, axes: Shape) -> None:
    if any(data.shape[axis] == 0 for axis in axes):
        raise ShapeError(f"has no element to choose along an empty axis of shape {data.shape}.")


def _without_nan(data: Operand, replacement: float) -> Any:
    return Keep(replacement)(equal(data, data), data)


def _chosen_axes(axis: Shape | None, ndim: int, exclude: bool = False) -> Shape:
    if not axis:
        return tuple(range(ndim))
    named = normalize_axes(axis, ndim)
    return tuple(index for index in range(ndim) if (index in named) != exclude)


class RunningSum(Op, name="_running_sum", in_mxnet=False):
    """The inclusive prefix sum along an axis."""

    axis: int

    def infer(self, data: ArrayType) -> ArrayType:
        return data

    def forward(self, xp: Any, data: Array) -> Array:
        return data.cumsum(self.axis, accumulating(data.dtype))

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        mirror = Reverse((self.axis,))
        return mirror(self(mirror(grad)))


class CumulativeSum(Op, name="_np_cumsum", aliases=["cumsum"]):
    """The running sum along `axis`, or over the flattened array, after a conversion to `dtype`."""

    inputs = ("a",)
    axis: int | None = None
    dtype: DType | None = None

    def expand(self, a: Operand) -> Any:
        natural = INT64 if a.type.dtype.kind == "b" else a.type.dtype
        terms = cast(a, natural if self.dtype is None else self.dtype)
        if self.axis is None:
            return RunningSum(0)(view(terms, (a.size,)))
        return RunningSum(normalize_axis(self.axis, a.ndim))(terms)


_UNSORTED = DeferredCheck(ArgumentError, "histogram expects the edges of the bins in ascending order.")


class Moments(Op, name="moments"):
    """The mean and the biased variance over `axes`, or by default over all."""

    axes: Shape | None = None
    keepdims: bool = False

    def output_names(self) -> tuple[str, ...]:
        return "output0", "output1"

    def expand(self, data: Operand) -> Any:
        dtype = data.type.dtype
        values = cast(data, accumulating(dtype) if data.type.is_float else FLOAT64)
        axes = _chosen_axes(self.axes, data.ndim)
        spread = MeanAndVariance.over(values, axes)
        shape = spread.mean.shape if self.keepdims else without_axes(data.shape, axes)
        return [cast(view(each, shape), dtype) for each in (spread.mean, spread.variance)]


class Histogram(Op, name="_histogram"):
    """The int64 count of each bin, and the edges: those in `bins`, or of `bin_cnt` equal parts of `range`.

    A bin includes its left edge, and the last one also its right. Values outside all bins are not counted.
    """

    inputs = ("data", "bins")
    bin_cnt: int | None = None
    range: tuple[float, ...] | None = None

    def input_names(self) -> tuple[str, ...]:
        return self.inputs if self.bin_cnt is None else self.inputs[:1]

    def output_names(self) -> tuple[str, ...]:
        return "output0", "output1"

    def infer(self, data: ArrayType, *bins: ArrayType) -> list[ArrayType]:
        if self.bin_cnt is None:
            if self.range is not None:
                raise ArgumentError("takes either the edges of the bins or a range, but got both.")
            if bins[0].ndim != 1 or bins[0].size < 2:
                raise ShapeError(f"expects a vector of two or more edges, but got shape {bins[0].shape}.")
            count = bins[0].size - 1
        else:
            count, ends = self.bin_cnt, self.range or ()
            if count < 1:
                raise ArgumentError(f"expects at least one bin, but got {count}.")
            if len(ends) != 2 or not -math.inf < ends[0] <= ends[1] < math.inf:
                raise ArgumentError(f"expects range to be a finite (low, high), but got {self.range}.")
        return [ArrayType((count,), INT64), ArrayType((count + 1,), same_dtype(data, *bins))]

    def forward(self, xp: Any, data: Array, *bins: Array) -> Any:
        if bins:
            (edges,) = bins
            _UNSORTED.unless((edges[:-1] <= edges[1:]).all())
        else:
            assert self.range is not None
            assert self.bin_cnt is not None
            low, high = self.range
            margin = 0.5 * (low == high)
            edges = xp.linspace(low - margin, high + margin, self.bin_cnt + 1).astype(data.dtype)
        values, count = data.reshape(-1), len(edges) - 1
        # Slot 0 is for what lies below the bins, and the last slot for NaN and what lies above.
        slots = xp.where(values == edges[-1], count, xp.searchsorted(edges, values, "right"))
        return [summed_at(xp, (count + 2,), slots, xp.ones(values.shape, INT64))[1:-1], edges]


class AllFinite(Op, name="all_finite"):
    """A float32 array of one element: 0 if `data` holds NaN or infinity, and else 1.

    With `init_output=False`, `out` is left as it is unless it gets the 0, so that calls add up.
    """

    init_output: bool = True

    def infer(self, data: ArrayType) -> ArrayType:
        if not self.init_output:
            raise ArgumentError("with init_output=False needs an NDArray as out, which it updates.")
        return ArrayType((1,), FLOAT32)

    def forward(self, xp: Any, data: Array) -> Array:
        return xp.isfinite(data).all()
