"""Reductions, sorting and matrix products."""

import math
from typing import Any

import numpy as np

from gluonlike.core.types import FLOAT64, INT64, ArrayType, Shape
from gluonlike.formats.onnx.builder import BOOL, Builder
from gluonlike.formats.onnx.graph import Value
from gluonlike.formats.onnx.rules.table import rule
from gluonlike.ops.linalg.determinants import Determinant
from gluonlike.ops.linalg.matrices import transposed
from gluonlike.ops.math.magnitudes import MeanOver
from gluonlike.ops.math.matrix import MatMul
from gluonlike.ops.math.ordering import ArgMax, ArgMin, Order, TopK
from gluonlike.ops.math.reduction import AllFinite, ExtremeOver, Norm, Product, RunningSum, _chosen_axes
from gluonlike.ops.primitives import SumOver, resized, view
from gluonlike.ops.tensor.gather import TakeAlong


def _reduced(b: Builder, op_type: str, data: Value, axes: Shape) -> Value:
    if not axes:
        return data
    data = b.widened(data)
    type = SumOver(axes).infer(data.type)
    if op_type == "ReduceSum":  # The only one that takes its axes as an input, in this opset.
        return b.node(op_type, data, axes, type=type)
    return b.node(op_type, data, axes=axes, type=type)


@rule(SumOver)
def sum_over(b: Builder, op: SumOver, data: Value) -> Any:
    return _reduced(b, "ReduceSum", data, op.axes)


@rule(MeanOver)
def mean_over(b: Builder, op: MeanOver, data: Value) -> Any:
    return _reduced(b, "ReduceMean", data, op.axes)


@rule(ExtremeOver)
def extreme_over(b: Builder, op: ExtremeOver, data: Value) -> Any:
    return _reduced(b, "ReduceMax" if op.largest else "ReduceMin", data, op.axes)


@rule(Product)
def product(b: Builder, op: Product, data: Value) -> Any:
    wide = b.cast(data, FLOAT64) if data.type.is_float else data
    return _reduced(b, "ReduceProd", wide, _chosen_axes(op.axis, data.ndim, op.exclude))


@rule(Norm)
def norm(b: Builder, op: Norm, data: Value) -> Any:
    """The squares of float32 values cannot overflow in float64."""
    if op.ord != 2 or data.type.dtype == FLOAT64:
        return NotImplemented
    return _reduced(b, "ReduceL2", b.cast(data, FLOAT64), _chosen_axes(op.axis, data.ndim))


@rule(AllFinite)
def all_finite(b: Builder, op: AllFinite, data: Value) -> Any:
    return SumOver(tuple(range(data.ndim)))(b.cast(data - data != 0, INT64)) == 0


@rule(RunningSum)
def running_sum(b: Builder, op: RunningSum, data: Value) -> Any:
    data = b.widened(data)
    return b.node("CumSum", data, b.scalar(op.axis, INT64), type=data.type)


@rule(ArgMax, ArgMin)
def arg_extreme(b: Builder, op: ArgMax, data: Value) -> Any:
    lines, axis = (view(data, (data.size,)), 0) if op.axis is None else (data, op.axis % data.ndim)
    type = ArrayType(resized(lines.type, axis, 1).shape, INT64)
    return b.node("ArgMin" if isinstance(op, ArgMin) else "ArgMax", b.widened(lines), axis=axis, type=type)


def best_first(b: Builder, keys: Value, axis: int, count: int, largest: bool = True) -> Value:
    """The positions of the `count` largest or smallest `keys`, which hold no NaN. Ties keep their order."""
    _, order = b.nodes("TopK", 2, b.widened(keys), [count], axis=axis, largest=int(largest))
    return order.typed(ArrayType(resized(keys.type, axis, count).shape, INT64))


def _sort_keys(b: Builder, data: Value) -> Value:
    """ONNX does not say where NaN goes, so it becomes the only infinity."""
    if not data.type.is_float:
        return data
    highest, infinity = (b.scalar(x, data.type.dtype) for x in (np.finfo(data.type.dtype).max, math.inf))
    is_nan = b.node("IsNaN", data, type=ArrayType(data.shape, BOOL))
    return b.node("Where", is_nan, infinity, b.node("Min", data, highest), type=data.type)


@rule(Order)
def order(b: Builder, op: Order, data: Value) -> Any:
    return best_first(b, _sort_keys(b, data), op.axis, data.shape[op.axis], not op.ascending)


@rule(TopK)
def top_k(b: Builder, op: TopK, data: Value) -> Any:
    """The expansion would sort whole lines."""
    if op.axis is None or op.k < 1 or op.ret_typ == "mask":
        return NotImplemented
    best = best_first(b, _sort_keys(b, data), axis := op.axis % data.ndim, op.k, not op.is_ascend)
    values = TakeAlong(axis)(data, best)
    return {"indices": best, "value": values, "both": [values, best]}[op.ret_typ]


@rule(MatMul)
def matmul(b: Builder, op: MatMul, left: Value, right: Value, *bias: Value) -> Any:
    if left.ndim == 2 and left.type.is_float:
        return b.node("Gemm", left, right, *bias, transA=int(op.transpose_a), transB=int(op.transpose_b))
    left, right, *offsets = map(b.widened, (left, right, *bias))
    type = op.infer(left.type, right.type, *(each.type for each in offsets))
    factors = transposed(left) if op.transpose_a else left, transposed(right) if op.transpose_b else right
    return sum(offsets, b.node("MatMul", *factors, type=type))


@rule(Determinant)
def determinant(b: Builder, op: Determinant, data: Value) -> Any:
    return b.node("Det", data, type=data.type.with_shape(*data.shape[:-2]))
