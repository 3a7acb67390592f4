"""Overflow-safe norms, means and variances: right whenever the result fits its type.

The intermediate squares and sums may not fit, so they are taken of scaled values.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import FLOAT64, Array, ArrayType, Shape
from gluonlike.ops.elementwise import Elementwise, Math, Number, RowWise
from gluonlike.ops.math import unary
from gluonlike.ops.primitives import Broadcast, Join, Permute, SumOver, divide_axis, view

_RUN = 4096
"""Longer rows are measured in pieces, for accuracy and for threads."""
UNIT_SCALE = 2.0**-32
"""Values are scaled down once the sum of their magnitudes, times this, is above 1."""


class RowLength(RowWise, name="_row_length", in_mxnet=False):
    """The Euclidean length along the last axis, which stays with size 1. At zero its gradient is zero."""

    saves = ("data", "out")

    def infer(self, data: ArrayType) -> ArrayType:
        return data.with_shape(*data.shape[:-1], 1)

    def formula(self, m: Math, x: Number) -> Number:
        peak = m.row_max(m.abs(x))
        unit = m.where((peak > 0) & (peak < math.inf), peak, 1)
        scale = m.where(1 / unit < math.inf, 1 / unit, 1 / (unit * 2.0**52))  # Dividing each is slower.
        return m.sqrt(m.row_sum(m.square(x * scale))) / scale

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return grad * (data / (out + (out == 0)))


def length_over(data: Operand, axes: Shape) -> Any:
    """The Euclidean length over `axes` (ascending), which stay with size 1."""
    shape = SumOver(axes).infer(data.type).shape
    order = *(axis for axis in range(data.ndim) if axis not in axes), *axes
    count = math.prod(shape)
    rows = view(Permute(order)(data), (count, _count(data, axes)))
    while rows.shape[1] > _RUN:
        runs, rest = divmod(rows.shape[1], _RUN)
        whole, remainder = divide_axis(rows, 1, [runs * _RUN, rest])
        rows = view(RowLength()(view(whole, (count * runs, _RUN))), (count, runs))
        rows = Join(1)(rows, RowLength()(remainder)) if rest else rows
    return view(RowLength()(rows), shape)


class MeanOver(Op, name="_mean_over", in_mxnet=False):
    """The mean of floats over `axes` (ascending), which stay with size 1."""

    compiles_gradient = True
    axes: Shape

    def infer(self, data: ArrayType) -> ArrayType:
        return SumOver(self.axes).infer(data)

    def view_offset(self, data: ArrayType) -> int | None:
        return SumOver(self.axes).view_offset(data)

    def forward(self, xp: Any, data: Array) -> Array:
        count = math.prod(data.shape[axis] for axis in self.axes)
        mean = data.sum(self.axes, xp.float64, keepdims=True) / count
        if data.dtype != FLOAT64 or not count or (xp is np and np.isfinite(mean).all()):
            return mean
        return xp.where(xp.isfinite(mean), mean, (data / count).sum(self.axes, keepdims=True))

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return Broadcast(data.shape)(grad / _count(data, self.axes))

    def before_permuting(self, axes: Shape) -> Op:
        return MeanOver(tuple(sorted(axes[axis] for axis in self.axes)))


def row_mean(m: Math, x: Number, count: int) -> Number:
    """The formula of `MeanOver` along a row. Shares can underflow, so their sum is the second choice."""
    total = m.row_sum(x)
    return m.where(total - total == 0, total / count, m.row_sum(x * (1 / count)))


def mean_over(data: Operand, axes: Shape) -> Any:
    """The mean over `axes` (ascending), which stay with size 1. That of integers is truncated."""
    return MeanOver(axes)(data) if data.type.is_float else SumOver(axes)(data) / _count(data, axes)


class MeanAndVariance(NamedTuple):
    """The mean of some values and their spread around it. The reduced axes stay, with size 1."""

    mean: Any
    unit: Any
    """1, unless the squares of the deviations could overflow."""
    deviations: Any
    """In units."""
    mean_square: Any
    """Of the deviations."""

    @classmethod
    def over(cls, data: Operand, axes: Shape) -> "MeanAndVariance":
        mean = mean_over(data, axes)
        deviations = data - mean
        unit = unit_for(deviations, axes)
        deviations = deviations / unit
        return cls(mean, unit, deviations, mean_over(unary.square(deviations), axes))

    @property
    def variance(self) -> Any:
        """The biased one."""
        return self.mean_square * self.unit * self.unit

    def standardizer(self, eps: float) -> Any:
        """The factor that turns `deviations` into `(data - mean) / sqrt(variance + eps)`."""
        return unary.rsqrt(self.mean_square + eps / self.unit / self.unit)


class ScalingFactor(Elementwise, name="_unit", in_mxnet=False):
    """A divisor against overflow: `data` if finite and above 1, else 1. It cancels, so has no gradient."""

    def formula(self, m: Math, x: Number) -> Number:
        return m.where((x > 1) & (x < math.inf), x, 1)


def unit_for(data: Operand, axes: Shape) -> Any:
    """A divisor after which the squares over `axes` have a finite sum. It is 1 for ordinary values."""
    return ScalingFactor()(SumOver(axes)(abs(data) * UNIT_SCALE))


def _count(data: Operand, axes: Shape) -> int:
    return math.prod(data.shape[axis] for axis in axes)
