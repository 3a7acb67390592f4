"""The batched GEMMs of multi-head attention, on projections that are interleaved by head.

A projection is (length, batch, heads * parts * width): each head's query, key and value (or key and value)
lie side by side. Scores are (batch * heads, queries, keys).
"""

import math
from typing import Any

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_float, require_shape
from gluonlike.ops.math.matrix import MatMul
from gluonlike.ops.primitives import Narrow, Permute, view

_swap_leading_axes = Permute((1, 0, 2))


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
