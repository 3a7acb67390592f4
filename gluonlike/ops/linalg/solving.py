"""Triangular systems and inverses."""

import importlib
import math
from typing import Any

import numpy as np

from gluonlike.core.op import Gradients, Op, numpy_operator
from gluonlike.core.operand import Operand
from gluonlike.core.ranges import DeferredCheck
from gluonlike.core.types import Array, ArrayType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.linalg.matrices import (
    Triangle,
    identity_like,
    nan_on_failure,
    product,
    require_solvable,
    require_square,
    transposed,
)
from gluonlike.ops.linalg.products import WithTriangle, scaled
from gluonlike.ops.primitives import Broadcast

_SMALL = 32
"""Up to this size, a call of BLAS for each matrix of a batch takes longer than its arithmetic."""
_SINGULAR = DeferredCheck(ArgumentError, "linalg.inverse got a singular matrix, which has no inverse.")
_UNSOLVABLE = DeferredCheck(ArgumentError, "linalg.solve got a singular matrix. Use linalg.lstsq.")


class SolveTriangle(Op, name="_solve_triangle", in_mxnet=False):
    """The `x` for which `t @ x == b`, where `t` is the lower or upper triangle of `a`."""

    inputs = ("a", "b")
    saves = ("a", "out")
    lower: bool

    def infer(self, a: ArrayType, b: ArrayType) -> ArrayType:
        return b

    def forward(self, xp: Any, a: Array, b: Array) -> Array:
        if not b.size:
            return b
        if xp is not np:
            return importlib.import_module("cupyx.scipy.linalg").solve_triangular(a, b, lower=self.lower)
        if math.prod(a.shape[:-2]) > (size := a.shape[-1]) and size <= _SMALL:
            return self._substitute(a, b)
        # SciPy's `solve_triangular` refuses a zero on the diagonal, where MXNet and CuPy give infinity.
        solve = importlib.import_module("scipy.linalg").get_blas_funcs("trsm", (a, b))
        solutions = np.empty_like(b)
        for index in np.ndindex(a.shape[:-2]):
            solutions[index] = solve(1, a[index], b[index], lower=self.lower)
        return solutions

    def _substitute(self, a: Array, b: Array) -> Array:
        """Forward or back substitution, in all matrices at once."""
        solutions = np.empty_like(b)
        for row in range(a.shape[-1])[:: 1 if self.lower else -1]:
            known = slice(row) if self.lower else slice(row + 1, None)
            total = np.einsum("...k,...kj->...j", a[..., row, known], solutions[..., known, :])
            solutions[..., row, :] = (b[..., row, :] - total) / a[..., row, row, None]
        return solutions

    def backward(self, grad: Operand, out: Operand, a: Operand, b: Operand) -> Gradients:
        of_b = SolveTriangle(not self.lower)(transposed(a), grad)
        return lambda: -Triangle(self.lower)(product(of_b, out, transpose_b=True)), of_b


class Trsm(WithTriangle, name="_linalg_trsm", aliases=["linalg_trsm"]):
    """Triangular solve: `X` such that `T @ X == alpha * B`, or `X @ T == alpha * B` with `rightside`.

    `T` is the lower or upper triangle of `A`, transposed if asked.
    """

    def expand(self, a: Operand, b: Operand) -> Any:
        self.check(a, b)
        require_solvable(a.type)
        flips = self.transpose != self.rightside  # A system from the right is the transpose of one.
        solve, triangle = SolveTriangle(self.lower != flips), transposed(a) if flips else a
        solution = transposed(solve(triangle, transposed(b))) if self.rightside else solve(triangle, b)
        return scaled(solution, self.alpha)


class Potri(Op, name="_linalg_potri", aliases=["linalg_potri"]):
    """The inverse of `L @ L.T`, where `L` is the lower triangle of `A`, such as a result of `potrf`."""

    inputs = ("A",)

    def expand(self, a: Operand) -> Any:
        require_square(a.type)
        require_solvable(a.type)
        inverse = SolveTriangle(lower=True)(a, Broadcast(a.shape)(identity_like(a)))
        return product(inverse, inverse, transpose_a=True)


class Inverse(Op, name="_linalg_inverse", aliases=["linalg_inverse"]):
    """The inverse of each square matrix. A singular one is an error."""

    inputs = ("A",)
    saves = ("out",)

    def infer(self, a: ArrayType) -> ArrayType:
        require_square(a)
        require_solvable(a)
        return a

    def forward(self, xp: Any, a: Array) -> Array:
        inverse = nan_on_failure(xp.linalg.inv, a)
        _SINGULAR.unless(xp.isfinite(inverse).all() | ~xp.isfinite(a).all())
        return inverse

    def backward(self, grad: Operand, out: Operand, a: Operand) -> Gradients:
        return -product(product(out, grad, transpose_a=True), out, transpose_b=True)


class Solve(Op, name="_solve", in_mxnet=False):
    """The matrices `x` for which `a @ x == b`. A singular `a` is an error."""

    inputs = ("a", "b")
    saves = ("a", "out")

    def infer(self, a: ArrayType, b: ArrayType) -> ArrayType:
        require_square(a)
        require_solvable(a)
        if a.shape[:-1] != b.shape[:-1]:
            raise ShapeError(f"cannot solve a system of shape {a.shape} for shape {b.shape}.")
        return b

    def forward(self, xp: Any, a: Array, b: Array) -> Array:
        try:
            solutions = xp.linalg.solve(a, b)
        except np.linalg.LinAlgError:
            solutions = b * np.nan
        _UNSOLVABLE.unless(xp.isfinite(solutions).all() | ~(xp.isfinite(a).all() & xp.isfinite(b).all()))
        return solutions

    def backward(self, grad: Operand, out: Operand, a: Operand, b: Operand) -> Gradients:
        of_b = self(transposed(a), grad)
        return lambda: -product(of_b, out, transpose_b=True), of_b

    def for_export(self, a: Operand, b: Operand) -> Any:
        return numpy_operator("_npi_solve")(a, b)
