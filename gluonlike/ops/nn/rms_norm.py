"""Root-mean-square normalization."""

from collections.abc import Mapping
from typing import Any

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import ArrayType, Shape
from gluonlike.ops.math import unary
from gluonlike.ops.math.casting import accumulating, cast
from gluonlike.ops.math.magnitudes import mean_over, unit_for
from gluonlike.ops.math.reduction import Max, Mean
from gluonlike.ops.nn.normalization import check_vectors


class RMSNorm(Op, name="_rms_norm", in_mxnet=False):
    """`gamma * data / sqrt(mean(data ** 2) + eps)`, along the last axis."""

    inputs = ("data", "gamma")
    compiles_alone = True
    eps: float = 1e-6

    def parameter_shapes(self, data: ArrayType, gamma: ArrayType | None = None) -> Mapping[str, Shape]:
        return {"gamma": data.shape[-1:]}

    def infer(self, data: ArrayType, gamma: ArrayType) -> ArrayType:
        check_vectors(self, data, [gamma])
        return data

    def expand(self, data: Operand, gamma: Operand) -> Any:
        wide, last = cast(data, accumulating(data.type.dtype)), (data.ndim - 1,)
        unit = unit_for(wide, last)
        scaled = wide / unit
        factor = unary.rsqrt(mean_over(unary.square(scaled), last) + self.eps / unit / unit)
        return cast(scaled * factor, data.type.dtype) * gamma

    def for_export(self, data: Operand, gamma: Operand) -> Any:
        # The type is unknown, so the unit has to keep even float16's squares finite.
        unit = unary.stop_gradient(Max((-1,), keepdims=True)(abs(data))) + self.eps**0.5
        scaled = data / unit
        mean_square = Mean((-1,), keepdims=True)(unary.square(scaled))
        return scaled / unary.sqrt(mean_square + unary.square(self.eps**0.5 / unit)) * gamma
