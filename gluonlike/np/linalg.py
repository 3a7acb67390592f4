"""Linear algebra on the last two axes, in float32 or float64. Other types are computed in float32."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy

from gluonlike.core.operand import operator_named
from gluonlike.core.types import FLOAT32, FLOAT64, INT32, DType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.np import ufuncs
from gluonlike.np.creation import eye, zeros
from gluonlike.np.elementwise import choose_by, isnan
from gluonlike.np.joining import concatenate
from gluonlike.np.operands import (
    ArrayLike,
    Axes,
    apply,
    as_array,
    as_floats,
    as_shape,
    axes_of,
    cast,
    chosen,
    dtype_of,
    promoted,
)
from gluonlike.np.products import einsum
from gluonlike.np.selection import tril, triu
from gluonlike.np.shapes import broadcast_shapes, broadcast_to, expand_dims, moveaxis, reshape, squeeze
from gluonlike.ops.linalg.solving import Solve
from gluonlike.ops.math.reduction import Norm
from gluonlike.ops.numpy.decompositions import SVD, Eigen

if TYPE_CHECKING:
    from gluonlike.np.arrays import ndarray

__all__ = [
    "cholesky",
    "cond",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "matrix_power",
    "matrix_rank",
    "multi_dot",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "tensorinv",
    "tensorsolve",
]


def _solvable(dtype: DType) -> DType:
    return FLOAT64 if dtype == FLOAT64 else FLOAT32


def _matrices(a: ArrayLike) -> ndarray:
    if (a := as_array(a)).ndim < 2:
        raise ShapeError(f"Expected a matrix or a batch of matrices, but got shape {a.shape}.")
    return cast(a, _solvable(dtype_of(a)))


def _symmetric(a: ArrayLike, half: str) -> ndarray:
    """The matrices that have this triangle of `a` on both sides, so that it alone gets the gradient."""
    lower = tril(_matrices(a) if chosen("UPLO", half.upper(), "LU") == "L" else _matrices(a).mT)
    return lower + triu(lower.mT, 1)


def _per_matrix(values: ndarray, a: ndarray) -> ndarray:
    return values if a.ndim > 2 else reshape(values, ())


def det(a: ArrayLike) -> ndarray:
    """The determinant."""
    return _per_matrix(apply(operator_named("_linalg_det"), a := _matrices(a)), a)


def slogdet(a: ArrayLike) -> tuple[ndarray, ndarray]:
    """The sign of the determinant, and the logarithm of its magnitude."""
    sign, logarithm = apply(operator_named("_linalg_slogdet"), a := _matrices(a))
    return _per_matrix(sign, a), _per_matrix(logarithm, a)


def inv(a: ArrayLike) -> ndarray:
    """The inverse. A singular matrix is an error."""
    return apply(operator_named("_linalg_inverse"), _matrices(a))


def solve(a: ArrayLike, b: ArrayLike) -> ndarray:
    """The `x` for which `a @ x == b`. As in MXNet, a `b` of one axis less than `a` holds vectors."""
    a, b = promoted(_matrices(a), b, to=_solvable)
    if b.ndim == 1 or (b.ndim == a.ndim - 1 and b.shape == a.shape[:-1]):
        return solve(a, expand_dims(b, (*range(a.ndim - 1 - b.ndim), -1)))[..., 0]
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return apply(Solve(), *(broadcast_to(each, batch + each.shape[-2:]) for each in (a, b)))


def cholesky(a: ArrayLike) -> ndarray:
    """The lower triangular `L` with `L @ L.T == a`, from the lower triangle. The gradient is symmetric."""
    return apply(operator_named("_linalg_potrf"), _matrices(a))


def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    """`Q` with orthonormal columns and the upper triangular `R`. "complete" squares `Q`; "r" omits it."""
    *batch, rows, columns = (a := _matrices(a)).shape
    basis, lower = apply(operator_named("_linalg_gelqf"), a[..., :rows].mT)
    basis, upper = (
        basis.mT,
        concatenate([lower.mT, basis @ a[..., rows:]], -1) if columns > rows else lower.mT,
    )
    if chosen("mode", mode, ("reduced", "complete", "r")) == "complete" and rows > columns:
        below = zeros((*batch, rows - columns, columns), a.dtype, ctx=a.ctx)
        basis, upper = _completed(basis), concatenate([upper, below], -2)
    return upper if mode == "r" else (basis, upper)


def _completed(basis: ndarray) -> ndarray:
    """Orthonormal columns, and further ones that make them square."""
    *batch, rows, columns = basis.shape
    square = concatenate(
        [basis.detach(), zeros((*batch, rows, rows - columns), basis.dtype, ctx=basis.ctx)], -1
    )
    further = qr(square)[0][..., columns:]
    # This changes no value, but gives the gradient of staying orthogonal.
    return concatenate([basis, further - basis @ (basis.mT @ further)], -1)


def svd(a: ArrayLike, full_matrices: bool = False, compute_uv: bool = True) -> Any:
    """`U`, the descending singular values `S`, and `V`, with `U * S @ V == a`.

    As in MXNet, and unlike NumPy, `U` and `V` are not made square by default.
    """
    left, values, right = apply(SVD(), _matrices(a))
    if not compute_uv:
        return values
    return (_completed(left), values, _completed(right.mT).mT) if full_matrices else (left, values, right)


def eigh(a: ArrayLike, UPLO: str = "L") -> tuple[ndarray, ndarray]:
    """The ascending eigenvalues of a symmetric matrix, from one triangle, and the vectors as columns."""
    vectors, values = apply(operator_named("_linalg_syevd"), _symmetric(a, UPLO))
    return values, vectors.mT


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> ndarray:
    """The eigenvalues that `eigh` gives."""
    return eigh(a, UPLO)[0]


def eig(a: ArrayLike) -> tuple[ndarray, ndarray]:
    """The eigenvalues, which must be real, and the eigenvectors as columns."""
    values, vectors = apply(Eigen(), _matrices(a))
    return values, vectors


def eigvals(a: ArrayLike) -> ndarray:
    """The eigenvalues that `eig` gives."""
    return eig(a)[0]


def _rounding(a: ndarray) -> float:
    """The share of the largest singular value below which another may be rounding alone."""
    return max(a.shape[-2:]) * float(numpy.finfo(a.dtype).eps)


def _is_significant(values: ndarray, share: ArrayLike) -> ndarray:
    return values > values[..., :1] * cast(as_array(share, values.ctx), values.dtype)[..., None]


def pinv(a: ArrayLike, rcond: ArrayLike = None, hermitian: bool = False) -> ndarray:
    """The pseudo-inverse. Singular values up to `rcond` times the largest, or to rounding, count as 0."""
    left, values, right = svd(a := _symmetric(a, "L") if hermitian else _matrices(a))
    is_kept = _is_significant(values, _rounding(a) if rcond is None else rcond)
    return right.mT * (is_kept / choose_by(is_kept, values, 1))[..., None, :] @ left.mT


def matrix_rank(A: ArrayLike, tol: ArrayLike = None, hermitian: bool = False) -> ndarray:
    """How many singular values exceed `tol`, which is by default their rounding error."""
    if (a := as_array(A)).ndim < 2:
        return a.any().sum()
    values = svd(a := _symmetric(a, "L") if hermitian else _matrices(a), compute_uv=False)
    is_counted = (
        _is_significant(values, _rounding(a)) if tol is None else values > as_array(tol, a.ctx)[..., None]
    )
    return is_counted.sum(-1)


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """The `x` with the least `|a @ x - b|`, the squared residuals, the rank and the singular values.

    There are residuals only if `a` has full rank, and more rows than columns.
    """
    a, b = promoted(_matrices(a), b, to=_solvable)
    share = _rounding(a) if rcond is None else float(numpy.finfo(a.dtype).eps) if rcond < 0 else rcond
    solution, values = pinv(a, share) @ b, svd(a, compute_uv=False)
    rank = _is_significant(values, share).sum(dtype=INT32)
    residuals = reshape(ufuncs.square(a @ solution - b).sum(0), -1)
    has_residuals = (rank == a.shape[1]) & (a.shape[0] > a.shape[1])
    return solution, residuals[broadcast_to(has_residuals, residuals.shape)], rank, values


def matrix_power(a: ArrayLike, n: int) -> ndarray:
    """`a` multiplied by itself `n` times, or for a negative `n` its inverse."""
    if (a := as_array(a)).ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise ShapeError(f"matrix_power expects square matrices, but got shape {a.shape}.")
    if (n := as_shape(n, "n")[0]) < 0:
        return matrix_power(inv(a), -n)
    if n < 2:
        return a.copy() if n else broadcast_to(eye(a.shape[-1], dtype=a.dtype, ctx=a.ctx), a.shape)
    half = matrix_power(a, n // 2)
    return half @ half @ a if n % 2 else half @ half


def multi_dot(arrays: Sequence[ArrayLike]) -> ndarray:
    """The product of a chain of matrices, in a cheap order. The first and the last may be vectors."""
    if len(factors := promoted(*arrays)) < 2:
        raise ArgumentError("multi_dot expects at least two arrays.")
    labels = [[number, number + 1] for number in range(len(factors))]
    labels[0], labels[-1] = labels[0][-factors[0].ndim :], labels[-1][: factors[-1].ndim]
    return einsum(*(each for pair in zip(factors, labels, strict=True) for each in pair))


def tensorinv(a: ArrayLike, ind: int = 2) -> ndarray:
    """The inverse for `tensordot` over the first `ind` axes."""
    if ind < 1:
        raise ArgumentError(f"tensorinv expects ind to be at least 1, but got {ind}.")
    first, last = (a := as_array(a)).shape[:ind], a.shape[ind:]
    return reshape(inv(reshape(a, (math.prod(first), math.prod(last)))), last + first)


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> ndarray:
    """The `x` for which `tensordot(a, x, x.ndim) == b`, once the `axes` of `a` are moved to the end."""
    a, b = promoted(a, b)
    a = moveaxis(a, axes or (), range(-len(axes or ()), 0))
    unknown = a.shape[b.ndim :]
    return reshape(solve(reshape(a, (b.size, math.prod(unknown))), reshape(b, -1)), unknown)


def norm(x: ArrayLike, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> ndarray:
    """The norm of vectors along one axis, or of matrices on two. By default it is the Euclidean length.

    `ord` is any number for vectors, and "fro", "nuc", 1, 2, infinity or their negatives for matrices.
    """
    axes = axes_of(x := as_floats(x), axis)
    if ord is None or (ord, len(axes)) in ((2, 1), ("fro", 2)):
        norms = apply(Norm(2, axes, keepdims=True), x) if axes else abs(x)
    elif len(axes) == 1 and not isinstance(ord, str):
        norms = _vector_norms(abs(x), ord, axes[0])
    elif len(axes) == 2:
        norms = expand_dims(_matrix_norms(moveaxis(x, axes, (-2, -1)), ord), axes)
    else:
        raise ArgumentError(f"There is no norm of order {ord!r} over {len(axes)} axes.")
    return norms if keepdims else squeeze(norms, axes)


def _vector_norms(magnitudes: ndarray, order: float, axis: int) -> ndarray:
    if math.isinf(order):
        return (magnitudes.max if order > 0 else magnitudes.min)(axis, keepdims=True)
    if order == 0:
        return (magnitudes != 0).sum(axis, magnitudes.dtype, keepdims=True)
    return (magnitudes**order).sum(axis, keepdims=True) ** (1 / order)


def _matrix_norms(a: ndarray, order: Any) -> ndarray:
    if chosen("ord", order, ("nuc", 1, -1, 2, -2, math.inf, -math.inf)) in ("nuc", 2, -2):
        values = cast(svd(a, compute_uv=False), a.dtype)
    else:
        values = abs(a).sum(-2 if abs(order) == 1 else -1)
    return values.sum(-1) if order == "nuc" else values.max(-1) if order > 0 else values.min(-1)


def cond(x: ArrayLike, p: Any = None) -> ndarray:
    """The condition number in the norm `p`, by default 2. That of a singular matrix is infinite."""
    left, values, right = svd(x := _matrices(x))
    if p in (None, 2, -2):
        ratio = (values[..., 0] / values[..., -1]) ** (-1 if p == -2 else 1)
    else:
        ratio = norm(x, p, (-2, -1)) * norm(right.mT / values[..., None, :] @ left.mT, p, (-2, -1))
    return choose_by(isnan(ratio) & ~isnan(x).any((-2, -1)), math.inf, ratio)
