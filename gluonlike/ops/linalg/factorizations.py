"""The Cholesky, LQ and symmetric eigenvalue decompositions, under the names of their LAPACK routines.

An operator that expects a symmetric matrix reads its lower triangle, and gives it a symmetric gradient.
"""

from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.ranges import DeferredCheck
from gluonlike.core.types import Array, ArrayType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.linalg.matrices import (
    Triangle,
    finite_only,
    identity_like,
    nan_on_failure,
    product,
    require_matrices,
    require_solvable,
    require_square,
    symmetric_part,
    transposed,
)
from gluonlike.ops.linalg.solving import Trsm
from gluonlike.ops.math.selection import Keep
from gluonlike.ops.primitives import filled, view

_INDEFINITE = DeferredCheck(
    ArgumentError,
    "linalg.potrf got a matrix that is not positive definite. If rounding is the cause, add a little to "
    "its diagonal or use float64.",
)


def _mirrored(data: Operand) -> Any:
    """The symmetric matrix that has the lower triangle of `data`."""
    lower = Triangle()(data)
    return lower + transposed(lower) - data * identity_like(data)


def or_zeros(grads: list[Any], outs: list[Operand]) -> list[Any]:
    return [filled(out, 0) if grad is None else grad for grad, out in zip(grads, outs, strict=True)]


class Cholesky(Op, name="_linalg_potrf", aliases=["linalg_potrf"]):
    """Cholesky factor of a symmetric positive definite `A`: the lower triangular `L` with `L @ L.T == A`."""

    inputs = ("A",)
    saves = ("out",)

    def infer(self, a: ArrayType) -> ArrayType:
        require_square(a)
        require_solvable(a)
        return a

    def forward(self, xp: Any, a: Array) -> Array:
        factor = nan_on_failure(xp.linalg.cholesky, a)
        _INDEFINITE.unless((xp.diagonal(factor, 0, -2, -1) > 0).all())
        return factor

    def backward(self, grad: Operand, out: Operand, a: Operand) -> Gradients:
        inner = _mirrored(product(out, grad, transpose_a=True))
        return Trsm(rightside=True, alpha=0.5)(out, Trsm(transpose=True)(out, inner))


class LQ(Op, name="_linalg_gelqf", aliases=["linalg_gelqf"]):
    """LQ factorization: `Q` with orthonormal rows and the lower triangular `L`, for which `L @ Q == A`.

    `A` has no more rows than columns.
    """

    inputs = ("A",)
    saves = ("out",)

    def output_names(self) -> tuple[str, ...]:
        return "output0", "output1"

    def infer(self, a: ArrayType) -> list[ArrayType]:
        require_matrices(a)
        require_solvable(a)
        if a.shape[-2] > a.shape[-1]:
            raise ShapeError(f"expects no more rows than columns, but got shape {a.shape}.")
        return [a, a.with_shape(*a.shape[:-1], a.shape[-2])]

    def forward(self, xp: Any, a: Array) -> Any:
        return [factor.swapaxes(-1, -2) for factor in xp.linalg.qr(a.swapaxes(-1, -2))]

    def backward(self, grads: list[Any], outs: list[Operand], a: Operand) -> Gradients:
        (basis, lower), (of_basis, of_lower) = outs, or_zeros(grads, outs)
        inner = product(lower, of_lower, transpose_a=True) - product(of_basis, basis, transpose_b=True)
        return Trsm(transpose=True)(lower, of_basis + product(_mirrored(inner), basis))


class SymmetricEigen(Op, name="_linalg_syevd"):
    """Eigendecomposition of a symmetric `A`: eigenvectors as the rows of `U`, and ascending eigenvalues `L`.

    So `A == U.T @ diag(L) @ U`. In each eigenvector, the entry of largest magnitude is positive.
    """

    inputs = ("A",)
    saves = ("out",)

    def output_names(self) -> tuple[str, ...]:
        return "output0", "output1"

    def infer(self, a: ArrayType) -> list[ArrayType]:
        require_square(a)
        require_solvable(a)
        return [a, a.with_shape(*a.shape[:-1])]

    def forward(self, xp: Any, a: Array) -> Any:
        if not a.size:
            return [a, xp.zeros(a.shape[:-1])]
        matrices, validity = finite_only(xp, xp.tril(a))
        values, columns = xp.linalg.eigh(matrices)
        vectors = columns.swapaxes(-1, -2)
        largest = xp.take_along_axis(vectors, abs(vectors).argmax(-1)[..., None], -1)
        return [vectors * xp.sign(largest) * validity, values * validity[..., 0]]

    def backward(self, grads: list[Any], outs: list[Operand], a: Operand) -> Gradients:
        (vectors, values), (of_vectors, of_values) = outs, or_zeros(grads, outs)
        as_row, as_column = (*values.shape[:-1], 1, a.shape[-1]), (*values.shape, 1)
        gaps = view(values, as_row) - view(values, as_column)
        # Eigenvectors of equal eigenvalues can turn freely among themselves, which gets no gradient.
        turning = Keep()(gaps, product(vectors, of_vectors, transpose_b=True) / Keep(1.0)(gaps, gaps))
        inner = symmetric_part(turning) + view(of_values, as_row) * identity_like(vectors)
        return product(vectors, product(inner, vectors), transpose_a=True)
