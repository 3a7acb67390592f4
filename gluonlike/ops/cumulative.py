"""Running sums."""

from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import INT64, Array, ArrayType, DType
from gluonlike.ops.casting import accumulating, cast
from gluonlike.ops.checks import normalize_axis
from gluonlike.ops.primitives import view
from gluonlike.ops.reordering import Reverse


class RunningSum(Op, name="_running_sum", in_mxnet=False):
    """Each entry of an axis, plus all before it."""

    axis: int

    def infer(self, data: ArrayType) -> ArrayType:
        return data

    def forward(self, xp: Any, data: Array) -> Array:
        return data.cumsum(self.axis, accumulating(data.dtype))

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        mirror = Reverse((self.axis,))
        return mirror(self(mirror(grad)))


class CumulativeSum(Op, name="_np_cumsum", aliases=["cumsum"]):
    """The running sum along `axis`, or over the flattened array, after a conversion to `dtype`."""

    inputs = ("a",)
    axis: int | None = None
    dtype: DType | None = None

    def expand(self, a: Operand) -> Any:
        natural = INT64 if a.type.dtype.kind == "b" else a.type.dtype
        terms = cast(a, natural if self.dtype is None else self.dtype)
        if self.axis is None:
            return RunningSum(0)(view(terms, (a.size,)))
        return RunningSum(normalize_axis(self.axis, a.ndim))(terms)
