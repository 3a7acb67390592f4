"""int8 models, in ONNX's QDQ form: float layers between QuantizeLinear and DequantizeLinear.

Weights are stored as uint8 around 128. With int8 weights, ONNX Runtime's sums saturate on x86 processors
that lack VNNI.
"""

import math
from typing import Any

import numpy as np

from gluonlike.core.types import FLOAT32, INT32, UINT8, ArrayType
from gluonlike.formats.onnx.builder import Builder
from gluonlike.formats.onnx.graph import Value
from gluonlike.formats.onnx.rules import windows
from gluonlike.formats.onnx.rules.table import rule
from gluonlike.ops.linalg.matrices import transposed
from gluonlike.ops.math.binary import maximum
from gluonlike.ops.math.casting import cast
from gluonlike.ops.math.matrix import FullyConnected
from gluonlike.ops.math.selection import Select
from gluonlike.ops.nn.pooling import Pooling
from gluonlike.ops.primitives import filled, view
from gluonlike.ops.quantized.layers import SIGNED, Int8Convolution, Int8Dense, Int8Pooling
from gluonlike.ops.quantized.primitives import ConvolveInt8, Decode, Encode

_MOST_BIAS_STEPS = 2.0**30
"""Runtimes hold a bias as an int32, in units of its filter's scale."""
_LEAST_SCALE = 2.0**-100


@rule(Encode)
def encode(b: Builder, op: Encode, data: Value) -> Any:
    return b.node("QuantizeLinear", data, b.scalar(op.scale, FLOAT32), b.scalar(op.zero_point, UINT8))


@rule(Decode)
def decode(b: Builder, op: Decode, data: Value) -> Any:
    return b.node("DequantizeLinear", data, b.scalar(op.scale, FLOAT32), b.scalar(op.zero_point, UINT8))


@rule(Int8Convolution, "_batch_int8_convolution", Int8Dense)
def int8_layer(
    b: Builder, op: Int8Convolution | Int8Dense, data: Value, weight: Value, scale: Value, bias: Value
) -> Any:
    if data.type.dtype != UINT8:
        return NotImplemented
    data_scale, by_filter = _scale_of(data), (scale.size,) + (1,) * (weight.ndim - 1)
    # A filter that is tiny beside its bias gets a coarser scale.
    least = maximum(abs(bias) / _MOST_BIAS_STEPS, filled(bias, _LEAST_SCALE))
    coarse = Select()(abs(scale) < least, least, scale)
    codes = Encode(1.0, SIGNED)(cast(weight, FLOAT32) * view(scale / coarse, by_filter))
    middles = np.full(scale.size, SIGNED, UINT8)
    filters = b.node(
        "DequantizeLinear", codes, coarse / data_scale, middles, axis=0, type=ArrayType(weight.shape)
    )
    if isinstance(op, Int8Convolution):
        return op._original(Decode(data_scale, op.zero_point)(data), filters, bias)
    batch = data.shape[:1] if op.flatten else data.shape[:-1]
    rows = view(data, (math.prod(batch), weight.shape[1]))
    return FullyConnected(op.num_hidden)(Decode(data_scale, op.zero_point)(rows), filters, bias)


def _scale_of(codes: Value) -> float:
    """The scale that they were made with. A layer's own `scale` includes it, so 1 gives the same result."""
    while source := codes.source("Flatten", "Reshape", "Transpose", "Pad", "MaxPool"):
        codes = source
    scale: Any = codes.node.inputs[1] if codes.node.op_type == "QuantizeLinear" else None
    return float(scale.node.array) if scale else 1.0


@rule(ConvolveInt8)
def convolve_int8(b: Builder, op: ConvolveInt8, data: Value, weight: Value) -> Any:
    """For layers that choose the scale of their data as they run."""
    if op.surplus:
        return NotImplemented
    type = ArrayType(op.infer(data.type, weight.type).shape, INT32)
    codes = cast(cast(weight, INT32) + SIGNED, UINT8)
    zero_points = b.scalar(op.zero_point, UINT8), b.scalar(SIGNED, UINT8)
    if data.ndim == 2:
        return b.node("MatMulInteger", data, transposed(codes), *zero_points, type=type)
    layout = windows.channels_last_layout(data)
    image = windows.channels_first(data, layout)
    sums = b.node("ConvInteger", image, codes, *zero_points, **windows.geometry(op, weight))
    return windows.in_layout(sums, type, layout)


@rule(Int8Pooling)
def int8_pooling(b: Builder, op: Int8Pooling, data: Value) -> Any:
    if op.pool_type == "max":
        return windows.pooling(b, op, data)
    average = Pooling(**{field: getattr(op, field) for field in Pooling.fields})
    return Encode(1.0, op.zero_point)(average(Decode(1.0, op.zero_point)(data)))
