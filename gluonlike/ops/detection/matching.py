"""Greedy bipartite matching."""

import math
from typing import Any

from gluonlike.core.op import REQUIRED, Op
from gluonlike.core.sizes import most
from gluonlike.core.types import INT64, Array, ArrayType
from gluonlike.errors import ShapeError
from gluonlike.ops.checks import require_float
from gluonlike.ops.detection.geometry import widened
from gluonlike.ops.math.casting import index_type


def match_greedily(xp: Any, scores: Array, threshold: float, most: float = math.inf) -> tuple[Array, Array]:
    """Each row's column and each column's row, or -1, for `scores` of shape (batch, rows, columns).

    The first of the best pairs left is taken, `most` times at most, while its score exceeds `threshold`.
    """
    batch, rows, columns = scores.shape
    of_rows, of_columns = (xp.full((batch, count), -1, INT64) for count in (rows, columns))
    remaining, lists = xp.where(scores > threshold, scores, -xp.inf), xp.arange(batch)
    for _ in range(int(min(rows, columns, most))):
        best = remaining.reshape(batch, rows * columns).argmax(1)
        row, column = best // columns, best % columns
        is_found = remaining[lists, row, column] > -xp.inf
        of_rows[lists, row] = xp.where(is_found, column, of_rows[lists, row])
        of_columns[lists, column] = xp.where(is_found, row, of_columns[lists, column])
        remaining[lists, row] = -xp.inf
        remaining[lists, :, column] = -xp.inf
    return of_rows, of_columns


class BipartiteMatching(Op, name="_contrib_bipartite_matching"):
    """For scores (..., rows, columns), each row's column and each column's row, or -1 for none.

    Pairs are taken from the highest score down to `threshold`, or with `is_ascend` from the lowest up.
    A positive `topk` stops after `topk + 1` pairs, as it does in MXNet. The results' type is as for `argmax`.
    """

    is_ascend: bool = False
    threshold: float = REQUIRED
    topk: int = -1

    def output_names(self) -> tuple[str, ...]:
        return "output0", "output1"

    def infer(self, data: ArrayType) -> list[ArrayType]:
        require_float(data)
        if data.ndim < 2:
            raise ShapeError(f"expects scores of shape (..., rows, columns), but got {data.shape}.")
        dtype = index_type(data.dtype, most(*data.shape[-2:]))
        return [ArrayType((*data.shape[:-2], count), dtype) for count in data.shape[-2:]]

    def forward(self, xp: Any, data: Array) -> tuple[Array, Array]:
        sign = -1 if self.is_ascend else 1
        scores = sign * widened(data).reshape(math.prod(data.shape[:-2]), *data.shape[-2:])
        return match_greedily(xp, scores, sign * self.threshold, self.topk + 1 if self.topk > 0 else math.inf)
