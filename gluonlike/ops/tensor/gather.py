"""Gather and scatter: the primitives that read and write at computed positions.

They follow NumPy's rules on every device, although CuPy itself wraps an index that is out of bounds, and
lets any of several writes to one element win.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.ranges import DeferredCheck, Range
from gluonlike.core.types import INT64, Array, ArrayType, DType, Shape, kind_of
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.math.casting import accumulating, largest_exact_integer
from gluonlike.ops.primitives import resized, view
from gluonlike.ops.tensor.creation import positions
from gluonlike.ops.tensor.shape import move_axis


def check_bounds(key: tuple[Any, ...], shape: Shape) -> Any:
    """Check the arrays of indices in `key`. Returns whether all are in bounds, beside them."""
    is_inside: Any = True
    entries = [entry for entry in key if entry is not None]
    axis = 0
    for entry in entries:
        if entry is ...:
            axis += len(shape) - len(entries)
        elif not isinstance(entry, int | slice):
            size = shape[axis]
            report = DeferredCheck(IndexError, "index", f" is out of bounds for axis {axis} with size {size}")
            is_inside = Range(-size, size - 1, report).check(entry) & is_inside
        axis += 1
    return is_inside


def read(data: Array, key: tuple[Any, ...]) -> Array:
    """`data[key]`."""
    if not isinstance(data, np.ndarray):
        check_bounds(key, data.shape)
    return data[key]


def write(xp: Any, target: Array, key: tuple[Any, ...], values: Array) -> None:
    """`target[key] = values`. The last write to an element wins, and a bad index changes nothing."""
    if xp is np or not any(isinstance(entry, xp.ndarray) for entry in key):
        target[key] = values
        return
    places = xp.arange(target.size).reshape(target.shape)[key]
    winners = last_occurrences(xp, places.reshape(-1)).reshape(places.shape)
    values = xp.broadcast_to(values, places.shape).reshape(-1)[winners]
    is_inside = check_bounds(key, target.shape)
    target[key] = values if is_inside is True else xp.where(is_inside, values, target[key])


def summed_at(xp: Any, shape: Shape, key: Any, values: Array) -> Array:
    """Zeros of `shape`, with `values` added at `key`. Integers and float16 come back wider, to be cast."""
    values = values.astype(accumulating(values.dtype), copy=False)
    if values.dtype.kind != "f":
        values = values.astype(xp.uint64)  # GPUs cannot add atomically in every integer type.
    totals = xp.zeros(shape, values.dtype)
    xp.add.at(totals, key, values)
    return totals


def last_occurrences(xp: Any, values: Array) -> Array:
    """For each of the 1-D `values`, the position of the last one that equals it."""
    order = xp.argsort(values, kind="stable")
    return order[xp.searchsorted(values[order], values, "right") - 1]


PADDING = -1
"""The id that MXNet's programs give to what they will mask afterwards. It reads entry 0."""


def exact_part(indices: Range, dtype: DType) -> Range:
    """Without the floats so large that they may have been rounded from another index."""
    if kind_of(dtype) != "f" or indices.high <= (limit := largest_exact_integer(dtype)):
        return indices
    advice = (
        f" is not one from 0 to {limit - 1}, which are those of the {indices.high + 1} that {dtype} tells "
        "apart. Create the indices with dtype='int32' or 'int64'."
    )
    return indices._replace(high=limit - 1, report=indices.report._replace(rest=advice))


@functools.lru_cache(maxsize=256)
def id_range(count: int, dtype: DType) -> Range:
    """The ids of `dtype` that a table of `count` rows takes."""
    advice = (
        f" is outside the range 0 to {{0}}, and is not the padding {PADDING}. Raise input_dim to the "
        "size of the vocabulary, or bring the ids into range, as with ids.clip(0, {0})."
    )
    report = DeferredCheck(ArgumentError, "Embedding id", advice, (count - 1,))
    return exact_part(Range(PADDING, count - 1, report), dtype)


def clipped(xp: Any, indices: Array, count: int) -> Array:
    """Indices of any type as int64 from 0 to `count - 1`. NaN counts as 0."""
    return xp.fmin(xp.fmax(indices.astype(xp.float64), 0), count - 1).astype(xp.int64)


class ResolveIndices(Op, name="_resolve_indices", in_mxnet=False):
    """Indices of any type as int64 from 0 to `count - 1`.

    Others are clipped or wrapped around. "raise" refuses them unless they count from the end, and None
    unless they are `PADDING`.
    """

    count: int
    mode: Literal["clip", "raise", "wrap"] | None

    def infer(self, indices: ArrayType) -> ArrayType:
        if indices.size and not self.count:
            raise ShapeError("cannot index an empty axis.")
        return ArrayType(indices.shape, INT64)

    def forward(self, xp: Any, indices: Array) -> Array:
        if self.mode in (None, "raise"):
            self.allowed(indices.dtype).check(indices)
        if self.mode in ("raise", "wrap"):
            return indices.astype(xp.int64) % self.count
        return clipped(xp, indices, self.count)

    def widened(self, dtype: DType) -> None:
        """It checks the indices against their own type."""

    def allowed(self, dtype: DType) -> Range:
        """What the modes None and "raise" take."""
        return exact_part(self._bounds(), dtype)

    def _bounds(self) -> Range:
        outside, sizes = " is outside an axis of size {0}", (self.count,)
        if self.mode == "raise":
            return Range(
                -self.count, self.count - 1, DeferredCheck(ArgumentError, "Index", f"{outside}.", sizes)
            )
        advice = f", and is not the padding {PADDING}. To allow it, give take or pick mode='clip' or 'wrap'."
        return Range(PADDING, self.count - 1, DeferredCheck(ArgumentError, "Index", outside + advice, sizes))


@dataclass(frozen=True)
class RowGradient:
    """A row-sparse gradient: zero but for `values[i]` added to each row `rows[i]`.

    The rows are int64 and in range. Its size does not depend on the matrix's height.
    """

    rows: Any
    values: Any


class TakeRows(Op, name="_take_rows", in_mxnet=False):
    """The rows of `table` that the 1-D `indices` name. One outside `id_range` is an error."""

    inputs = ("table", "indices")
    saves = ("indices",)
    compiles_gradient = True
    sparse_grad: bool = False

    def infer(self, table: ArrayType, indices: ArrayType) -> ArrayType:
        if indices.size and not table.shape[0]:
            raise ShapeError("cannot take rows from an empty table.")
        return table.with_shape(indices.size, table.shape[1])

    def forward(self, xp: Any, table: Array, indices: Array) -> Array:
        id_range(len(table), indices.dtype).check(indices)
        return table[clipped(xp, indices, len(table))]

    def widened(self, dtype: DType) -> None:
        """It reads only some rows, and checks the indices against their own type."""

    def backward(self, grad: Operand, out: Operand, table: Operand, indices: Operand) -> Gradients:
        if self.sparse_grad:
            return lambda: RowGradient(ResolveIndices(table.shape[0], "clip")(indices), grad), None
        return lambda: ScatterRows(table.shape[0])(grad, indices), None


class ScatterRows(Op, name="_scatter_rows", in_mxnet=False):
    """`rows` rows of zeros, with each row of `values` added to the one that its clipped index names."""

    inputs = ("values", "indices")
    saves = ("indices",)
    rows: int

    def infer(self, values: ArrayType, indices: ArrayType) -> ArrayType:
        return values.with_shape(self.rows, values.shape[1])

    def forward(self, xp: Any, values: Array, indices: Array) -> Array:
        return summed_at(xp, (self.rows, values.shape[1]), clipped(xp, indices, self.rows), values)

    def backward(self, grad: Operand, out: Operand, values: Operand, indices: Operand) -> Gradients:
        return lambda: TakeRows()(grad, indices), None


class TakeAlong(Op, name="_take_along", in_mxnet=False):
    """From each line of `data` along an axis, the entries that its own line of `indices` names.

    The indices are int64 and in range. Their other axes broadcast to those of `data`.
    """

    inputs = ("data", "indices")
    saves = ("indices",)
    axis: int

    def infer(self, data: ArrayType, indices: ArrayType) -> ArrayType:
        return resized(data, self.axis, indices.shape[self.axis])

    def forward(self, xp: Any, data: Array, indices: Array) -> Array:
        return xp.take_along_axis(data, indices, self.axis)

    def backward(self, grad: Operand, out: Operand, data: Operand, indices: Operand) -> Gradients:
        return lambda: ScatterAlong(self.axis, data.shape[self.axis])(grad, indices), None


class ScatterAlong(Op, name="_scatter_along", in_mxnet=False):
    """Zeros of `length` entries along an axis, with `values` added where `TakeAlong` would read them."""

    inputs = ("values", "indices")
    saves = ("indices",)
    axis: int
    length: int

    def infer(self, values: ArrayType, indices: ArrayType) -> ArrayType:
        return resized(values, self.axis, self.length)

    def forward(self, xp: Any, values: Array, indices: Array) -> Array:
        shape = resized(ArrayType(values.shape), self.axis, self.length).shape
        coordinates = list(xp.ix_(*map(xp.arange, values.shape)))
        coordinates[self.axis] = indices
        return summed_at(xp, shape, tuple(coordinates), values)

    def backward(self, grad: Operand, out: Operand, values: Operand, indices: Operand) -> Gradients:
        return lambda: TakeAlong(self.axis)(grad, indices), None


_LONG_ENTRY = 16
"""From this many elements, an entry is better copied where it lies than after moving its axis."""


def take_entries(data: Operand, axis: int, indices: Operand) -> Any:
    """The entries of an axis that `indices` name. They are int64 and in range. Their axes replace it."""
    before, (count, *after) = data.shape[:axis], data.shape[axis:]
    if axis and data.size and math.prod(after) >= _LONG_ENTRY:
        blocks = math.prod(before)
        places = positions(data, blocks, axes_after=1) * count + view(indices, (indices.size,))
        rows = TakeRows()(view(data, (blocks * count, math.prod(after))), view(places, (places.size,)))
        return view(rows, (*before, *indices.shape, *after))
    table = view(move_axis(data, axis, 0), (count, math.prod((*before, *after))))
    rows = TakeRows()(table, view(indices, (indices.size,)))
    entries = move_axis(view(rows, (indices.size, *before, *after)), 0, axis)
    return view(entries, (*before, *indices.shape, *after))
