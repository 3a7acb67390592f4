"""Attention: the function, and the multi-head layer with its key-value cache."""

import contextlib
from collections.abc import Sequence
from typing import Any

from gluonlike.errors import ArgumentError, ShapeError, TraceError
from gluonlike.nn.hybrid_block import HybridBlock
from gluonlike.nn.initializer import InitializerLike
from gluonlike.nn.layers.base import positive
from gluonlike.nn.layers.basic import Dense
from gluonlike.ops.nn.attention import Attention


def scaled_dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    mask: Any = None,
    bias: Any = None,
    causal: bool = False,
    dropout: float = 0.0,
    scale: float | None = None,
) -> Any:
    """`dropout(softmax(scale * query @ key.T + bias)) @ value`, on arrays or symbols.

    `query` is (*batch, queries, width), `key` (*batch, keys, width) and `value` (*batch, keys, any width).
    `scale` is `1 / sqrt(width)` by default, and `dropout` acts only in training.

    `mask` and `bias` broadcast to (*batch, queries, keys). A query sees the keys where `mask` is nonzero, and
    gives zeros if there are none. With `causal` it sees no later key. The last query stands at the last key.
    """
    options = {"causal": causal, "dropout": dropout, "scale": scale}
    op = Attention.from_attributes(options | {"has_mask": mask is not None, "has_bias": bias is not None})
    return op(query, key, value, *(each for each in (mask, bias) if each is not None))


class MultiHeadAttention(HybridBlock):
    """Attention with `num_heads` heads, between linear projections to `units` (Vaswani et al., 2017).

    `layer(x, memory=None, mask=None, cache=None)` turns `x` of (batch, queries, in_units) into
    (batch, queries, units). Keys and values come from `x`, or from a `memory` of (batch, keys, any width).
    `mask` is (batch, queries, keys), where the first two sizes may be 1, and is nonzero for visible keys.
    `causal` hides later keys, and `dropout` acts on the weights.

    With a `cache`, the result is `(output, cache)`. It holds the keys and values so far, each
    (batch, num_heads, keys, units / num_heads), and starts as `[]`. Each call adds those of `x`. Those of a
    `memory` are computed at the first call only, so start a new cache for another memory.
    """

    def __init__(
        self,
        units: int,
        num_heads: int,
        dropout: float = 0.0,
        causal: bool = False,
        use_bias: bool = True,
        dtype: Any = "float32",
        weight_initializer: "InitializerLike | None" = None,
        bias_initializer: "InitializerLike | None" = "zeros",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._units, self._num_heads = positive(self, "units", units), positive(self, "num_heads", num_heads)
        if units % num_heads:
            raise ArgumentError(f"{self._title()} cannot divide {units} units among {num_heads} heads.")
        if not 0 <= dropout <= 1:
            raise ArgumentError(f"{self._title()} expects a dropout between 0 and 1, but got {dropout}.")
        self._dropout, self._causal = dropout, causal

        def projection(name: str, in_units: int = 0) -> Dense:
            options = use_bias, False, dtype, weight_initializer, bias_initializer, in_units
            return Dense(units, None, *options, prefix=f"{name}_")

        with self.name_scope():
            self.query, self.key, self.value = projection("query"), projection("key"), projection("value")
            self.output = projection("output", units)

    def hybrid_forward(
        self, F: Any, x: Any, memory: Any = None, mask: Any = None, cache: Sequence[Any] | None = None
    ) -> Any:
        if cache is not None and (not isinstance(cache, list | tuple) or len(cache) not in (0, 2)):
            raise ArgumentError(f"{self._title()} expects as cache [], or the list that it last returned.")
        if memory is not None and self._causal:
            raise ArgumentError(f"{self._title()} is causal, so it attends to x itself and takes no memory.")
        self._require_three_axes(x=x, memory=memory, mask=mask)
        query, source = self._heads(self.query(x)), x if memory is None else memory
        if cache and memory is not None:
            key, value = cache
        else:
            key, value = self._heads(self.key(source)), self._heads(self.value(source))
            if cache:
                key, value = F.concat(cache[0], key, dim=2), F.concat(cache[1], value, dim=2)
        mask = None if mask is None else mask.expand_dims(1)
        mixed = scaled_dot_product_attention(query, key, value, mask, None, self._causal, self._dropout)
        output = self.output(F.reshape(F.swapaxes(mixed, 1, 2), shape=(0, 0, -3)))
        return output if cache is None else (output, [key, value])

    def _require_three_axes(self, **arrays: Any) -> None:
        for name, array in arrays.items():
            with contextlib.suppress(TraceError):  # A free symbol has no shape yet.
                if array is not None and array.type.ndim != 3:
                    axes = "queries or 1, keys" if name == "mask" else "length, width"
                    raise ShapeError(
                        f"{self._title()} expects {name} of shape (batch, {axes}), but got {array.shape}."
                    )

    def _heads(self, projected: Any) -> Any:
        return projected.reshape((0, 0, -4, self._num_heads, -1)).swapaxes(1, 2)

    def __repr__(self) -> str:
        options = f"num_heads={self._num_heads}, dropout={self._dropout}, causal={self._causal}"
        return f"{type(self).__name__}({self._units}, {options})"
