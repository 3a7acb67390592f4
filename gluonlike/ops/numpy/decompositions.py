"""The singular value decomposition, and the eigenvalues of matrices that need not be symmetric."""

from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.ranges import DeferredCheck
from gluonlike.core.types import Array, ArrayType
from gluonlike.errors import ArgumentError
from gluonlike.ops.linalg.factorizations import or_zeros
from gluonlike.ops.linalg.matrices import (
    finite_only,
    identity_like,
    product,
    require_matrices,
    require_solvable,
    require_square,
    transposed,
)
from gluonlike.ops.linalg.solving import Inverse
from gluonlike.ops.math.selection import Keep
from gluonlike.ops.primitives import SumOver, view

_COMPLEX = DeferredCheck(
    ArgumentError, "The matrix has complex eigenvalues, which arrays cannot hold. Use NumPy on x.asnumpy()."
)


def _as_row_and_column(values: Operand) -> tuple[Any, Any]:
    return view(values, (*values.shape[:-1], 1, values.shape[-1])), view(values, (*values.shape, 1))


def _ratio(dividend: Operand, divisor: Operand) -> Any:
    """Zero where the divisor is: vectors of equal values can turn freely, which gets no gradient."""
    return Keep()(divisor, dividend / Keep(1.0)(divisor, divisor))


class SVD(Op, name="_svd", in_mxnet=False):
    """`U`, descending `S` and `V` with `U * S @ V == A`. `S` is as long as the shorter side."""

    inputs = ("A",)
    saves = ("out",)

    def output_names(self) -> tuple[str, ...]:
        return "U", "S", "V"

    def infer(self, a: ArrayType) -> list[ArrayType]:
        require_matrices(a)
        require_solvable(a)
        *batch, rows, columns = a.shape
        rank = min(rows, columns)
        return [a.with_shape(*batch, *last) for last in ((rows, rank), (rank,), (rank, columns))]

    def forward(self, xp: Any, a: Array) -> Any:
        matrices, validity = finite_only(xp, a)
        left, values, right = xp.linalg.svd(matrices, full_matrices=False)
        return [left * validity, values * validity[..., 0], right * validity]

    def backward(self, grads: list[Any], outs: list[Operand], a: Operand) -> Gradients:
        (left, values, right), (of_left, of_values, of_right) = outs, or_zeros(grads, outs)
        row, column = _as_row_and_column(values)
        if grads[0] is None and grads[2] is None:
            return product(left * view(of_values, row.shape), right)
        turn_left, turn_right = product(left, of_left, True), product(right, of_right, False, True)
        turning = (turn_left - transposed(turn_left)) * row + column * (turn_right - transposed(turn_right))
        inner = _ratio(turning, row * row - column * column)
        inner = inner + view(of_values, row.shape) * identity_like(inner)
        # The longer side's vectors can also leave the space that they span.
        leaving_left = _ratio(of_left - product(left, turn_left), row)
        leaving_right = _ratio(of_right - product(turn_right, right, True), column)
        return product(product(left, inner) + leaving_left, right) + product(left, leaving_right)


class Eigen(Op, name="_eigen", in_mxnet=False):
    """The eigenvalues of `A`, which must be real, and its eigenvectors as columns of length 1."""

    inputs = ("A",)
    saves = ("out",)

    def output_names(self) -> tuple[str, ...]:
        return "values", "vectors"

    def infer(self, a: ArrayType) -> list[ArrayType]:
        require_square(a)
        require_solvable(a)
        return [a.with_shape(*a.shape[:-1]), a]

    def forward(self, xp: Any, a: Array) -> Any:
        matrices, validity = finite_only(xp, a)
        values, vectors = xp.linalg.eig(matrices)
        _COMPLEX.unless((values.imag == 0).all())
        return [values.real * validity[..., 0], vectors.real * validity]

    def backward(self, grads: list[Any], outs: list[Operand], a: Operand) -> Gradients:
        (values, vectors), (of_values, of_vectors) = outs, or_zeros(grads, outs)
        row, column = _as_row_and_column(values)
        along = SumOver((a.ndim - 2,))(vectors * of_vectors)  # A vector of length 1 cannot move along itself.
        inner = _ratio(product(vectors, of_vectors - vectors * along, True), row - column)
        inner = inner + view(of_values, row.shape) * identity_like(vectors)
        return product(product(Inverse()(vectors), inner, True), vectors, False, True)
