"""Checks and small steps that the operators of linear algebra share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gluonlike.core import dispatch
from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import FLOAT32, FLOAT64, Array, ArrayType
from gluonlike.errors import DTypeError, ShapeError
from gluonlike.ops.math.matrix import MatMul
from gluonlike.ops.tensor.creation import Eye
from gluonlike.ops.tensor.shape import move_axis


class Triangle(Op, name="_triangle", in_mxnet=False):
    """The diagonal and what is below it, or above it, with zeros elsewhere."""

    lower: bool = True

    def infer(self, data: ArrayType) -> ArrayType:
        return data

    def forward(self, xp: Any, data: Array) -> Array:
        return xp.tril(data) if self.lower else xp.triu(data)

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return self(grad)


def require_matrices(data: ArrayType) -> None:
    if data.ndim < 2:
        raise ShapeError(f"expects a matrix or a batch of matrices, but got shape {data.shape}.")


def require_square(data: ArrayType) -> None:
    if data.ndim < 2 or data.shape[-1] != data.shape[-2]:
        raise ShapeError(f"expects a square matrix or a batch of them, but got shape {data.shape}.")


def require_solvable(data: ArrayType) -> None:
    """LAPACK and cuSOLVER have two real types."""
    if data.dtype not in (FLOAT32, FLOAT64):
        raise DTypeError(f"expects float32 or float64, but got {data.dtype}. Convert it with astype().")


def one_per_matrix(data: ArrayType) -> ArrayType:
    return data.with_shape(*data.shape[:-2] or (1,))


def transposed(data: Operand) -> Any:
    return move_axis(data, data.ndim - 1, data.ndim - 2)


def symmetric_part(data: Operand) -> Any:
    return (data + transposed(data)) * 0.5


def identity_like(data: Operand) -> Any:
    """One identity matrix, which broadcasts against the square matrices of `data`."""
    return dispatch.create_like(Eye(data.shape[-1], dtype=data.type.dtype), data)


def product(a: Operand, b: Operand, transpose_a: bool = False, transpose_b: bool = False) -> Any:
    return MatMul(transpose_a, transpose_b)(a, b)


def nan_on_failure(routine: Callable[[Array], Array], matrices: Array) -> Array:
    """NumPy raises where CuPy, so as not to wait, returns what it has. Callers check the result of both."""
    try:
        return routine(matrices)
    except np.linalg.LinAlgError:
        return matrices * np.nan


def finite_only(xp: Any, matrices: Array) -> tuple[Array, Array]:
    """For routines that NaN or infinity keeps from converging: zeros in place of each matrix that has
    one, and a factor of shape (..., 1, 1) that makes its results NaN and leaves the others alone.
    """
    is_finite = xp.isfinite(matrices).all((-2, -1))[..., None, None]
    return xp.where(is_finite, matrices, 0), xp.where(is_finite, 1.0, np.nan)
