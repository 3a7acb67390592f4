"""Batch and layer normalization, their variants, and their primitives `Moments` and `Normalize`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from gluonlike.core import effects
from gluonlike.core.dispatch import as_list
from gluonlike.core.op import REQUIRED, Gradients, Op
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.types import FLOAT64, Array, ArrayType, DType, Shape
from gluonlike.errors import ArgumentError, DTypeError
from gluonlike.ops.checks import broadcast_shapes, normalize_axis, require_float, require_shape
from gluonlike.ops.collective import SumOverRanks
from gluonlike.ops.elementwise import Elementwise, Math, Number, RowWise
from gluonlike.ops.math import unary
from gluonlike.ops.math.casting import accumulating, cast
from gluonlike.ops.math.magnitudes import UNIT_SCALE, MeanAndVariance, ScalingFactor, row_mean
from gluonlike.ops.primitives import Join, SumOver, divide_axis, filled, resized, sum_to, view
from gluonlike.ops.tensor.shape import move_axis
from gluonlike.support import job

_WIDEST_ROW = 1 << 16
"""Longer sums are split, for accuracy and for threads."""


class Moments(Op, name="_moments", in_mxnet=False):
    """The mean and the biased variance over all axes but `axis`. The others stay, with size 1.

    Both are zero if there are no values.
    """

    saves = ("data", "out")
    axis: int

    def output_names(self) -> tuple[str, ...]:
        return "mean", "variance"

    def infer(self, data: ArrayType) -> list[ArrayType]:
        return [SumOver(self._reduced(data.ndim)).infer(data)] * 2

    def forward(self, xp: Any, data: Array) -> list[Array]:
        axes, count = self._reduced(data.ndim), max(self._count(data.shape), 1)
        mean = data.sum(axes, xp.float64, keepdims=True) / count
        return [mean, xp.square(data - mean).sum(axes, keepdims=True) / count]

    def backward(self, grads: Sequence[Operand | None], out: Sequence[Operand], data: Operand) -> Gradients:
        mean, count = out[0], self._count(data.shape)
        of_mean, of_variance = (filled(mean, 0) if grad is None else grad for grad in grads)
        return Normalize()(data, mean, of_variance / (count / 2), of_mean / count)

    def before_permuting(self, axes: Shape) -> Op:
        return Moments(axes[self.axis])

    def _reduced(self, ndim: int) -> Shape:
        return tuple(axis for axis in range(ndim) if axis != self.axis)

    def _count(self, shape: Shape) -> int:
        return math.prod(shape[axis] for axis in self._reduced(len(shape)))


class Normalize(Elementwise, name="_normalize", in_mxnet=False):
    """`(data - mean) * scale + shift`."""

    inputs = ("data", "mean", "scale", "shift")
    saves = ("data", "mean", "scale")

    def formula(self, m: Math, data: Number, mean: Number, scale: Number, shift: Number) -> Number:
        return (data - mean) * scale + shift

    def backward(
        self, grad: Operand, out: Operand, data: Operand, mean: Operand, scale: Operand, shift: Operand
    ) -> Gradients:
        total = sum_to(grad, broadcast_shapes(mean.shape, scale.shape, shift.shape))
        return (
            lambda: grad * scale,
            lambda: -total * scale,
            lambda: sum_to(grad * (data - mean), scale.shape),
            total,
        )


def _along(vector: Operand, data: Operand, axis: int) -> Any:
    """A vector, shaped to broadcast along an axis of `data`."""
    return view(vector, vector.shape + (1,) * (data.ndim - 1 - axis))


def _vector_shapes(op: Op, data: ArrayType, axis: int) -> dict[str, Shape]:
    return dict.fromkeys(op.inputs[1:], (data.shape[normalize_axis(axis, data.ndim)],))


def check_vectors(op: Op, data: ArrayType, vectors: Sequence[ArrayType]) -> None:
    require_float(data)
    dtype = op.parameter_dtype(data)
    for (name, shape), vector in zip(op.parameter_shapes(data).items(), vectors, strict=True):
        require_shape(name, vector, shape)
        if vector.dtype != dtype:
            raise DTypeError(f"expects {name} in {dtype} for {data.dtype} data, but got {vector.dtype}.")


class BatchNorm(Op, name="BatchNorm"):
    """`gamma * (data - mean) / sqrt(variance + eps) + beta`, for each channel along `axis`.

    In training mode the statistics are the batch's, unless `use_global_stats` is set; otherwise they are
    the moving ones. A training call that is also recorded updates those, keeping `momentum` of their old
    values. `fix_gamma` takes gamma as 1. `output_mean_var` adds the mean and `1 / sqrt(variance + eps)`
    as results, without gradients.
    """

    inputs = ("data", "gamma", "beta", "moving_mean", "moving_var")
    auxiliary = ("moving_mean", "moving_var")
    compiles_alone = True
    eps: float = 1e-3
    momentum: float = 0.9
    fix_gamma: bool = True
    use_global_stats: bool = False
    output_mean_var: bool = False
    axis: int = 1
    cudnn_off: bool = False
    min_calib_range: float | None = None
    max_calib_range: float | None = None

    def output_names(self) -> tuple[str, ...]:
        return ("output", "mean", "var") if self.output_mean_var else ("output",)

    def parameter_shapes(self, data: ArrayType, *vectors: ArrayType | None) -> Mapping[str, Shape]:
        return _vector_shapes(self, data, self.axis)

    def parameter_dtype(self, data: ArrayType) -> DType:
        return accumulating(data.dtype)

    def infer(self, data: ArrayType, *vectors: ArrayType) -> list[ArrayType]:
        check_vectors(self, data, vectors)
        return [data, vectors[0], vectors[0]] if self.output_mean_var else [data]

    def expand(
        self, data: Operand, gamma: Operand, beta: Operand, moving_mean: Operand, moving_var: Operand
    ) -> Any:
        axis, last = self.axis % data.ndim, data.ndim - 1
        wide = cast(move_axis(data, axis, last), gamma.type.dtype)
        uses_batch = effects.is_training() and not self.use_global_stats
        if uses_batch:
            mean, variance = self._batch_statistics(wide)
            if effects.is_recording() and self._has_statistics(data):
                for moving, current in (moving_mean, mean), (moving_var, variance):
                    effects.assign(moving, moving * self.momentum + current * (1 - self.momentum))
        else:
            mean, variance = unary.stop_gradient(moving_mean), unary.stop_gradient(moving_var)
        inverse_deviation = unary.rsqrt(variance + self.eps)
        # A fixed gamma still gets a gradient, of zero, so that a Trainer does not find it stale.
        scale = inverse_deviation * (gamma * 0 + 1 if self.fix_gamma else gamma)
        # With fixed statistics, a product and a sum can become the epilogue of a convolution.
        result = Normalize()(wide, mean, scale, beta) if uses_batch else wide * scale + (beta - mean * scale)
        result = move_axis(cast(result, data.type.dtype), last, axis)
        if self.output_mean_var:
            return [result, unary.stop_gradient(mean), unary.stop_gradient(self._spread(variance))]
        return result

    def _spread(self, variance: Operand) -> Any:
        """The last result of `output_mean_var`."""
        return unary.rsqrt(variance + self.eps)

    def _has_statistics(self, data: Operand) -> bool:
        return data.size > 0

    def _batch_statistics(self, data: Operand) -> Any:
        """The mean and the variance of each channel, which is the last axis."""
        return [view(each, data.shape[-1:]) for each in Moments(data.ndim - 1)(data)]


class RowStandardize(RowWise, name="_row_standardize", in_mxnet=False):
    """Rows of `width` with mean 0 and variance 1, and as a residual the factor that each was scaled by."""

    saves = ("out",)
    hidden_outputs = 1
    width: int
    eps: float

    def infer(self, data: ArrayType) -> list[ArrayType]:
        return [data, resized(data, data.ndim - 1, 1)]

    def formula(self, m: Math, x: Number) -> Any:
        rough = x - row_mean(m, x, self.width)
        unit = ScalingFactor().formula(m, m.row_sum(m.abs(rough) * UNIT_SCALE))
        # The second mean takes out the rounding error of the first.
        deviations = (rough - row_mean(m, rough, self.width)) * (1 / unit)
        factor = 1 / m.sqrt(m.row_sum(m.square(deviations)) / self.width + self.eps / unit / unit)
        return deviations * factor, factor / unit

    def expand(self, data: Operand) -> Any:
        spread = MeanAndVariance.over(data, (data.ndim - 1,))
        return spread.deviations * spread.standardizer(self.eps)

    def backward(self, grad: Operand, outs: Sequence[Operand], data: Operand) -> Gradients:
        return RowStandardizeGradient(self.width)(grad, *outs)


class RowStandardizeGradient(RowWise, name="_row_standardize_gradient", in_mxnet=False):
    inputs = ("grad", "standardized", "factor")
    width: int

    def infer(self, grad: ArrayType, *residuals: ArrayType) -> ArrayType:
        return grad

    def formula(self, m: Math, grad: Number, standardized: Number, factor: Number) -> Number:
        along = m.row_sum(grad) + standardized * m.row_sum(grad * standardized)
        return factor * (grad - along * (1 / self.width))


class LayerNorm(Op, name="LayerNorm"):
    """`gamma * (data - mean) / sqrt(variance + eps) + beta`, with the statistics of each line along `axis`.

    `output_mean_var` adds the mean and `sqrt(variance + eps)` as results, without gradients.
    """

    inputs = ("data", "gamma", "beta")
    compiles_alone = True
    axis: int = -1
    eps: float = 1e-5
    output_mean_var: bool = False

    def output_names(self) -> tuple[str, ...]:
        return ("output", "mean", "std") if self.output_mean_var else ("output",)

    def parameter_shapes(self, data: ArrayType, *vectors: ArrayType | None) -> Mapping[str, Shape]:
        return _vector_shapes(self, data, self.axis)

    def infer(self, data: ArrayType, *vectors: ArrayType) -> list[ArrayType]:
        check_vectors(self, data, vectors)
        statistic = resized(data, self.axis % data.ndim, 1)
        return [data, statistic, statistic] if self.output_mean_var else [data]

    def expand(self, data: Operand, gamma: Operand, beta: Operand) -> Any:
        axis, dtype = self.axis % data.ndim, data.type.dtype
        wide, statistics = cast(data, accumulating(dtype)), []
        if axis == data.ndim - 1 and 0 < data.shape[axis] <= _WIDEST_ROW and not self.output_mean_var:
            standardized = RowStandardize(data.shape[axis], self.eps)(wide)
        else:
            spread = MeanAndVariance.over(wide, (axis,))
            factor = spread.standardizer(self.eps)
            standardized, statistics = spread.deviations * factor, [spread.mean, spread.unit / factor]
        result = cast(standardized, dtype) * _along(gamma, data, axis) + _along(beta, data, axis)
        if self.output_mean_var:
            return [result, *(unary.stop_gradient(cast(statistic, dtype)) for statistic in statistics)]
        return result


class BatchNormWithReLU(BatchNorm, name="_contrib_BatchNormWithReLU"):
    """`relu(BatchNorm(data))`."""

    def expand(
        self, data: Operand, gamma: Operand, beta: Operand, moving_mean: Operand, moving_var: Operand
    ) -> Any:
        normalized, *statistics = as_list(super().expand(data, gamma, beta, moving_mean, moving_var))
        result = operator_named("relu")(normalized)
        return [result, *statistics] if statistics else result


class _BatchNormGivingVariance(BatchNorm):
    def _spread(self, variance: Operand) -> Any:
        return variance


class _BatchNormOverRanks(_BatchNormGivingVariance):
    key: str = ""

    def _has_statistics(self, data: Operand) -> bool:
        return True  # A rank with an empty share still follows the others.

    def _batch_statistics(self, data: Operand) -> Any:
        # In float64 a difference of squares is exact enough, and so one exchange will do.
        mean, variance = (cast(each, FLOAT64) for each in super()._batch_statistics(data))
        own = Join(0)(filled(mean, 1), mean, variance + mean * mean) * math.prod(data.shape[:-1])
        pooled = SumOverRanks(f"pooling the statistics of {self.key!r}")(own)
        count, total, squares = divide_axis(pooled, 0, [mean.size] * 3)
        count = count + (count == 0)  # As in one process, the statistics of no values are zero.
        mean = total / count
        variance = operator_named("relu")(squares / count - mean * mean)
        return cast(mean, data.type.dtype), cast(variance, data.type.dtype)


class SyncBatchNorm(Op, name="_contrib_SyncBatchNorm"):
    """`BatchNorm` along axis 1, for a batch that is shared out among `ndev` devices.

    Training pools the statistics over all ranks of a job, but not over the devices of one process. So
    `ndev` must not exceed the number of ranks. `output_mean_var` adds the mean and the variance as results.
    """

    inputs = BatchNorm.inputs
    auxiliary = BatchNorm.auxiliary
    eps: float = 1e-3
    momentum: float = 0.9
    fix_gamma: bool = True
    use_global_stats: bool = False
    output_mean_var: bool = False
    ndev: int = 1
    key: str = REQUIRED

    def output_names(self) -> tuple[str, ...]:
        return self._on_one_device().output_names()

    def parameter_shapes(self, data: ArrayType, *vectors: ArrayType | None) -> Mapping[str, Shape]:
        return self._on_one_device().parameter_shapes(data)

    def parameter_dtype(self, data: ArrayType) -> DType:
        return self._on_one_device().parameter_dtype(data)

    def infer(self, data: ArrayType, *vectors: ArrayType) -> list[ArrayType]:
        return self._on_one_device().infer(data, *vectors)

    def expand(self, *inputs: Operand) -> Any:
        if self.use_global_stats or not effects.is_training():
            return self._on_one_device().expand(*inputs)
        if job.joined is None and job.launched_size() > 1:
            raise ArgumentError(
                "SyncBatchNorm pools statistics over the ranks. Call distributed.init() first."
            )
        ranks = job.joined.size if job.joined else 1
        if self.ndev > ranks:
            raise ArgumentError(
                f"SyncBatchNorm cannot pool statistics over {self.ndev} devices with {ranks} rank(s). Start "
                "a rank for each with mpiexec, or pass num_devices=1 (ndev=1 to the operator)."
            )
        if ranks == 1:
            return self._on_one_device().expand(*inputs)
        return _BatchNormOverRanks(**self._on_one_device().attributes, key=self.key).expand(*inputs)

    def _on_one_device(self) -> BatchNorm:
        return _BatchNormGivingVariance(
            self.eps, self.momentum, self.fix_gamma, self.use_global_stats, self.output_mean_var
        )
