"""Extracting a diagonal or a triangle from matrices, and building matrices from one."""

import math
from typing import Any

import numpy as np

from gluonlike.core import dispatch
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import INT64, Array, ArrayType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import normalize_axes, require_float
from gluonlike.ops.linalg.matrices import require_square
from gluonlike.ops.math import unary
from gluonlike.ops.math.reduction import Sum
from gluonlike.ops.primitives import Permute, Progression, view
from gluonlike.ops.tensor.creation import positions
from gluonlike.ops.tensor.gather import ScatterAlong, TakeAlong


class TrianglePlaces(Op, name="_triangle_places", in_mxnet=False):
    """Where the entries of `extracttrian` lie in a flattened square matrix of `size` rows."""

    inputs = ()
    size: int
    offset: int
    lower: bool

    def infer(self) -> ArrayType:
        side = self.size - abs(self.offset)
        return ArrayType((side * (side + 1) // 2,), INT64)

    def forward(self, xp: Any) -> Array:
        is_lower = self.offset < 0 if self.offset else self.lower
        rows, columns = np.tril_indices(self.size, -abs(self.offset))
        return xp.asarray(rows * self.size + columns if is_lower else columns * self.size + rows)


def _diagonal_places(like: Operand, rows: int, columns: int, offset: int) -> Any:
    length = min(rows + min(offset, 0), columns - max(offset, 0))
    if length < 0:
        raise ArgumentError(f"got diagonal {offset}, which a matrix of shape {rows, columns} does not have.")
    start, step = offset if offset >= 0 else -offset * columns, columns + 1
    return positions(like, Progression(start, length, step))


def _extracted(matrices: Operand, places: Operand) -> Any:
    *batch, rows, columns = matrices.shape
    flat = view(matrices, (*batch, rows * columns))
    return TakeAlong(len(batch))(flat, view(places, (1,) * len(batch) + places.shape))


def _placed(lines: Operand, places: Operand, size: int) -> Any:
    batch = lines.shape[:-1]
    flat = ScatterAlong(len(batch), size * size)(lines, view(places, (1,) * len(batch) + places.shape))
    return view(flat, (*batch, size, size))


class ExtractDiagonal(Op, name="_linalg_extractdiag", aliases=["linalg_extractdiag"]):
    """Of each square matrix, the diagonal that is `offset` above the main one."""

    inputs = ("A",)
    offset: int = 0

    def expand(self, a: Operand) -> Any:
        require_square(a.type)
        return _extracted(a, _diagonal_places(a, a.shape[-2], a.shape[-1], self.offset))


class MakeDiagonal(Op, name="_linalg_makediag", aliases=["linalg_makediag"]):
    """For each line along the last axis, a square matrix that has it `offset` above the main diagonal."""

    inputs = ("A",)
    offset: int = 0

    def expand(self, a: Operand) -> Any:
        size = a.shape[-1] + abs(self.offset)
        return _placed(a, _diagonal_places(a, size, size, self.offset), size)


class ExtractTriangle(Op, name="_linalg_extracttrian", aliases=["linalg_extracttrian"]):
    """A triangle of each square matrix: a lower one row by row, and an upper one column by column.

    It lies above diagonal `offset` if that is positive, and below if negative. At 0, `lower` decides.
    """

    inputs = ("A",)
    offset: int = 0
    lower: bool = True

    def expand(self, a: Operand) -> Any:
        require_square(a.type)
        if abs(self.offset) > a.shape[-1]:
            raise ArgumentError(f"got diagonal {self.offset}, which shape {a.shape} does not have.")
        return _extracted(a, dispatch.create_like(TrianglePlaces(a.shape[-1], self.offset, self.lower), a))


class MakeTriangle(Op, name="_linalg_maketrian", aliases=["linalg_maketrian"]):
    """The inverse of `extracttrian`, with zeros outside the triangle."""

    inputs = ("A",)
    offset: int = 0
    lower: bool = True

    def expand(self, a: Operand) -> Any:
        side = math.isqrt(2 * a.shape[-1])
        if side * (side + 1) != 2 * a.shape[-1]:
            raise ShapeError(f"expects 1, 3, 6, 10... entries, to fill a triangle, but got shape {a.shape}.")
        size = side + abs(self.offset)
        return _placed(a, dispatch.create_like(TrianglePlaces(size, self.offset, self.lower), a), size)


class SumLogDiagonal(Op, name="_linalg_sumlogdiag", aliases=["linalg_sumlogdiag"]):
    """For each square matrix, the sum of the logarithms on its diagonal."""

    inputs = ("A",)

    def expand(self, a: Operand) -> Any:
        require_float(a.type)
        return Sum((-1,))(unary.log(ExtractDiagonal().expand(a)))


class Diag(Op, name="diag"):
    """Diagonal `k` of the matrices on `axis1` and `axis2`, as a new last axis.

    For a vector, it is the matrix that has the vector as diagonal `k`.
    """

    k: int = 0
    axis1: int = 0
    axis2: int = 1

    def expand(self, data: Operand) -> Any:
        if data.ndim == 1:
            return MakeDiagonal(self.k)(data)
        plane = normalize_axes((self.axis1, self.axis2), data.ndim)
        matrices = Permute((*(axis for axis in range(data.ndim) if axis not in plane), *plane))(data)
        return _extracted(matrices, _diagonal_places(data, matrices.shape[-2], matrices.shape[-1], self.k))
