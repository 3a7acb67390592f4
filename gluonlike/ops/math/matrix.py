"""Matrix multiplication: the GEMM primitive, and the operators that are built on it."""

import math
from collections.abc import Mapping
from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_shape, same_dtype
from gluonlike.ops.math.casting import StorageType
from gluonlike.ops.primitives import view


class MatMul(Op, name="_matmul", in_mxnet=False):
    """GEMM: `a @ b`, plus `bias` on every row. Axes before the last two are a batch, and must agree."""

    inputs = ("a", "b", "bias")
    saves = ("a", "b")
    transpose_a: bool = False
    transpose_b: bool = False
    has_bias: bool = False

    def input_names(self) -> tuple[str, ...]:
        return self.inputs if self.has_bias else self.inputs[:2]

    def sizes(self, a: ArrayType, b: ArrayType) -> tuple[int, int, int]:
        """The result's rows and columns, and the length of each sum."""
        rows, depth = a.shape[:-3:-1] if self.transpose_a else a.shape[-2:]
        b_depth, columns = b.shape[:-3:-1] if self.transpose_b else b.shape[-2:]
        if depth != b_depth or a.shape[:-2] != b.shape[:-2]:
            raise ShapeError(f"cannot multiply shapes {a.shape} and {b.shape}.")
        return rows, columns, depth

    def infer(self, a: ArrayType, b: ArrayType, *bias: ArrayType) -> ArrayType:
        rows, columns, _ = self.sizes(a, b)
        for vector in bias:
            require_shape("bias", vector, (columns,))
        return ArrayType((*a.shape[:-2], rows, columns), same_dtype(a, b, *bias))

    def forward(self, xp: Any, a: Array, b: Array, *bias: Array) -> Array:
        if a.dtype == xp.float16:
            a, b = a.astype(xp.float32), b.astype(xp.float32)
        product = (a.swapaxes(-1, -2) if self.transpose_a else a) @ (
            b.swapaxes(-1, -2) if self.transpose_b else b
        )
        return product + bias[0] if bias else product

    def backward(self, grad: Operand, out: Operand, a: Operand, b: Operand, *bias: Operand) -> Gradients:
        flip_a, flip_b = self.transpose_a, self.transpose_b
        return (
            lambda: MatMul(flip_b, True)(b, grad) if flip_a else MatMul(False, not flip_b)(grad, b),
            lambda: MatMul(True, flip_a)(grad, a) if flip_b else MatMul(not flip_a, False)(a, grad),
            *[grad for _ in bias],
        )


class FullyConnected(Op, name="FullyConnected"):
    """`data @ weight.T + bias`, with `weight` of shape (num_hidden, features).

    The features are all axes but the first if `flatten` is set, and otherwise the last axis.
    """

    inputs = ("data", "weight", "bias")
    num_hidden: int
    no_bias: bool = False
    flatten: bool = True

    def input_names(self) -> tuple[str, ...]:
        return self.inputs[:2] if self.no_bias else self.inputs

    def parameter_shapes(self, data: ArrayType, *parameters: ArrayType | None) -> Mapping[str, Shape]:
        return {"weight": (self.num_hidden, self._split(data.shape)[1]), "bias": (self.num_hidden,)}

    def infer(self, data: ArrayType, weight: ArrayType, *bias: ArrayType) -> ArrayType:
        batch, features = self._split(data.shape)
        if weight.ndim == 2 and weight.shape[1] != features:
            raise ShapeError(
                f"expects {weight.shape[1]} features, but got {features} in input of shape {data.shape}."
            )
        require_shape("weight", weight, (self.num_hidden, features))
        for vector in bias:
            require_shape("bias", vector, (self.num_hidden,))
        return ArrayType((*batch, self.num_hidden), same_dtype(data, weight, *bias))

    def expand(self, data: Operand, weight: Operand, *bias: Operand) -> Any:
        batch, features = self._split(data.shape)
        rows = view(data, (math.prod(batch), features))
        return view(MatMul(False, True, bool(bias))(rows, weight, *bias), (*batch, self.num_hidden))

    def _split(self, shape: Shape) -> tuple[Shape, int]:
        return (shape[:1], math.prod(shape[1:])) if self.flatten else (shape[:-1], shape[-1])


class Dot(Op, name="dot"):
    """The sum of products over the last axis of `lhs` and the first of `rhs`.

    `transpose_a` takes the first axis of `lhs` instead, and `transpose_b` the last of `rhs`.
    """

    inputs = ("lhs", "rhs")
    transpose_a: bool = False
    transpose_b: bool = False
    forward_stype: StorageType | None = None

    def is_replayable(self) -> bool:
        return self.forward_stype is None

    def infer(self, lhs: ArrayType, rhs: ArrayType) -> ArrayType:
        rows, lhs_depth = _outer_and_depth(lhs.shape, self.transpose_a)
        columns, rhs_depth = _outer_and_depth(rhs.shape, not self.transpose_b)
        if lhs_depth != rhs_depth:
            raise ShapeError(f"cannot multiply shapes {lhs.shape} and {rhs.shape}.")
        return ArrayType(rows + columns or (1,), same_dtype(lhs, rhs))

    def expand(self, lhs: Operand, rhs: Operand) -> Any:
        a, b = _as_matrix(lhs, self.transpose_a), _as_matrix(rhs, not self.transpose_b)
        product = view(MatMul(self.transpose_a, self.transpose_b)(a, b), self.infer(lhs.type, rhs.type).shape)
        return (
            product._stored_as(self.forward_stype) if self.forward_stype in ("row_sparse", "csr") else product
        )


class BatchDot(Dot, name="batch_dot"):
    """The matrix product over the last two axes, for each entry of the others, which must agree."""

    def infer(self, lhs: ArrayType, rhs: ArrayType) -> ArrayType:
        if min(lhs.ndim, rhs.ndim) < 3:
            raise ShapeError(f"expects batches of matrices, but got shapes {lhs.shape} and {rhs.shape}.")
        if self.forward_stype not in (None, "default"):
            raise ArgumentError(f"gives only dense results, but got forward_stype={self.forward_stype!r}.")
        return MatMul(self.transpose_a, self.transpose_b).infer(lhs, rhs)

    def expand(self, lhs: Operand, rhs: Operand) -> Any:
        return MatMul(self.transpose_a, self.transpose_b)(lhs, rhs)


def _outer_and_depth(shape: Shape, depth_first: bool) -> tuple[Shape, int]:
    return (shape[1:], shape[0]) if depth_first else (shape[:-1], shape[-1])


def _as_matrix(data: Operand, depth_first: bool) -> Any:
    outer, depth = _outer_and_depth(data.shape, depth_first)
    return view(data, (depth, math.prod(outer)) if depth_first else (math.prod(outer), depth))
