"""Reshaping, slicing, joining and padding."""

import math
from typing import Any

import numpy as np

from gluonlike.core.op import Op
from gluonlike.core.types import Shape
from gluonlike.formats.onnx.builder import Builder, same_size
from gluonlike.formats.onnx.graph import Value
from gluonlike.formats.onnx.rules.table import rule
from gluonlike.ops.linalg.matrices import Triangle
from gluonlike.ops.primitives import Broadcast, Join, Narrow, Permute, ViewAs, Widen, resized
from gluonlike.ops.tensor.assignment import Duplicate
from gluonlike.ops.tensor.repeating import Pad
from gluonlike.ops.tensor.shape import ExpandDims, Flatten, Reshape, ReshapeLike, Reverse, Squeeze
from gluonlike.ops.tensor.subscript import Stride, Subscript, as_span, spelled_out

_START, _END = np.iinfo(np.int64).min, np.iinfo(np.int64).max
"""Bounds of a slice that lie beyond any axis."""


def run_of(b: Builder, data: Value, offset: int, shape: Shape) -> Value:
    """The elements from `offset` on, in `shape`."""
    if not same_size(count := math.prod(shape), data.size):
        data = Narrow(0, offset, count)(b.reshape(data, (data.size,)))
    return b.reshape(data, shape)


@rule(ViewAs)
def view_as(b: Builder, op: ViewAs, data: Value) -> Any:
    return run_of(b, data, op.offset, op.shape)


@rule(Reshape, ReshapeLike, Flatten, ExpandDims, Duplicate)
def same_elements(b: Builder, op: Op, data: Value, *like: Value) -> Any:
    return data


@rule(Squeeze, "_np_squeeze")
def squeeze(b: Builder, op: Squeeze, data: Value) -> Any:
    for size in data.shape if op.axis is None else ():
        b.scope.forbid(size, 1)  # The result would lose that axis too.
    return data


@rule(Permute)
def permute(b: Builder, op: Permute, data: Value) -> Any:
    return b.transpose(data, op.axes)


@rule(Broadcast)
def broadcast(b: Builder, op: Broadcast, data: Value) -> Any:
    return b.broadcast(data, op.shape)


@rule(Join)
def join(b: Builder, op: Join, *parts: Value) -> Any:
    return b.node("Concat", *parts, axis=op.axis) if len(parts) > 1 else parts[0]


@rule(Narrow)
def narrow(b: Builder, op: Narrow, data: Value) -> Any:
    if same_size(op.length, data.shape[op.axis]):
        return data
    return b.node("Slice", data, [op.start], [op.start + op.length], [op.axis])


@rule(Stride)
def stride(b: Builder, op: Stride, data: Value) -> Any:
    rest = b.node("Slice", data, [op.start], [_END if op.step > 0 else _START], [op.axis], [op.step])
    return b.node("Slice", rest, [0], [op.length], [op.axis])


@rule(Subscript)
def subscript(b: Builder, op: Subscript, data: Value) -> Any:
    type = op.infer(data.type)
    spans = (as_span(entry) for entry in spelled_out(op.entries, data.ndim) if entry is not None)
    cuts = [(axis, *span) for axis, span in enumerate(spans) if any(bound is not None for bound in span)]
    if not cuts or same_size(type.size, 0):
        return run_of(b, data, 0, type.shape)
    bounds = []
    for axis, start, stop, step in cuts:
        first, last = (_END, _START) if step and step < 0 else (0, _END)
        bounds.append((first if start is None else start, last if stop is None else stop, axis, step or 1))
    # Its shape is that of the result but for axes of size 1, which the reshape adds and drops.
    sliced = b.node("Slice", data, *zip(*bounds, strict=True))
    is_plain = all(isinstance(entry, tuple | str) for entry in op.entries)
    return sliced if is_plain else b.node("Reshape", sliced, type.shape, allowzero=1)


@rule(Reverse)
def reverse(b: Builder, op: Reverse, data: Value) -> Any:
    count = len(op.axis)
    return b.node("Slice", data, [-1] * count, [_START] * count, op.axis, [-1] * count) if count else data


@rule(Widen)
def widen(b: Builder, op: Widen, data: Value) -> Any:
    none = data.type.with_shape(*[0] * data.ndim)
    after = op.length - op.start - data.shape[op.axis]
    return b.pad(data, resized(none, op.axis, op.start).shape, resized(none, op.axis, after).shape)


@rule(Pad)
def pad(b: Builder, op: Pad, data: Value) -> Any:
    before, after = op.pad_width[::2], op.pad_width[1::2]
    if op.mode == "constant":
        return b.pad(data, before, after, op.constant_value)
    return b.node("Pad", data, [*before, *after], mode=op.mode)


@rule(Triangle)
def triangle(b: Builder, op: Triangle, data: Value) -> Any:
    return b.node("Trilu", data, upper=int(not op.lower))
