"""Batch and layer normalization."""

from collections.abc import Mapping, Sequence
from typing import Any

from gluonlike.core import effects
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import ArrayType, DType, Shape
from gluonlike.errors import DTypeError
from gluonlike.ops import unary
from gluonlike.ops.casting import accumulating, cast
from gluonlike.ops.checks import normalize_axis, require_float, require_shape
from gluonlike.ops.magnitudes import Spread
from gluonlike.ops.normalization_primitives import Moments, Normalize
from gluonlike.ops.primitives import resized, view
from gluonlike.ops.reordering import move_axis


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
        return Moments()(data)


class LayerNorm(Op, name="LayerNorm"):
    """`gamma * (data - mean) / sqrt(variance + eps) + beta`, with the statistics of each line along `axis`.

    `output_mean_var` adds the mean and `sqrt(variance + eps)` as results, without gradients.
    """

    inputs = ("data", "gamma", "beta")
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
        spread = Spread.over(cast(data, accumulating(dtype)), (axis,))
        factor = spread.standardizer(self.eps)
        standardized = cast(spread.deviations * factor, dtype)
        result = standardized * _along(gamma, data, axis) + _along(beta, data, axis)
        if self.output_mean_var:
            statistics = spread.mean, spread.unit / factor
            return [result, *(unary.stop_gradient(cast(statistic, dtype)) for statistic in statistics)]
        return result
