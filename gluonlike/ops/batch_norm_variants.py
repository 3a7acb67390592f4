"""MXNet's contributed forms of batch normalization."""

from collections.abc import Mapping
from typing import Any

from gluonlike.core import effects
from gluonlike.core.dispatch import as_list
from gluonlike.core.errors import ArgumentError
from gluonlike.core.op import REQUIRED, Op
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.types import ArrayType, DType, Shape
from gluonlike.ops.normalization import BatchNorm


class BatchNormWithReLU(BatchNorm, name="_contrib_BatchNormWithReLU"):
    """`relu(BatchNorm(data))`."""

    def expand(
        self, data: Operand, gamma: Operand, beta: Operand, moving_mean: Operand, moving_var: Operand
    ) -> Any:
        normalized, *statistics = as_list(super().expand(data, gamma, beta, moving_mean, moving_var))
        result = operator_named("relu")(normalized)
        return [result, *statistics] if statistics else result


class SyncBatchNorm(Op, name="_contrib_SyncBatchNorm"):
    """`BatchNorm` along axis 1, for a batch that is shared out among `ndev` devices.

    Statistics are not pooled between devices, so training on the batch's needs `ndev=1`.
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
        if self.ndev > 1 and effects.is_training() and not self.use_global_stats:
            raise ArgumentError(
                f"SyncBatchNorm cannot pool statistics over {self.ndev} devices. Pass num_devices=1 "
                "(ndev=1 to the operator) to normalize each device's share by itself."
            )
        return self._on_one_device().expand(*inputs)

    def _on_one_device(self) -> BatchNorm:
        return BatchNorm(self.eps, self.momentum, self.fix_gamma, self.use_global_stats, self.output_mean_var)
