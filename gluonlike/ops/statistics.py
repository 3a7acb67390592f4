"""Summaries of an array's values."""

import math
from typing import Any

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.ranges import DeferredCheck
from gluonlike.core.types import FLOAT32, FLOAT64, INT64, Array, ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.casting import accumulating, cast
from gluonlike.ops.checks import same_dtype
from gluonlike.ops.magnitudes import Spread
from gluonlike.ops.primitives import view
from gluonlike.ops.reduction import chosen_axes
from gluonlike.ops.reshaping import without_axes
from gluonlike.ops.scattering import summed_at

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
        axes = chosen_axes(self.axes, data.ndim)
        spread = Spread.over(values, axes)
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
