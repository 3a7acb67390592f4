"""Arrays made from attributes, and random ones. Small constant ones are computed while exporting instead."""

from typing import Any

from gluonlike.core.sizes import as_whole
from gluonlike.core.types import FLOAT32, FLOAT64, INT64, ArrayType, DType, Shape
from gluonlike.formats.onnx.builder import BOOL, Builder
from gluonlike.formats.onnx.graph import Value
from gluonlike.formats.onnx.rules.table import rule
from gluonlike.ops.nn.dropout import SeededDropout
from gluonlike.ops.primitives import Fill, view
from gluonlike.ops.random.sampling import SeededNormal, SeededUniform
from gluonlike.ops.tensor.creation import Arange, Eye, ShapeArray


@rule(Fill)
def fill(b: Builder, op: Fill) -> Any:
    value = b.scalar(op.value, op.dtype)
    if (array := value.node.array) is None:
        return b.broadcast(value, op.shape)
    return b.node("ConstantOfShape", op.shape, value=array.reshape(1))


@rule(Arange)
def arange(b: Builder, op: Arange) -> Any:
    (first, count), step = op._first_and_count(), op.step
    is_whole = not op.infer().is_float or None not in (as_whole(first), as_whole(step))
    dtype = INT64 if is_whole else FLOAT64
    values = b.cast(b.positions(count), dtype) * b.scalar(step, dtype) + b.scalar(first, dtype)
    return b.broadcast(view(values, (count, 1)), (count, op.repeat))


@rule(Eye)
def eye(b: Builder, op: Eye) -> Any:
    rows, columns = op.infer().shape
    return b.positions(rows, 1) + op.k == b.positions(1, columns)


@rule(ShapeArray)
def shape_array(b: Builder, op: ShapeArray, data: Value) -> Any:
    return b.sizes(data.shape)


@rule(SeededUniform)
def uniform(b: Builder, op: SeededUniform, seed: Value) -> Any:
    return drawn(b, "RandomUniformLike", op.shape, low=float(op.low), high=float(op.high))


@rule(SeededNormal)
def normal(b: Builder, op: SeededNormal, seed: Value) -> Any:
    return drawn(b, "RandomNormalLike", op.shape, mean=float(op.loc), scale=float(op.scale))


@rule(SeededDropout)
def dropout(b: Builder, op: SeededDropout, data: Value, seed: Value) -> Any:
    stays = b.cast(drawn(b, "RandomUniformLike", data.shape) >= op.p, BOOL)
    return data * b.cast(stays, data.type.dtype) * op.scale


def drawn(b: Builder, op_type: str, shape: Shape, dtype: DType = FLOAT32, **attributes: float) -> Value:
    like = b.node("ConstantOfShape", shape)
    return b.node(op_type, like, dtype=dtype, type=ArrayType(shape, dtype), **attributes)
