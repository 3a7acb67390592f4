"""Instance, group, L2 and local response normalization. The first two axes are batch and channels."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from gluonlike.core.op import REQUIRED, Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_float
from gluonlike.ops.elementwise import Math, Number, RowWise
from gluonlike.ops.math import unary
from gluonlike.ops.math.casting import accumulating, cast
from gluonlike.ops.math.magnitudes import MeanAndVariance, row_mean, unit_for
from gluonlike.ops.nn import layouts
from gluonlike.ops.nn.normalization import RowStandardize, check_vectors
from gluonlike.ops.nn.pooling import SumPool
from gluonlike.ops.primitives import SumOver, resized, view

_WIDEST_GROUP = 1 << 16
"""Longer sums are split, for accuracy and for threads."""


class RowNormalize(RowWise, name="_row_normalize", in_mxnet=False):
    """`RowStandardize`, times `gamma` plus `beta`, which have one value for each row.

    Its residuals are only each row's mean, the rounding error of that, and the factor.
    """

    inputs = ("data", "gamma", "beta")
    saves = ("data", "gamma", "out")
    hidden_outputs = 3
    width: int
    eps: float

    def infer(self, data: ArrayType, *affine: ArrayType) -> list[ArrayType]:
        return [data, *[resized(data, data.ndim - 1, 1)] * 3]

    def formula(self, m: Math, x: Number, gamma: Number, beta: Number) -> Any:
        standardized, factor = RowStandardize(self.width, self.eps).formula(m, x)
        mean = row_mean(m, x, self.width)
        return standardized * gamma + beta, mean, row_mean(m, x - mean, self.width), factor

    def expand(self, data: Operand, gamma: Operand, beta: Operand) -> Any:
        spread = MeanAndVariance.over(data, (data.ndim - 1,))
        return spread.deviations * (spread.standardizer(self.eps) * gamma) + beta

    def backward(
        self, grad: Operand, outs: Sequence[Operand], data: Operand, gamma: Operand, beta: Operand
    ) -> Gradients:
        return RowNormalizeGradient(self.width)(grad, data, gamma, *outs[1:])


class RowNormalizeGradient(RowWise, name="_row_normalize_gradient", in_mxnet=False):
    inputs = ("grad", "data", "gamma", "mean", "error", "factor")
    width: int

    def output_names(self) -> tuple[str, ...]:
        return RowNormalize.inputs

    def infer(self, grad: ArrayType, *others: ArrayType) -> list[ArrayType]:
        return [grad, others[-1], others[-1]]

    def formula(self, m: Math, grad: Number, x: Number, gamma: Number, *residuals: Number) -> Any:
        mean, error, factor = residuals
        standardized = (x - mean - error) * factor
        of_gamma, of_beta = m.row_sum(grad * standardized), m.row_sum(grad)
        return (
            factor * gamma * (grad - (of_beta + standardized * of_gamma) * (1 / self.width)),
            of_gamma,
            of_beta,
        )


class InstanceNorm(Op, name="InstanceNorm"):
    """`gamma * (data - mean) / sqrt(variance + eps) + beta`, for each channel of each sample.

    `data` is (batch, channels, *space), and `gamma` and `beta` are (channels,).
    """

    inputs = ("data", "gamma", "beta")
    compiles_alone = True
    eps: float = 1e-3

    def parameter_shapes(self, data: ArrayType, *vectors: ArrayType | None) -> Mapping[str, Shape]:
        _require_axes(data, 3)
        return dict.fromkeys(("gamma", "beta"), (data.shape[1],))

    def infer(self, data: ArrayType, *vectors: ArrayType) -> ArrayType:
        check_vectors(self, data, vectors)
        return data

    def expand(self, data: Operand, gamma: Operand, beta: Operand) -> Any:
        if data.size and math.prod(data.shape[2:]) <= _WIDEST_GROUP:
            return GroupNorm(data.shape[1], self.eps).expand(data, gamma, beta)
        image = _widened(layouts.to_channels_last(data))
        spread = MeanAndVariance.over(image, tuple(range(1, data.ndim - 1)))
        result = spread.deviations * (spread.standardizer(self.eps) * _widened(gamma)) + _widened(beta)
        return layouts.from_channels_last(cast(result, data.type.dtype))


class GroupNorm(Op, name="GroupNorm"):
    """`gamma * (data - mean) / sqrt(variance + eps) + beta`, for each group of channels of each sample.

    `data` is (batch, channels, *space), and `gamma` and `beta` are (num_groups,). `output_mean_var` adds
    the mean and `sqrt(variance + eps)` as results of shape (batch, num_groups), without gradients.
    """

    inputs = ("data", "gamma", "beta")
    compiles_alone = True
    num_groups: int = 1
    eps: float = 1e-5
    output_mean_var: bool = False

    def output_names(self) -> tuple[str, ...]:
        return ("output", "mean", "std") if self.output_mean_var else ("output",)

    def parameter_shapes(self, data: ArrayType, *vectors: ArrayType | None) -> Mapping[str, Shape]:
        _require_axes(data, 2)
        if self.num_groups < 1 or data.shape[1] % self.num_groups:
            raise ShapeError(
                f"cannot divide the {data.shape[1]} channels of shape {data.shape} "
                f"into {self.num_groups} groups."
            )
        return dict.fromkeys(("gamma", "beta"), (self.num_groups,))

    def infer(self, data: ArrayType, *vectors: ArrayType) -> list[ArrayType]:
        check_vectors(self, data, vectors)
        statistic = data.with_shape(data.shape[0], self.num_groups)
        return [data, statistic, statistic] if self.output_mean_var else [data]

    def expand(self, data: Operand, gamma: Operand, beta: Operand) -> Any:
        dtype, groups = data.type.dtype, (data.shape[0], self.num_groups)
        rows = view(_widened(data), (*groups, math.prod(data.shape[1:]) // self.num_groups))
        gamma, beta = (view(_widened(vector), (self.num_groups, 1)) for vector in (gamma, beta))
        if 0 < rows.shape[2] <= _WIDEST_GROUP and not self.output_mean_var:
            return view(cast(RowNormalize(rows.shape[2], self.eps)(rows, gamma, beta), dtype), data.shape)
        spread = MeanAndVariance.over(rows, (2,))
        factor = spread.standardizer(self.eps)
        result = view(cast(spread.deviations * (factor * gamma) + beta, dtype), data.shape)
        if self.output_mean_var:
            statistics = spread.mean, spread.unit / factor
            return [result, *(unary.stop_gradient(view(cast(each, dtype), groups)) for each in statistics)]
        return result


class L2Normalization(Op, name="L2Normalization"):
    """`data / sqrt(sum(data ** 2) + eps)`.

    The sum is over all of a sample ("instance"), over its channels at each position ("channel"), or over
    the positions of each channel ("spatial").
    """

    compiles_alone = True
    eps: float = 1e-10
    mode: Literal["channel", "instance", "spatial"] = "instance"

    def infer(self, data: ArrayType) -> ArrayType:
        require_float(data)
        _require_axes(data, {"instance": 1, "channel": 2, "spatial": 3}[self.mode])
        return data

    def expand(self, data: Operand) -> Any:
        axes = {"instance": range(1, data.ndim), "channel": [1], "spatial": range(2, data.ndim)}[self.mode]
        wide = _widened(data)
        unit = unit_for(wide, tuple(axes))
        scaled = wide / unit
        total = SumOver(tuple(axes))(unary.square(scaled)) + self.eps / unit / unit
        return cast(scaled * unary.rsqrt(total), data.type.dtype)


class LocalResponseNorm(Op, name="LRN"):
    """`data / (knorm + alpha * mean(data ** 2)) ** beta`, with the mean over `nsize` neighboring channels.

    Channels beyond the first and the last count as zeros.
    """

    compiles_alone = True
    alpha: float = 1e-4
    beta: float = 0.75
    knorm: float = 2.0
    nsize: int = REQUIRED

    def infer(self, data: ArrayType) -> ArrayType:
        require_float(data)
        _require_axes(data, 2)
        if self.nsize < 1 or self.nsize % 2 == 0:
            raise ArgumentError(f"expects nsize to be odd and positive, but got {self.nsize}.")
        return data

    def expand(self, data: Operand) -> Any:
        batch, channels, *space = data.shape
        # To the pooling, the channels are a line of pixels and the positions are its channels.
        lines = view(_widened(data), (batch, channels, math.prod(space)))
        energy = SumPool((self.nsize,), (1,), (self.nsize // 2,), (channels,))(unary.square(lines))
        result = lines * (energy * (self.alpha / self.nsize) + self.knorm) ** -self.beta
        return view(cast(result, data.type.dtype), data.shape)


def _widened(data: Operand) -> Any:
    return cast(data, accumulating(data.type.dtype))


def _require_axes(data: ArrayType, count: int) -> None:
    if data.ndim < count:
        raise ShapeError(f"expects input of at least {count} axes, but got shape {data.shape}.")
