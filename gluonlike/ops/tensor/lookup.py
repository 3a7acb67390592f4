"""MXNet's operators that take an array of indices. Indices may be floats, which are truncated."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.ranges import DeferredCheck, Range
from gluonlike.core.types import FLOAT32, Array, ArrayType, DType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import normalize_axis, refuse_mask, require_shape, same_dtype
from gluonlike.ops.math.casting import cast, largest_exact_integer
from gluonlike.ops.math.selection import Keep, Select
from gluonlike.ops.primitives import Narrow, filled, resized, view
from gluonlike.ops.tensor.creation import new_type, positions
from gluonlike.ops.tensor.gather import (
    ResolveIndices,
    ScatterAlong,
    ScatterRows,
    TakeAlong,
    TakeRows,
    last_occurrences,
    take_entries,
)
from gluonlike.ops.tensor.shape import without_axes


class Embedding(Op, name="Embedding"):
    """The row of `weight` for each id in `data`. The padding -1 reads row 0, and other ids outside fail.

    `dtype` is that of a weight which declares none. With `sparse_grad`, a row-sparse gradient is
    computed from the rows in use alone. A table of one row tells no ids apart, so any id reads it.
    """

    inputs = ("data", "weight")
    input_dim: int
    output_dim: int
    dtype: DType = FLOAT32
    sparse_grad: bool = False

    def parameter_shapes(self, data: ArrayType, weight: ArrayType | None) -> Mapping[str, Shape]:
        return {"weight": (self.input_dim, self.output_dim)}

    def parameter_dtype(self, data: ArrayType) -> DType:
        return self.dtype

    def infer(self, data: ArrayType, weight: ArrayType) -> ArrayType:
        if self.input_dim < 1:
            raise ArgumentError(f"expects input_dim to be at least 1, but got {self.input_dim}.")
        require_shape("weight", weight, (self.input_dim, self.output_dim))
        return weight.with_shape(*data.shape, self.output_dim)

    def expand(self, data: Operand, weight: Operand) -> Any:
        if self.input_dim == 1:  # This is how GluonTS, by default, ignores a data set's categories.
            data = filled(data, 0)
        rows = TakeRows(self.sparse_grad)(weight, view(data, (data.size,)))
        return view(rows, (*data.shape, self.output_dim))


class Take(Op, name="take"):
    """The entries of an axis of `a` that `indices` name.

    By default the padding -1 reads entry 0, and any other index outside the axis is an error. `mode` clips
    such indices, wraps them around, or with "raise" allows only those that count from the end.
    """

    inputs = ("a", "indices")
    compiles_alone = "unrecorded"
    axis: int = 0
    mode: Literal["clip", "raise", "wrap"] | None = None

    def expand(self, a: Operand, indices: Operand) -> Any:
        refuse_mask(indices.type)
        axis = normalize_axis(self.axis, a.ndim)
        return take_entries(a, axis, ResolveIndices(a.shape[axis], self.mode)(indices))


class Pick(Op, name="pick", aliases=["choose_element_0index"]):
    """One element from each line of `data` along an axis, as losses pick the score of a label.

    By default the padding -1 reads entry 0, and any other index outside the line is an error. `mode` clips
    such indices, or wraps them around.
    """

    inputs = ("data", "index")
    compiles_gradient = True
    axis: int = -1
    keepdims: bool = False
    mode: Literal["clip", "wrap"] | None = None

    def infer(self, data: ArrayType, index: ArrayType) -> ArrayType:
        axis = normalize_axis(self.axis, data.ndim)
        kept, dropped = resized(data, axis, 1).shape, without_axes(data.shape, [axis])
        if index.shape not in (kept, dropped):
            raise ShapeError(
                f"expects an index of shape {dropped} for data of shape {data.shape}, but got {index.shape}."
            )
        ResolveIndices(data.shape[axis], self.mode).infer(index)
        return data.with_shape(*(kept if self.keepdims else dropped))

    def expand(self, data: Operand, index: Operand) -> Any:
        taken = TakeAlong(self.axis % data.ndim)(data, self._resolved(index, data.type))
        return view(taken, self.infer(data.type, index.type).shape)

    def backward(self, grad: Operand, out: Operand, data: Operand, index: Operand) -> Gradients:
        axis, indices = self.axis % data.ndim, self._resolved(index, data.type)
        return ScatterAlong(axis, data.shape[axis])(view(grad, indices.shape), indices), None

    def _resolved(self, index: Operand, data: ArrayType) -> Any:
        indices = ResolveIndices(data.shape[self.axis], self.mode)(index)
        return view(indices, resized(data, self.axis % data.ndim, 1).shape)


class BatchTake(Op, name="batch_take"):
    """From each row of the matrix `a`, the element that `indices` names, as `pick` finds it."""

    inputs = ("a", "indices")

    def expand(self, a: Operand, indices: Operand) -> Any:
        return view(TakeAlong(1)(a, _column_per_row(a, indices, None)), indices.shape)


class FillElements(Op, name="fill_element_0index"):
    """The matrix `lhs`, with `mhs[i]` in column `rhs[i]` of each row `i`."""

    inputs = ("lhs", "mhs", "rhs")

    def expand(self, matrix: Operand, values: Operand, indices: Operand) -> Any:
        columns = _column_per_row(matrix, indices, "raise")
        require_shape("mhs", values.type, indices.shape)
        is_chosen = positions(matrix, matrix.shape[1]) == columns
        dtype = same_dtype(matrix.type, values.type)
        return Select()(cast(is_chosen, dtype), view(values, columns.shape), matrix)


class OneHot(Op, name="one_hot"):
    """A new last axis of `depth` entries: `on_value` at the index if it is in range, else `off_value`."""

    inputs = ("indices",)
    depth: int
    on_value: float = 1.0
    off_value: float = 0.0
    dtype: DType = FLOAT32

    def infer(self, indices: ArrayType) -> ArrayType:
        return new_type((*indices.shape, self.depth), self.dtype)

    def forward(self, xp: Any, indices: Array) -> Array:
        off, on = np.asarray([self.off_value, self.on_value]).astype(self.dtype)
        return xp.where(xp.trunc(indices.astype(xp.float64))[..., None] == xp.arange(self.depth), on, off)


class GatherNd(Op, name="gather_nd"):
    """`data[indices[0], indices[1], ...]`. Negative coordinates count from the end."""

    inputs = ("data", "indices")

    def expand(self, data: Operand, indices: Operand) -> Any:
        rows, (count, width) = _row_numbers(indices, data.shape)
        taken = TakeRows()(view(data, (count, width)), rows)
        return view(taken, indices.shape[1:] + data.shape[indices.shape[0] :])


class ScatterNd(Op, name="scatter_nd"):
    """Zeros of `shape`, with `data` where `gather_nd` would read it. Of repeated places, the last wins."""

    inputs = ("data", "indices")
    shape: Shape

    def expand(self, data: Operand, indices: Operand) -> Any:
        shape = new_type(self.shape, data.type.dtype).shape
        rows, (count, width) = _row_numbers(indices, shape)
        require_shape("data", data.type, indices.shape[1:] + shape[indices.shape[0] :])
        wins = view(cast(IsLastOccurrence()(rows), data.type.dtype), (rows.size, 1))
        return view(ScatterRows(count)(Keep()(wins, view(data, (rows.size, width))), rows), shape)


class IsLastOccurrence(Op, name="_is_last_occurrence", in_mxnet=False):
    """1 for each element of a vector that no later one equals, and 0 for the others."""

    def infer(self, data: ArrayType) -> ArrayType:
        return data

    def forward(self, xp: Any, data: Array) -> Array:
        return last_occurrences(xp, data) == xp.arange(len(data))


def _column_per_row(matrix: Operand, indices: Operand, mode: Literal["raise"] | None) -> Any:
    if matrix.ndim != 2 or indices.shape != matrix.shape[:1]:
        raise ShapeError(
            f"expects a matrix and one index per row, but got shapes {matrix.shape} and {indices.shape}."
        )
    return view(ResolveIndices(matrix.shape[1], mode)(indices), (indices.size, 1))


def _row_numbers(indices: Operand, shape: Shape) -> tuple[Any, Shape]:
    """Coordinates in the leading axes of `shape` as rows of a table, and the shape of that table."""
    refuse_mask(indices.type)
    depth = indices.shape[0]
    if indices.ndim < 2 or not 1 <= depth <= len(shape):
        raise ShapeError(
            f"expects indices of shape (coordinates, ...) with 1 to {len(shape)} coordinates, "
            f"but got {indices.shape}."
        )
    rows: Any = 0
    for axis, size in enumerate(shape[:depth]):
        rows = rows * size + ResolveIndices(size, "raise")(Narrow(0, axis, 1)(indices))
    return view(rows, (rows.size,)), (math.prod(shape[:depth]), math.prod(shape[depth:]))


class Raveling(Op):
    """The first size of `shape` may be -1, for any."""

    shape: Shape | None = None

    @property
    def inner_sizes(self) -> Shape:
        if not self.shape or min(self.shape[1:], default=1) < 1:
            raise ArgumentError(f"expects a shape with sizes of 1 or more, but got {self.shape}.")
        return self.shape[1:]

    @property
    def outer_size(self) -> float:
        return self.shape[0] if self.shape and self.shape[0] > 0 else math.inf

    def check_inside(self, values: Array, what: str, size: float) -> None:
        report = DeferredCheck(ArgumentError, f"The {what}", f" is outside the shape {self.shape}.")
        Range(0, size - 1, report).check(values)

    def exactly(self, results: Array, dtype: DType) -> Array:
        text = f"{self.name.lstrip('_')} got {dtype}, which is too narrow for the result"
        report = DeferredCheck(ArgumentError, text, ". Convert the input with astype('int64').")
        Range(0, largest_exact_integer(dtype), report).check(results)
        return results


class RavelMultiIndex(Raveling, name="_ravel_multi_index", aliases=["ravel_multi_index"]):
    """For each column of coordinates, the position in a flattened array of `shape`."""

    def infer(self, data: ArrayType) -> ArrayType:
        depth = 1 + len(self.inner_sizes)
        if data.ndim != 2 or data.shape[0] != depth:
            raise ShapeError(f"expects coordinates of shape ({depth}, count), but got {data.shape}.")
        return data.with_shape(data.shape[1])

    def forward(self, xp: Any, data: Array) -> Array:
        for size, coordinates in zip((self.outer_size, *self.inner_sizes), data, strict=True):
            self.check_inside(coordinates, "coordinate", size)
        positions, *inner = data.astype(xp.int64)
        for size, coordinates in zip(self.inner_sizes, inner, strict=True):
            positions = positions * size + coordinates
        return self.exactly(positions, data.dtype)


class UnravelIndex(Raveling, name="_unravel_index", aliases=["unravel_index"]):
    """For each position in a flattened array of `shape`, its coordinates, along a new first axis."""

    def infer(self, data: ArrayType) -> ArrayType:
        return data.with_shape(1 + len(self.inner_sizes), *data.shape)

    def forward(self, xp: Any, data: Array) -> Array:
        self.check_inside(data, "position", self.outer_size * math.prod(self.inner_sizes))
        rest, coordinates = data.astype(xp.int64), []
        for size in reversed(self.inner_sizes):
            coordinates.append(rest % size)
            rest = rest // size
        return self.exactly(xp.stack([rest, *reversed(coordinates)]), data.dtype)
