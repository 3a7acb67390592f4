"""Matrix multiplication (GEMM, SYRK, TRMM), under the names of the BLAS routines."""

from typing import Any

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import normalize_axis, require_float, require_shape, same_dtype
from gluonlike.ops.linalg.matrices import Triangle, product, require_matrices, require_square
from gluonlike.ops.primitives import view
from gluonlike.ops.tensor.shape import move_axis


def scaled(data: Operand, factor: float) -> Any:
    return data if factor == 1 else data * factor


class Gemm2(Op, name="_linalg_gemm2", aliases=["linalg_gemm2"]):
    """`alpha * A @ B`, after transposing either if asked. The rows of each matrix lie along `axis`."""

    inputs = ("A", "B")
    transpose_a: bool = False
    transpose_b: bool = False
    alpha: float = 1.0
    axis: int = -2

    def expand(self, a: Operand, b: Operand) -> Any:
        require_matrices(a.type)
        require_float(a.type)
        same_dtype(a.type, b.type)
        refusal = ShapeError(f"cannot multiply shapes {a.shape} and {b.shape}.")
        if a.ndim != b.ndim:
            raise refusal
        axis, rows = normalize_axis(self.axis, a.ndim), a.ndim - 2
        if axis > rows:
            raise ArgumentError(f"expects rows on an axis before the last, but got axis {self.axis}.")
        try:
            result = product(
                move_axis(a, axis, rows), move_axis(b, axis, rows), self.transpose_a, self.transpose_b
            )
        except ShapeError:
            raise refusal from None
        return move_axis(scaled(result, self.alpha), rows, axis)


class Gemm(Op, name="_linalg_gemm", aliases=["linalg_gemm"]):
    """`alpha * A @ B + beta * C`, after transposing `A` or `B` if asked. Rows lie along `axis`."""

    inputs = ("A", "B", "C")
    transpose_a: bool = False
    transpose_b: bool = False
    alpha: float = 1.0
    beta: float = 1.0
    axis: int = -2

    def expand(self, a: Operand, b: Operand, c: Operand) -> Any:
        result = Gemm2(self.transpose_a, self.transpose_b, self.alpha, self.axis).expand(a, b)
        require_shape("C", c.type, result.shape)
        same_dtype(a.type, c.type)
        # As in BLAS, a `beta` of zero also drops any NaN in `C`.
        return result + scaled(c, self.beta) if self.beta else result


class Syrk(Op, name="_linalg_syrk", aliases=["linalg_syrk"]):
    """`alpha * A @ A.T`, or `alpha * A.T @ A` with `transpose`."""

    inputs = ("A",)
    transpose: bool = False
    alpha: float = 1.0

    def expand(self, a: Operand) -> Any:
        return Gemm2(self.transpose, not self.transpose, self.alpha).expand(a, a)


class WithTriangle(Op):
    """An operator that applies the lower or upper triangle of `A` to `B`, from the left or the right."""

    inputs = ("A", "B")
    transpose: bool = False
    rightside: bool = False
    lower: bool = True
    alpha: float = 1.0

    def check(self, a: Operand, b: Operand) -> None:
        require_square(a.type)
        require_float(a.type)
        same_dtype(a.type, b.type)
        side, axis = ("right", -1) if self.rightside else ("left", -2)
        if a.ndim != b.ndim or a.shape[:-2] != b.shape[:-2] or a.shape[-1] != b.shape[axis]:
            raise ShapeError(f"cannot apply shape {a.shape} to shape {b.shape} from the {side}.")


class Trmm(WithTriangle, name="_linalg_trmm", aliases=["linalg_trmm"]):
    """`alpha * T @ B`, or `alpha * B @ T` with `rightside`.

    `T` is the lower or upper triangle of `A`, transposed if asked.
    """

    def expand(self, a: Operand, b: Operand) -> Any:
        self.check(a, b)
        triangle = Triangle(self.lower)(a)
        if self.rightside:
            return scaled(product(b, triangle, transpose_b=self.transpose), self.alpha)
        return scaled(product(triangle, b, transpose_a=self.transpose), self.alpha)


class KhatriRao(Op, name="khatri_rao"):
    """Column by column, the Kronecker product of matrices that have equally many columns."""

    inputs = ("*args",)
    num_args: int

    def expand(self, *matrices: Operand) -> Any:
        same_dtype(*(matrix.type for matrix in matrices))
        result: Any = matrices[0]
        if any(matrix.ndim != 2 or matrix.shape[1] != result.shape[1] for matrix in matrices):
            shapes = " and ".join(str(matrix.shape) for matrix in matrices)
            raise ShapeError(f"expects matrices with equally many columns, but got shapes {shapes}.")
        for matrix in matrices[1:]:
            rows, columns = result.shape
            result = view(view(result, (rows, 1, columns)) * matrix, (rows * matrix.shape[0], columns))
        return result
