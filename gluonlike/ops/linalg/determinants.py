"""Determinants."""

from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType
from gluonlike.ops.linalg.matrices import (
    finite_only,
    identity_like,
    one_per_matrix,
    product,
    require_solvable,
    require_square,
    transposed,
)
from gluonlike.ops.linalg.solving import Inverse
from gluonlike.ops.math.selection import Keep, Select
from gluonlike.ops.primitives import SumOver, view


def _beside_matrices(values: Operand, matrices: Operand) -> Any:
    return view(values, (*matrices.shape[:-2], 1, 1))


class Determinant(Op, name="_linalg_det", aliases=["linalg_det"]):
    """The determinant of each square matrix."""

    inputs = ("A",)
    saves = ("A",)

    def infer(self, a: ArrayType) -> ArrayType:
        require_square(a)
        require_solvable(a)
        return one_per_matrix(a)

    def forward(self, xp: Any, a: Array) -> Array:
        return xp.linalg.det(a)

    def backward(self, grad: Operand, out: Operand, a: Operand) -> Gradients:
        return _beside_matrices(grad, a) * Cofactors()(a)


class Cofactors(Op, name="_cofactors", in_mxnet=False):
    """The gradient of the determinant. Unlike `det(a) * inverse(a).T`, it exists for singular matrices."""

    saves = ("data", "out")

    def infer(self, data: ArrayType) -> ArrayType:
        return data

    def forward(self, xp: Any, data: Array) -> Array:
        matrices, validity = finite_only(xp, data)
        left, values, right = xp.linalg.svd(matrices)
        others = xp.where(xp.eye(data.shape[-1], dtype=bool), 1, values[..., None, :]).prod(-1)
        sign = xp.linalg.det(left) * xp.linalg.det(right)
        return (left * others[..., None, :]) @ right * sign[..., None, None] * validity

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        overlap = SumOver((data.ndim - 2, data.ndim - 1))(grad * out)
        change = overlap * out - product(product(out, grad, transpose_b=True), out)
        return change / _beside_matrices(Determinant()(data), data)


class SignAndLogDeterminant(Op, name="_linalg_slogdet", aliases=["linalg_slogdet"]):
    """The sign of each determinant, and the logarithm of its magnitude, which cannot overflow.

    A singular matrix gives 0 and minus infinity, and gets a gradient of zero.
    """

    inputs = ("A",)
    saves = ("A", "out")

    def output_names(self) -> tuple[str, ...]:
        return "output0", "output1"

    def infer(self, a: ArrayType) -> list[ArrayType]:
        return [Determinant().infer(a)] * 2

    def forward(self, xp: Any, a: Array) -> Any:
        return list(xp.linalg.slogdet(a))

    def backward(self, grads: list[Any], outs: list[Operand], a: Operand) -> Gradients:
        if grads[1] is None:
            return None
        sign = _beside_matrices(outs[0], a)
        inverse = Inverse()(Select()(sign, a, identity_like(a)))
        return Keep()(sign, _beside_matrices(grads[1], a) * transposed(inverse))
