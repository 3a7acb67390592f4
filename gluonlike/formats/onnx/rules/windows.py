"""Convolution and pooling. ONNX's images have their channels first, and those of the primitives last."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonlike.core.types import FLOAT64, ArrayType
from gluonlike.formats.onnx.builder import Builder
from gluonlike.formats.onnx.graph import Value
from gluonlike.formats.onnx.rules.table import rule
from gluonlike.ops.nn import layouts
from gluonlike.ops.nn.convolution import (
    Convolution,
    Convolve,
    ConvolveDataGradient,
    Deconvolution,
    Sliding,
    sliding_of,
)
from gluonlike.ops.nn.patches import Fold, Unfold
from gluonlike.ops.nn.pooling import MaxPool, Pooling, SumPool, Windowed
from gluonlike.ops.primitives import Join, SumOver, view
from gluonlike.ops.quantized.primitives import MaxPoolInt8
from gluonlike.ops.tensor.shape import move_axis
from gluonlike.ops.tensor.subscript import Stride

_CHANNELS_LAST: Sequence[layouts.Layout] = "NWC", "NHWC", "NDHWC"


def channels_first(image: Value, layout: layouts.Layout | None) -> Value:
    result: Value = move_axis(image, layouts.channel_axis(layout), 1)
    return result


def in_layout(image: Value, type: ArrayType, layout: layouts.Layout | None) -> Value:
    """From ONNX's untyped result to an image of `type` in `layout`."""
    axis = layouts.channel_axis(layout)
    first = type.with_shape(type.shape[0], type.shape[axis], *layouts.space_of(type, layout))
    result: Value = move_axis(image.typed(first), 1, axis)
    return result


def channels_last_layout(image: Value) -> layouts.Layout:
    return _CHANNELS_LAST[image.ndim - 3]


def geometry(op: Sliding, weight: Value) -> dict[str, Any]:
    """The attributes that ONNX's convolutions share."""
    return {
        "kernel_shape": weight.shape[2:],
        "strides": op.stride,
        "dilations": op.dilate,
        "pads": op.pad * 2,
        "group": op.groups,
    }


@rule(Convolution, "Convolution_v1")
def convolution(b: Builder, op: Convolution, data: Value, weight: Value, *bias: Value) -> Any:
    type = op.infer(data.type, weight.type, *(each.type for each in bias))
    data, weight = channels_first(data, op.layout), channels_first(weight, op.layout)
    return in_layout(b.node("Conv", data, weight, *bias, **geometry(sliding_of(op), weight)), type, op.layout)


@rule(Convolve)
def convolve(b: Builder, op: Convolve, data: Value, weight: Value) -> Any:
    if op.surplus:
        return NotImplemented
    layout = channels_last_layout(data)
    result = b.node("Conv", channels_first(data, layout), weight, **geometry(op, weight))
    return in_layout(result, op.infer(data.type, weight.type), layout)


def _transposed(
    b: Builder,
    op: ConvolveDataGradient,
    layout: layouts.Layout | None,
    data: Value,
    weight: Value,
    *bias: Value,
) -> Value:
    """`weight` has its channels first."""
    data = channels_first(data, layout)
    axes = zip(op.space, data.shape[2:], weight.shape[2:], op.stride, op.dilate, op.pad, strict=True)
    extra = [
        size - (given - 1) * stride - dilate * (width - 1) - 1 + 2 * pad
        for size, given, width, stride, dilate, pad in axes
    ]
    result = b.node("ConvTranspose", data, weight, *bias, output_padding=extra, **geometry(op, weight))
    shape = layouts.arrange(data.shape[0], weight.shape[1] * op.groups, op.space, layout)
    return in_layout(result, data.type.with_shape(*shape), layout)


@rule(Deconvolution)
def deconvolution(b: Builder, op: Deconvolution, data: Value, weight: Value, *bias: Value) -> Any:
    return _transposed(b, op._transpose(data.type), op.layout, data, channels_first(weight, op.layout), *bias)


@rule(ConvolveDataGradient)
def convolve_transposed(b: Builder, op: ConvolveDataGradient, data: Value, weight: Value) -> Any:
    return _transposed(b, op, channels_last_layout(data), data, weight)


@rule(Unfold)
def unfold(b: Builder, op: Unfold, image: Value) -> Any:
    windows, border = op.output_space(image.shape[1:-1], op.kernel), (0, *op.pad, 0)
    padded, taps = b.pad(image, border, border), []
    for offsets in itertools.product(*map(range, op.kernel)):
        tap = padded
        for axis, (offset, count) in enumerate(zip(offsets, windows, strict=True)):
            tap = Stride(axis + 1, offset * op.dilate[axis], count, op.stride[axis])(tap)
        taps.append(view(tap, (*tap.shape, 1)))
    return Join(image.ndim)(*taps)


@rule(Fold)
def fold(b: Builder, op: Fold, windows: Value) -> Any:
    """A transposed convolution, in which each tap has a filter with a single 1."""
    rank = len(op.space)
    channels, kernel = windows.shape[rank + 1], windows.shape[rank + 2 :]
    filters = np.tile(np.eye(math.prod(kernel), dtype=windows.type.dtype), (channels, 1)).reshape(
        -1, 1, *kernel
    )
    transposed = ConvolveDataGradient(op.stride, op.dilate, op.pad, int(channels), op.space)
    return transposed(view(windows, (*windows.shape[: rank + 1], len(filters))), b.constant(filters))


@rule(Pooling)
def pooling(b: Builder, op: Pooling, data: Value) -> Any:
    if op.pool_type not in ("max", "avg") or data.type.dtype == FLOAT64:  # ONNX Runtime lacks most of those.
        return NotImplemented
    image, type = channels_first(data, op.layout), op.infer(data.type)
    op_type = "MaxPool" if op.pool_type == "max" else "AveragePool"
    if op.global_pool:
        return in_layout(b.node(f"Global{op_type}", image), type, op.layout)
    kernel, stride, pad = op._windows(data.type).geometry
    # Padding at the end rounds the size up. ONNX's own `ceil_mode` would drop some last windows.
    overhangs = {"valid": [0] * len(pad), "full": [n - 1 for n in stride], "same": [n - 1 for n in kernel]}
    overhang = overhangs[op.pooling_convention]
    if any(edge + more >= width for edge, more, width in zip(pad, overhang, kernel, strict=True)):
        return NotImplemented  # A window could miss the image.
    attributes: dict[str, Any] = {"kernel_shape": kernel, "strides": stride}
    if op.pool_type == "avg" and op.count_include_pad is not False and any(pad):
        if any(overhang):  # That is never counted.
            image, pad = b.pad(image, (0, 0, *pad), (0, 0, *pad)), (0,) * len(pad)
        else:
            attributes["count_include_pad"] = 1
    after = [edge + more for edge, more in zip(pad, overhang, strict=True)]
    return in_layout(b.node(op_type, image, pads=[*pad, *after], **attributes), type, op.layout)


def _padded(b: Builder, op: Windowed, data: Value, filler: float) -> Value:
    """The image with a border that all windows fit into."""
    axes = zip(data.shape[1:-1], op.space, *op.geometry, strict=True)
    after = [(count - 1) * stride + width - pad - size for size, count, width, stride, pad in axes]
    return b.pad(data, (0, *op.pad, 0), (0, *after, 0), filler)


@rule(MaxPool, MaxPoolInt8)
def max_pool(b: Builder, op: Windowed, data: Value) -> Any:
    layout, lowest = channels_last_layout(data), np.finfo(data.type.dtype).min if data.type.is_float else 0
    image = channels_first(_padded(b, op, data, lowest), layout)
    result = b.node("MaxPool", image, kernel_shape=op.kernel, strides=op.stride)
    return in_layout(result, op.infer(data.type), layout)


@rule(SumPool)
def sum_pool(b: Builder, op: SumPool, data: Value) -> Any:
    rank = len(op.kernel)
    windows = Unfold(op.stride, (1,) * rank, (0,) * rank, 1, op.kernel)(_padded(b, op, data, 0))
    return SumOver(tuple(range(data.ndim, windows.ndim)))(windows)
