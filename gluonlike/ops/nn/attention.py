"""Scaled dot-product attention, and MXNet's products on projections that are interleaved by head.

Such a projection is (length, batch, heads * parts * width): each head's query, key and value (or key and
value) lie side by side. Scores are (batch * heads, queries, keys).
"""

import math
from typing import Any

import numpy as np

from gluonlike.core import effects
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.types import FLOAT32, ArrayType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_float, require_shape, same_dtype
from gluonlike.ops.legacy.contributed import ArangeLike
from gluonlike.ops.math import binary, unary
from gluonlike.ops.math.casting import Cast, accumulating, cast, largest_exact_integer
from gluonlike.ops.math.matrix import BatchDot, MatMul
from gluonlike.ops.math.reduction import Max
from gluonlike.ops.math.selection import Keep, Where
from gluonlike.ops.nn.dropout import Dropout
from gluonlike.ops.nn.fused_attention import SCORES, Call, FusedAttention, MaskLayout, Tree
from gluonlike.ops.nn.softmax import Softmax
from gluonlike.ops.primitives import Narrow, Permute, Progression, view
from gluonlike.ops.tensor.creation import positions
from gluonlike.ops.tensor.repeating import BroadcastLike
from gluonlike.ops.tensor.shape import ExpandDims

_swap_leading_axes = Permute((1, 0, 2))


class Attention(Op, name="_attention", in_mxnet=False):
    """`dropout(softmax(scale * query @ key.T + bias)) @ value`, over the keys that each query may see.

    `nn.scaled_dot_product_attention` describes the options.
    """

    inputs = ("query", "key", "value", "mask", "bias")
    causal: bool = False
    dropout: float = 0.0
    scale: float | None = None
    has_mask: bool = False
    has_bias: bool = False

    def input_names(self) -> tuple[str, ...]:
        return self.inputs[:3] + ("mask",) * self.has_mask + ("bias",) * self.has_bias

    def infer(self, query: ArrayType, key: ArrayType, value: ArrayType, *masks: ArrayType) -> ArrayType:
        if not 0 <= self.dropout <= 1:
            raise ArgumentError(f"expects a dropout rate between 0 and 1, but got {self.dropout}.")
        require_float(query)
        same_dtype(query, key, value, *masks[self.has_mask :])
        agree = query.shape[:-2] == key.shape[:-2] and key.shape[:-1] == value.shape[:-1]
        if (
            min(query.ndim, key.ndim) < 3
            or not agree
            or query.shape[-1] != key.shape[-1]
            or not key.shape[-1]
        ):
            raise ShapeError(
                "expects a query (*batch, queries, width), a key (*batch, keys, width) and a value "
                f"(*batch, keys, any width), but got {query.shape}, {key.shape} and {value.shape}."
            )
        scores = *query.shape[:-1], key.shape[-2]
        if self.causal and scores[-2] > scores[-1]:
            raise ShapeError(
                f"with causal=True needs a key for each query, but got {scores[-2]} queries and "
                f"{scores[-1]} keys."
            )
        if self.causal and scores[-1] > largest_exact_integer(accumulating(query.dtype)):
            raise ShapeError(f"with causal=True cannot number {scores[-1]} keys in float32. Use float64.")
        for name, mask in zip(self.input_names()[3:], masks, strict=True):
            pairs = zip(mask.shape[::-1], scores[::-1], strict=False)
            if mask.ndim > len(scores) or any(size != 1 and size != whole for size, whole in pairs):
                raise ShapeError(
                    f"expects a {name} that broadcasts to the scores' shape {scores}, but got {mask.shape}."
                )
        return query.with_shape(*query.shape[:-1], value.shape[-1])

    def expand(self, query: Operand, key: Operand, value: Operand, *given: Operand) -> Any:
        (*batch, queries, width), keys, wide = query.shape, key.shape[-2], accumulating(query.type.dtype)
        masks: list[Operand] = []

        def leaf(array: Operand) -> int:
            masks.append(cast(array, wide))
            return len(masks) - 1

        scale = width**-0.5 if self.scale is None else self.scale
        logits: Tree = Call(operator_named("_mul_scalar", scale), (SCORES,))
        if self.has_bias:
            logits = Call(binary.add, (logits, leaf(given[-1])))
        conditions: list[Tree] = (
            [leaf(given[0] if given[0].dtype == wide else given[0] != 0)] if self.has_mask else []
        )
        if self.causal and queries != 1:
            own = positions(query, Progression(keys - queries, queries), axes_after=1)
            conditions.append(Call(binary.lesser_equal, (leaf(positions(query, keys)), leaf(own))))
        weights: Tree = SCORES
        if conditions:
            visible = Call(binary.logical_and, tuple(conditions)) if conditions[1:] else conditions[0]
            # Only a mask can leave a row without keys, which minus infinity would turn into NaN.
            logits = Call(Keep(float(np.finfo(wide).min) if self.has_mask else -math.inf), (visible, logits))
            weights = Call(Keep(), (visible, SCORES)) if self.has_mask else weights
        rate = self.dropout if effects.is_training() else 0.0
        fused = FusedAttention.of(
            [query.shape, key.shape, value.shape],
            (*batch, queries, value.shape[-1]),
            logits=logits,
            weights=weights,
            masks=tuple(MaskLayout((1,) * (query.ndim - m.ndim) + m.shape, tuple(batch)) for m in masks),
            dropout=rate,
        )
        matrices = (cast(each, wide) for each in (query, key, value))
        seeds = [effects.draw_seed(query)] if rate else []
        return cast(fused(*matrices, *masks, *seeds), query.type.dtype)

    def for_export(self, query: Operand, key: Operand, value: Operand, *given: Operand) -> Any:
        scaled = DivideBySqrtOfWidth()(query) if self.scale is None else query * self.scale
        logits = BatchDot(transpose_b=True)(scaled, key)
        logits = logits + given[-1] if self.has_bias else logits
        visible = operator_named("ones_like")(Cast(FLOAT32)(logits))
        if self.causal:  # Counted from the end, where the last query meets the last key.
            rows, columns = (ArangeLike(axis=axis)(visible) for axis in (-2, -1))
            visible = visible * (columns - Max()(columns) <= ExpandDims(1)(rows - Max()(rows)))
        if self.has_mask:
            visible = visible * (Cast(FLOAT32)(given[0]) != 0)
        if self.causal or self.has_mask:
            zeros = operator_named("zeros_like")(logits)
            # A row without keys gets logits of zero, and then weights of zero.
            has_keys = BroadcastLike()(Max((-1,), keepdims=True)(visible), visible)
            logits = Where()(visible, logits, Where()(has_keys, unary.log(zeros), zeros))
            weights = Where()(visible, Softmax()(logits), zeros)
        else:
            weights = Softmax()(logits)
        return BatchDot()(Dropout(self.dropout)(weights) if self.dropout else weights, value)


class DivideBySqrtOfWidth(Op, name="_contrib_div_sqrt_dim"):
    """`data` over the square root of the size of its last axis."""

    def expand(self, data: Operand) -> Any:
        require_float(data.type)
        return data / math.sqrt(data.shape[-1])


class Interleaved(Op):
    heads: int

    def part(self, projection: Operand, index: int, parts: int) -> Any:
        """One of the `parts` of each head, as (batch * heads, length, width)."""
        require_float(projection.type)
        if self.heads < 1:
            raise ArgumentError(f"expects at least one head, but got {self.heads}.")
        if projection.ndim != 3 or projection.shape[2] % (self.heads * parts):
            raise ShapeError(
                f"expects a projection of shape (length, batch, {self.heads * parts} * width) for "
                f"{self.heads} heads, but got {projection.shape}."
            )
        length, batch, features = projection.shape
        width = features // (self.heads * parts)
        by_head = view(projection, (length, batch * self.heads, parts * width))
        return _swap_leading_axes(Narrow(2, index * width, width)(by_head))

    def scores(self, queries: Operand, keys: Operand) -> Any:
        return MatMul(transpose_b=True)(DivideBySqrtOfWidth()(queries), keys)

    def mixture(self, attention: Operand, values: Operand) -> Any:
        count, keys, width = values.shape
        queries = attention.shape[1] if attention.ndim == 3 else keys
        require_shape("attention", attention.type, (count, queries, keys))
        mixed = _swap_leading_axes(MatMul()(attention, values))
        return view(mixed, (queries, count // self.heads, self.heads * width))


class SelfAttentionScores(Interleaved, name="_contrib_interleaved_matmul_selfatt_qk"):
    """`queries @ keys.T / sqrt(width)` for each head, from (length, batch, heads * 3 * width)."""

    inputs = ("queries_keys_values",)

    def expand(self, projection: Operand) -> Any:
        return self.scores(self.part(projection, 0, 3), self.part(projection, 1, 3))


class SelfAttentionContext(Interleaved, name="_contrib_interleaved_matmul_selfatt_valatt"):
    """`attention @ values` for each head, as (length, batch, heads * width)."""

    inputs = ("queries_keys_values", "attention")

    def expand(self, projection: Operand, attention: Operand) -> Any:
        return self.mixture(attention, self.part(projection, 2, 3))


class CrossAttentionScores(Interleaved, name="_contrib_interleaved_matmul_encdec_qk"):
    """`queries @ keys.T / sqrt(width)` for each head. `keys_values` is (keys, batch, heads * 2 * width)."""

    inputs = ("queries", "keys_values")

    def expand(self, queries: Operand, keys_values: Operand) -> Any:
        return self.scores(self.part(queries, 0, 1), self.part(keys_values, 0, 2))


class CrossAttentionContext(Interleaved, name="_contrib_interleaved_matmul_encdec_valatt"):
    """`attention @ values` for each head, as (queries, batch, heads * width)."""

    inputs = ("keys_values", "attention")

    def expand(self, keys_values: Operand, attention: Operand) -> Any:
        return self.mixture(attention, self.part(keys_values, 1, 2))
