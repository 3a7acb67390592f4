"""Reading and writing at computed positions.

Where gluonlike refuses an index, the exported model hands it to a `Gather`, which refuses it too.
"""

from collections.abc import Sequence
from typing import Any

from gluonlike.core.types import FLOAT64, INT64, ArrayType
from gluonlike.formats.onnx.builder import BOOL, Builder
from gluonlike.formats.onnx.graph import Value
from gluonlike.formats.onnx.rules.table import rule
from gluonlike.ops.checks import broadcast_shapes
from gluonlike.ops.legacy.contributed import RowSources
from gluonlike.ops.math.selection import Keep
from gluonlike.ops.nn.softmax import IGNORED, ClassLabels
from gluonlike.ops.primitives import Join, Narrow, filled, resized, view
from gluonlike.ops.tensor import subscript
from gluonlike.ops.tensor.assignment import Assign, Overwrite
from gluonlike.ops.tensor.gather import (
    PADDING,
    ResolveIndices,
    ScatterAlong,
    ScatterRows,
    TakeAlong,
    TakeRows,
)
from gluonlike.ops.tensor.lookup import Embedding, IsLastOccurrence, OneHot, Take
from gluonlike.ops.tensor.masking import MaskIndices, Nonzero
from gluonlike.ops.tensor.sequence import CheckedLengths

_SELECTED = 1009
"""The example of a size that depends on values: one that no other size is likely to equal by chance."""


def _gathered(b: Builder, data: Value, axis: int, indices: Value, mode: str | None) -> Value:
    """The entries of an axis that `indices` name, in a mode of `ResolveIndices`."""
    count = data.shape[axis]
    if mode == "clip":
        places = _clipped(b, indices, count)
    elif mode == "wrap":
        places = b.node("Mod", b.cast(indices, INT64), b.scalar(count, INT64))
    else:
        places = b.cast(indices, INT64)
    if mode is None:  # ONNX would count any negative index from the end.
        is_wrong = b.node("Less", places, b.scalar(PADDING, INT64))
        places = b.node("Where", is_wrong, b.scalar(count, INT64), b.node("Max", places, b.scalar(0, INT64)))
    type = data.type.with_shape(*data.shape[:axis], *indices.shape, *data.shape[axis + 1 :])
    return b.node("Gather", data, places, axis=axis, type=type)


def _clipped(b: Builder, indices: Value, count: int) -> Value:
    wide = b.cast(indices, FLOAT64)
    inside = b.node("Min", Keep()(wide > 0, wide), b.scalar(count - 1, FLOAT64), type=wide.type)
    return b.cast(inside, INT64)


@rule(ResolveIndices)
def resolve_indices(b: Builder, op: ResolveIndices, indices: Value) -> Any:
    return _gathered(b, b.positions(op.count), 0, indices, op.mode)


@rule(TakeRows)
def take_rows(b: Builder, op: TakeRows, table: Value, indices: Value) -> Any:
    return _gathered(b, table, 0, indices, None)


@rule(Embedding)
def embedding(b: Builder, op: Embedding, ids: Value, weight: Value) -> Any:
    return _gathered(b, weight, 0, ids, "clip" if op.input_dim == 1 else None)


@rule(Take)
def take(b: Builder, op: Take, data: Value, indices: Value) -> Any:
    return _gathered(b, data, op.axis % data.ndim, indices, op.mode)


@rule(TakeAlong)
def take_along(b: Builder, op: TakeAlong, data: Value, indices: Value) -> Any:
    places = b.broadcast(indices, op.infer(data.type, indices.type).shape)
    return b.node("GatherElements", data, places, axis=op.axis)


@rule(ScatterAlong)
def scatter_along(b: Builder, op: ScatterAlong, values: Value, indices: Value) -> Any:
    values = b.widened(values)
    zeros, places = (
        filled(values, 0, resized(values.type, op.axis, op.length)),
        b.broadcast(indices, values.shape),
    )
    return b.node("ScatterElements", zeros, places, values, axis=op.axis, reduction="add", type=zeros.type)


@rule(ScatterRows)
def scatter_rows(b: Builder, op: ScatterRows, values: Value, indices: Value) -> Any:
    return ScatterAlong(0, op.rows)(values, view(_clipped(b, indices, op.rows), (indices.size, 1)))


@rule(IsLastOccurrence)
def is_last_occurrence(b: Builder, op: IsLastOccurrence, data: Value) -> Any:
    backwards = subscript.Subscript(((None, None, -1),))(data)
    _, firsts = b.nodes("Unique", 2, backwards, sorted=0)
    lasts = b.node("Sub", b.scalar(data.size - 1, INT64), firsts)
    ones = b.node("Expand", b.scalar(1, INT64), b.node("Shape", lasts))
    zeros = filled(data, 0, ArrayType(data.shape, INT64))
    return b.node("ScatterElements", zeros, lasts, ones, type=zeros.type)


def _written(b: Builder, target: Value, places: Value, values: Value, may_repeat: bool) -> Value:
    """The vector `target` after `target[places] = values`. ONNX lets any of several writes to a place win."""
    places, values, size = view(places, (places.size,)), view(values, (places.size,)), target.size
    if may_repeat:  # The losers go to a spare place.
        places = Keep(size)(IsLastOccurrence()(places), places)
        target = Join(0)(target, filled(target, 0, target.type.with_shape(1)))
    result: Value = Narrow(0, 0, size)(b.node("ScatterElements", target, places, values, type=target.type))
    return result


@rule(RowSources)
def row_sources(b: Builder, op: RowSources, indices: Value) -> Any:
    return _written(b, b.positions(op.count), indices, b.positions(indices.size) + op.count, may_repeat=True)


@rule(Assign)
def assign(b: Builder, op: Assign, data: Value, value: Value, *indices: Value) -> Any:
    places = subscript.select(op.entries, b.positions(*data.shape), indices)
    values = b.broadcast(view(value, value.shape[max(value.ndim - places.ndim, 0) :]), places.shape)
    return _written(b, view(data, (data.size,)), places, values, may_repeat=bool(indices))


@rule(Overwrite)
def overwrite(b: Builder, op: Overwrite, data: Value, value: Value) -> Any:
    flat, end = view(data, (data.size,)), op.offset + value.size
    before, after = Narrow(0, 0, op.offset)(flat), Narrow(0, end, data.size - end)(flat)
    return Join(0)(before, view(value, (value.size,)), after)


@rule(subscript.Gather)
def gather(b: Builder, op: subscript.Gather, data: Value, *indices: Value) -> Any:
    """NumPy's advanced indexing, in which an integer counts as an array of indices."""
    entries = subscript.spelled_out(op.entries, data.ndim)
    axes = [axis for axis, entry in enumerate(entries) if isinstance(entry, int | str)]
    sliced = subscript.Subscript(
        tuple(subscript.EVERYTHING if a in axes else e for a, e in enumerate(entries))
    )
    data, arrays = sliced(data), iter(indices)
    if len(axes) == 1:
        return _gathered(b, data, axes[0], indices[0], "raise")
    chosen: Sequence[Any] = [entries[axis] for axis in axes]
    keys = [
        b.scalar(each, INT64) if isinstance(each, int) else b.cast(next(arrays), INT64) for each in chosen
    ]
    shape = broadcast_shapes(*(index.shape for index in indices))
    coordinates = Join(len(shape))(*(view(b.broadcast(key, shape), (*shape, 1)) for key in keys))
    data = b.transpose(data, [*axes, *(axis for axis in range(data.ndim) if axis not in axes)])
    result = b.node(
        "GatherND", data, coordinates, type=data.type.with_shape(*shape, *data.shape[len(axes) :])
    )
    # Adjacent indices leave their axes in place, and others put them first.
    places = [place for place, each in enumerate(op.entries) if isinstance(each, int | str) and each != "..."]
    middle = len(shape) + axes[0] * (places[-1] - places[0] + 1 == len(places))
    return b.transpose(result, [*range(len(shape), middle), *range(len(shape)), *range(middle, result.ndim)])


@rule(Nonzero, MaskIndices)
def nonzero(b: Builder, op: Nonzero, mask: Value, *data: Value) -> Any:
    coordinates = b.node("NonZero", b.cast(mask, BOOL))
    count = b.scope.named_variable(f"selected{b.scope.variables}", _SELECTED)
    b.measure(count, coordinates, 1)
    type = ArrayType((count,), INT64)
    return [b.node("Gather", coordinates, b.scalar(axis, INT64), type=type) for axis in range(op.axes)]


@rule(OneHot)
def one_hot(b: Builder, op: OneHot, indices: Value) -> Any:
    is_hot = b.cast(view(b.cast(indices, INT64), (*indices.shape, 1)) == b.positions(op.depth), BOOL)
    on, off = (b.widened(b.scalar(value, op.dtype)) for value in (op.on_value, op.off_value))
    return b.node("Where", is_hot, on, off, type=ArrayType(is_hot.shape, on.type.dtype))


def _checked(b: Builder, values: Value, low: int, high: int) -> Value:
    """Whole `values`, of which one outside the range from `low` to `high` is an error."""
    steps = values - low
    result: Value = _gathered(
        b, b.positions(high - low + 1), 0, Keep(high - low + 1)(steps >= 0, steps), "raise"
    )
    return result + low if low else result


@rule(CheckedLengths)
def checked_lengths(b: Builder, op: CheckedLengths, lengths: Value) -> Any:
    return _checked(b, b.cast(lengths, INT64), op.shortest, op.steps)


@rule(ClassLabels)
def class_labels(b: Builder, op: ClassLabels, labels: Value, *weights: Value) -> Any:
    labels = b.cast(labels, INT64)
    counts = labels >= 0
    if weights:
        counts = counts * ((labels < op.classes) + b.cast(weights[0] != 0, INT64))
    return _checked(b, Keep(IGNORED)(counts, labels), IGNORED, op.classes - 1)
