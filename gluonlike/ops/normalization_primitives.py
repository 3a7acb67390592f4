"""The two passes over the data that normalization makes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType
from gluonlike.ops.elementwise import Elementwise, Math, Number
from gluonlike.ops.primitives import filled, sum_to


class Moments(Op, name="_moments", in_mxnet=False):
    """The mean and the biased variance over all axes but the last, each of shape (channels,).

    Both are zero if there are no values.
    """

    saves = ("data", "out")

    def output_names(self) -> tuple[str, ...]:
        return "mean", "variance"

    def infer(self, data: ArrayType) -> list[ArrayType]:
        return [data.with_shape(data.shape[-1])] * 2

    def forward(self, xp: Any, data: Array) -> list[Array]:
        rows = data.reshape(math.prod(data.shape[:-1]), data.shape[-1])
        count = max(len(rows), 1)
        mean = rows.sum(0, xp.float64) / count
        return [mean, xp.square(rows - mean).sum(0) / count]

    def backward(self, grads: Sequence[Operand | None], out: Sequence[Operand], data: Operand) -> Gradients:
        mean, count = out[0], math.prod(data.shape[:-1])
        of_mean, of_variance = (filled(mean, 0) if grad is None else grad for grad in grads)
        return Normalize()(data, mean, of_variance / (count / 2), of_mean / count)


class Normalize(Elementwise, name="_normalize", in_mxnet=False):
    """`(data - mean) * scale + shift`."""

    inputs = ("data", "mean", "scale", "shift")
    saves = ("data", "mean", "scale")

    def formula(self, m: Math, data: Number, mean: Number, scale: Number, shift: Number) -> Number:
        return (data - mean) * scale + shift

    def backward(
        self, grad: Operand, out: Operand, data: Operand, mean: Operand, scale: Operand, shift: Operand
    ) -> Gradients:
        total = sum_to(grad, np.broadcast_shapes(mean.shape, scale.shape, shift.shape))
        return (
            lambda: grad * scale,
            lambda: -total * scale,
            lambda: sum_to(grad * (data - mean), scale.shape),
            total,
        )
