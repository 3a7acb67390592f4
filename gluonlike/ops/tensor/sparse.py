"""The operators that belong to sparse arrays, as they act on dense ones.

`array.sparse.rules` has their shortcuts for arrays that really are sparse.
"""

from typing import Any

import numpy as np

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.types import INT64, Array, ArrayType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import normalize_axis, refuse_mask, same_dtype
from gluonlike.ops.math.casting import accumulating, cast
from gluonlike.ops.math.reduction import Sum
from gluonlike.ops.math.selection import Keep
from gluonlike.ops.primitives import filled, view
from gluonlike.ops.tensor.gather import ResolveIndices, ScatterRows, summed_at
from gluonlike.ops.tensor.lookup import Embedding
from gluonlike.ops.updates import adaptive_steps
from gluonlike.ops.updates.operators import limit, take_step


class Retain(Op, name="_sparse_retain"):
    """`data` with zeros in all rows but those that `indices` name."""

    inputs = ("data", "indices")

    def expand(self, data: Operand, indices: Operand) -> Any:
        refuse_mask(indices.type)
        count = data.shape[0]
        rows = view(ResolveIndices(count, "raise")(indices), (indices.size,))
        mentions = ScatterRows(count)(filled(data, 1, ArrayType((rows.size, 1))), rows)
        is_kept = cast(mentions > 0, data.type.dtype)
        return Keep()(view(is_kept, (count,) + (1,) * (data.ndim - 1)), data)


class SparseEmbedding(Embedding, name="_contrib_SparseEmbedding"):
    """`Embedding`, whose gradient is row-sparse whatever `sparse_grad` says."""

    def expand(self, data: Operand, weight: Operand) -> Any:
        return Embedding(self.input_dim, self.output_dim, self.dtype, sparse_grad=True)(data, weight)


class SquareSum(Sum, name="_square_sum"):
    """The sum of the squared elements over the axes."""

    def expand(self, data: Operand) -> Any:
        return Sum(self.axis, self.keepdims, self.exclude)(operator_named("square")(data))


class CountStored(Op, name="_contrib_getnnz"):
    """How many values a csr matrix stores, in all or along an axis. Of another, the nonzeros."""

    axis: int | None = None

    def infer(self, data: ArrayType) -> ArrayType:
        if data.ndim != 2:
            raise ShapeError(f"expects a matrix, but got shape {data.shape}.")
        return ArrayType((1 if self.axis is None else data.shape[1 - normalize_axis(self.axis, 2)],), INT64)

    def forward(self, xp: Any, data: Array) -> Array:
        return (data != 0).sum(self.axis)


class AdaGradUpdate(Op, name="_sparse_adagrad_update"):
    """A step of `AdaGrad`. It returns the new weight and changes `history` in place."""

    inputs = ("weight", "grad", "history")
    auxiliary = ("history",)
    lr: float
    epsilon: float = 1e-7
    wd: float = 0.0
    rescale_grad: float = 1.0
    clip_gradient: float = -1.0

    def expand(self, *arrays: Operand) -> Any:
        step = adaptive_steps.AdaGradStep(limit(self.clip_gradient), self.epsilon)
        return take_step(step, arrays, (self.lr, self.wd, self.rescale_grad))


class SparseProduct(Op, name="_sparse_product", in_mxnet=False):
    """A matrix of `height` rows, with `values` at `rows` and `columns`, times the matrix `dense`.

    The coordinates are int64 and in range. Only `dense` gets a gradient.
    """

    inputs = ("values", "rows", "columns", "dense")
    saves = ("values", "rows", "columns")
    height: int

    def infer(self, values: ArrayType, rows: ArrayType, columns: ArrayType, dense: ArrayType) -> ArrayType:
        if not values.shape == rows.shape == columns.shape:
            raise ArgumentError("expects a row and a column for each value.")
        return ArrayType((self.height, dense.shape[1]), same_dtype(values, dense))

    def forward(self, xp: Any, values: Array, rows: Array, columns: Array, dense: Array) -> Array:
        values = values.astype(accumulating(values.dtype), copy=False)
        if xp is not np:
            return summed_at(xp, (self.height, dense.shape[1]), rows, values[:, None] * dense[columns])
        from scipy.sparse import coo_array

        return coo_array((values, (rows, columns)), (self.height, len(dense))).tocsr() @ dense

    def backward(
        self, grad: Operand, out: Operand, values: Operand, rows: Operand, columns: Operand, dense: Operand
    ) -> Gradients:
        return None, None, None, lambda: SparseProduct(dense.shape[0])(values, columns, rows, grad)
