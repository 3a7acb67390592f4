"""The primitives that read and write at computed positions."""

import math
import warnings
from typing import Any, Literal

from gluonlike.core.errors import ArgumentError, ShapeError
from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import INT64, Array, ArrayType
from gluonlike.ops.primitives import resized, view
from gluonlike.ops.reordering import move_axis


def first_outside(indices: Array, low: float, high: float) -> float | None:
    """An index that is NaN or, once truncated, not in the range from `low` to `high`, both included."""
    if indices.size:
        # Python's numbers compare exactly, whatever the element type.
        for extreme in indices.max().item(), indices.min().item():
            if not low - 1 < extreme < high + 1 and extreme != low:
                return extreme  # type: ignore[no-any-return]
    return None


def warn_if_outside(indices: Array, count: int, labels: bool = False) -> None:
    """Warn of Embedding ids, or class `labels`, that will be clipped. Negative labels are masks."""
    value = first_outside(indices, -math.inf if labels else 0, count - 1)
    if value is not None:
        subject, size = ("Class label", "number of classes") if labels else ("Embedding id", "input_dim")
        warnings.warn(
            f"{subject} {value:.15g} is outside the range 0 to {count - 1}, and is clipped to it. "
            f"Check the data, and the {size}.",
            RuntimeWarning,
            stacklevel=2,
        )


def clipped(xp: Any, indices: Array, count: int) -> Array:
    """Indices of any type as int64 from 0 to `count - 1`. NaN counts as 0."""
    return xp.fmin(xp.fmax(indices.astype(xp.float64), 0), count - 1).astype(xp.int64)


class Resolve(Op, name="_resolve_indices", in_mxnet=False):
    """Indices of any type as int64 from 0 to `count - 1`.

    Others are clipped, wrapped around, or refused unless they count from the end. "label" clips too,
    but warns.
    """

    count: int
    mode: Literal["clip", "label", "raise", "wrap"]

    def infer(self, indices: ArrayType) -> ArrayType:
        if indices.size and not self.count:
            raise ShapeError("cannot index an empty axis.")
        return ArrayType(indices.shape, INT64)

    def forward(self, xp: Any, indices: Array) -> Array:
        if self.mode == "label":
            warn_if_outside(indices, self.count, labels=True)
        if (
            self.mode == "raise"
            and (value := first_outside(indices, -self.count, self.count - 1)) is not None
        ):
            raise ArgumentError(f"Index {value:.15g} is outside an axis of size {self.count}.")
        if self.mode in ("raise", "wrap"):
            return indices.astype(xp.int64) % self.count
        return clipped(xp, indices, self.count)


class TakeRows(Op, name="_take_rows", in_mxnet=False):
    """The rows of `table` that the 1-D `indices` name. Those outside are clipped, with a warning."""

    inputs = ("table", "indices")
    saves = ("indices",)

    def infer(self, table: ArrayType, indices: ArrayType) -> ArrayType:
        if indices.size and not table.shape[0]:
            raise ShapeError("cannot take rows from an empty table.")
        return table.with_shape(indices.size, table.shape[1])

    def forward(self, xp: Any, table: Array, indices: Array) -> Array:
        warn_if_outside(indices, len(table))
        return table[clipped(xp, indices, len(table))]

    def backward(self, grad: Operand, out: Operand, table: Operand, indices: Operand) -> Gradients:
        return lambda: ScatterRows(table.shape[0])(grad, indices), None


class ScatterRows(Op, name="_scatter_rows", in_mxnet=False):
    """`rows` rows of zeros, with each row of `values` added to the one that its clipped index names."""

    inputs = ("values", "indices")
    saves = ("indices",)
    rows: int

    def infer(self, values: ArrayType, indices: ArrayType) -> ArrayType:
        return values.with_shape(self.rows, values.shape[1])

    def forward(self, xp: Any, values: Array, indices: Array) -> Array:
        table = xp.zeros((self.rows, values.shape[1]), values.dtype)
        xp.add.at(table, clipped(xp, indices, self.rows), values)
        return table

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
        result = xp.zeros(*resized(ArrayType(values.shape, values.dtype), self.axis, self.length))
        coordinates = list(xp.indices(values.shape, sparse=True))
        coordinates[self.axis] = indices
        xp.add.at(result, tuple(coordinates), values)
        return result

    def backward(self, grad: Operand, out: Operand, values: Operand, indices: Operand) -> Gradients:
        return lambda: TakeAlong(self.axis)(grad, indices), None


def take_entries(data: Operand, axis: int, indices: Operand) -> Any:
    """The entries of an axis that `indices` name. They are in range, and their axes replace that one."""
    before, (count, *after) = data.shape[:axis], data.shape[axis:]
    table = view(move_axis(data, axis, 0), (count, math.prod((*before, *after))))
    rows = TakeRows()(table, view(indices, (indices.size,)))
    entries = move_axis(view(rows, (indices.size, *before, *after)), 0, axis)
    return view(entries, (*before, *indices.shape, *after))
