"""The `_v1` forms of convolution, pooling and batch normalization, which some old graphs use."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from gluonlike.core import effects
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import ArrayType, DType, Shape
from gluonlike.ops.math import unary
from gluonlike.ops.math.casting import cast
from gluonlike.ops.math.magnitudes import MeanAndVariance
from gluonlike.ops.nn.convolution import Convolution
from gluonlike.ops.nn.normalization import BatchNorm
from gluonlike.ops.nn.pooling import Pooling
from gluonlike.ops.primitives import Widen, view


class OldConvolution(Convolution, name="Convolution_v1"):
    """`Convolution`, under the name that it has in some old graphs."""


class OldPooling(Op, name="Pooling_v1"):
    """`Pooling` that pads with zeros even for "max", and always averages over the whole kernel."""

    kernel: Shape = ()
    pool_type: Literal["avg", "max", "sum"] = "max"
    global_pool: bool = False
    pooling_convention: Literal["full", "valid"] = "valid"
    stride: Shape = ()
    pad: Shape = ()

    def infer(self, data: ArrayType) -> ArrayType:
        return Pooling(**self.attributes).infer(data)

    def expand(self, data: Operand) -> Any:
        if self.global_pool:
            return Pooling(**self.attributes)(data)
        for axis, pad in enumerate(self.pad, 2):
            data = Widen(axis, pad, data.shape[axis] + 2 * pad)(data)
        kind: Literal["max", "sum"] = "max" if self.pool_type == "max" else "sum"
        pooled = Pooling(self.kernel, kind, pooling_convention=self.pooling_convention, stride=self.stride)(
            data
        )
        return pooled / math.prod(self.kernel) if self.pool_type == "avg" else pooled


class OldBatchNorm(Op, name="BatchNorm_v1"):
    """`BatchNorm` along axis 1. `output_mean_var` adds the mean and the variance itself."""

    inputs, auxiliary = BatchNorm.inputs, BatchNorm.auxiliary
    eps: float = 1e-3
    momentum: float = 0.9
    fix_gamma: bool = True
    use_global_stats: bool = False
    output_mean_var: bool = False

    def output_names(self) -> tuple[str, ...]:
        return BatchNorm(output_mean_var=self.output_mean_var).output_names()

    def parameter_shapes(self, data: ArrayType, *vectors: ArrayType | None) -> Mapping[str, Shape]:
        return self._current.parameter_shapes(data)

    def parameter_dtype(self, data: ArrayType) -> DType:
        return self._current.parameter_dtype(data)

    def infer(self, data: ArrayType, *vectors: ArrayType) -> list[ArrayType]:
        return BatchNorm(output_mean_var=self.output_mean_var).infer(data, *vectors)

    def expand(self, data: Operand, *vectors: Operand) -> Any:
        result = self._current(data, *vectors)
        if not self.output_mean_var:
            return result
        mean, variance = vectors[2:]
        if effects.is_training() and not self.use_global_stats:
            spread = MeanAndVariance.over(cast(data, mean.type.dtype), (0, *range(2, data.ndim)))
            mean, variance = spread.mean, spread.variance
        return [result, *(unary.stop_gradient(view(each, data.shape[1:2])) for each in (mean, variance))]

    @property
    def _current(self) -> BatchNorm:
        return BatchNorm(self.eps, self.momentum, self.fix_gamma, self.use_global_stats)
