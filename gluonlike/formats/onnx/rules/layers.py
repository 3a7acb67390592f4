"""Normalization, softmax and resizing, where ONNX has an operator that does all the work."""

from typing import Any

import numpy as np

from gluonlike.core.op import Op
from gluonlike.core.types import FLOAT32
from gluonlike.formats.onnx.builder import Builder
from gluonlike.formats.onnx.graph import Value
from gluonlike.formats.onnx.rules.table import rule
from gluonlike.ops.nn.instance_normalization import InstanceNorm, LocalResponseNorm
from gluonlike.ops.nn.normalization import BatchNorm, LayerNorm
from gluonlike.ops.nn.resizing import BilinearResize, UpSampling
from gluonlike.ops.nn.softmax import RowLogSoftmax, RowSoftmax
from gluonlike.ops.primitives import filled
from gluonlike.ops.tensor.shape import move_axis


@rule(BatchNorm)
def batch_norm(b: Builder, op: BatchNorm, data: Value, gamma: Value, *others: Value) -> Any:
    if op.output_mean_var or data.ndim < 2:
        return NotImplemented
    image = b.cast(move_axis(data, axis := op.axis % data.ndim, 1), gamma.type.dtype)
    gamma = filled(gamma, 1) if op.fix_gamma else gamma
    result = b.node("BatchNormalization", image, gamma, *others, epsilon=float(op.eps), type=image.type)
    return move_axis(result, 1, axis)


@rule(LayerNorm)
def layer_norm(b: Builder, op: LayerNorm, data: Value, gamma: Value, beta: Value) -> Any:
    if op.output_mean_var:
        return NotImplemented
    rows = move_axis(data, axis := op.axis % data.ndim, last := data.ndim - 1)
    result = b.node("LayerNormalization", rows, gamma, beta, epsilon=float(op.eps), type=rows.type)
    return move_axis(result, last, axis)


@rule(InstanceNorm)
def instance_norm(b: Builder, op: InstanceNorm, data: Value, gamma: Value, beta: Value) -> Any:
    if data.ndim < 3 or data.type.dtype != FLOAT32:
        return NotImplemented
    return b.node("InstanceNormalization", data, gamma, beta, epsilon=float(op.eps))


@rule(LocalResponseNorm)
def local_response_norm(b: Builder, op: LocalResponseNorm, data: Value) -> Any:
    if data.ndim != 4 or data.type.dtype != FLOAT32 or min(op.alpha, op.beta) <= 0:
        return NotImplemented
    return b.node(
        "LRN", data, alpha=float(op.alpha), beta=float(op.beta), bias=float(op.knorm), size=op.nsize
    )


@rule(RowSoftmax, RowLogSoftmax)
def softmax(b: Builder, op: Op, rows: Value) -> Any:
    return b.node("Softmax" if isinstance(op, RowSoftmax) else "LogSoftmax", rows)


@rule(UpSampling)
def up_sampling(b: Builder, op: UpSampling, data: Value, *others: Value) -> Any:
    if others or data.type.dtype != FLOAT32:
        return NotImplemented
    scales = np.array([1, 1, op.scale, op.scale], FLOAT32)
    return b.node(
        "Resize", data, None, scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
    )


@rule(BilinearResize)
def bilinear_resize(b: Builder, op: BilinearResize, data: Value, *like: Value) -> Any:
    if data.type.dtype != FLOAT32:
        return NotImplemented
    shape = op.infer(data.type, *(each.type for each in like)).shape
    mode = "align_corners" if op.align_corners else "half_pixel"
    return b.node("Resize", data, None, None, shape, mode="linear", coordinate_transformation_mode=mode)
