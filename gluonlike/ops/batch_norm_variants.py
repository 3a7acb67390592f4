"""MXNet's contributed forms of batch normalization."""

import math
from collections.abc import Mapping
from typing import Any

from gluonlike.core import effects, job
from gluonlike.core.dispatch import as_list
from gluonlike.core.op import REQUIRED, Op
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.types import FLOAT64, ArrayType, DType, Shape
from gluonlike.errors import ArgumentError
from gluonlike.ops.casting import cast
from gluonlike.ops.normalization import BatchNorm
from gluonlike.ops.primitives import Join, divide_axis, filled
from gluonlike.ops.ranks import SumOverRanks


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
