"""Dense, dropout, embedding and flattening layers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gluonlike import nd
from gluonlike.errors import ArgumentError
from gluonlike.nn.block import Block
from gluonlike.nn.hybrid_block import HybridBlock
from gluonlike.nn.initializer import InitializerLike
from gluonlike.nn.layers.activations import optional_activation
from gluonlike.nn.layers.base import positive
from gluonlike.support.aliases import lazy_attribute


class Dense(HybridBlock):
    """`activation(x @ weight.T + bias)`, with `weight` of shape (units, in_units).

    With `flatten`, (batch, ...) gives (batch, units); without, (..., in_units) gives (..., units).
    An `in_units` of 0 is inferred at the first call.
    """

    def __init__(
        self,
        units: int,
        activation: str | None = None,
        use_bias: bool = True,
        flatten: bool = True,
        dtype: Any = "float32",
        weight_initializer: "InitializerLike | None" = None,
        bias_initializer: "InitializerLike | None" = "zeros",
        in_units: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._units, self._in_units, self._flatten = positive(self, "units", units), in_units, flatten
        common = {"dtype": dtype, "allow_deferred_init": True}
        with self.name_scope():
            self.weight = self.params.get(
                "weight", shape=(units, in_units), init=weight_initializer, **common
            )
            self.bias = (
                self.params.get("bias", shape=units, init=bias_initializer, **common) if use_bias else None
            )
            self.act = optional_activation(activation)

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        y = F.FullyConnected(
            x, weight, bias, num_hidden=self._units, no_bias=bias is None, flatten=self._flatten, name="fwd"
        )
        return y if self.act is None else self.act(y)

    def __repr__(self) -> str:
        units, in_units = self.weight.shape
        return f"{type(self).__name__}({in_units or None} -> {units}, {self.act or 'linear'})"


class Dropout(HybridBlock):
    """In training, zeroes each element with probability `rate` and scales the rest by `1 / (1 - rate)`.

    One mask is shared along `axes`. The shape stays the same, and in prediction so do the values.
    """

    def __init__(self, rate: float, axes: Sequence[int] = (), **kwargs: Any) -> None:
        if not 0 <= rate <= 1:
            raise ArgumentError(f"Dropout expects a rate between 0 and 1, but got {rate}.")
        super().__init__(**kwargs)
        self._rate, self._axes = rate, axes

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Dropout(x, p=self._rate, axes=self._axes, name="fwd") if self._rate else F.identity(x)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p = {self._rate}, axes={self._axes})"


class Embedding(HybridBlock):
    """`weight[x]`, with `weight` of shape (input_dim, output_dim): ids (...) give (..., output_dim).

    With `sparse_grad` the weight's gradient is `row_sparse`, and stores only the rows that were read.
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: "InitializerLike | None" = None,
        sparse_grad: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._input_dim = positive(self, "input_dim", input_dim)
        self._output_dim = positive(self, "output_dim", output_dim)
        self.weight = self.params.get(
            "weight",
            shape=(input_dim, output_dim),
            dtype=dtype,
            init=weight_initializer,
            allow_deferred_init=True,
            grad_stype="row_sparse" if sparse_grad else "default",
        )

    def hybrid_forward(self, F: Any, x: Any, weight: Any) -> Any:
        return F.Embedding(
            x,
            weight,
            input_dim=self._input_dim,
            output_dim=self._output_dim,
            dtype=self.weight.dtype,
            sparse_grad=self.weight._grad_stype == "row_sparse",
            name="fwd",
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._input_dim} -> {self._output_dim}, {self.weight.dtype})"


class Flatten(HybridBlock):
    """Joins all axes but the first: (batch, a, b, ...) gives (batch, a * b * ...)."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Flatten(x)

    def __repr__(self) -> str:
        return type(self).__name__


_ELSEWHERE = """Activation BatchNorm BatchNormReLU Block GroupNorm HybridLambda HybridSequential InstanceNorm
Lambda LayerNorm Sequential"""
"""What else MXNet has in its module of this name."""

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        return lazy_attribute(__name__, name, dict.fromkeys(_ELSEWHERE.split(), "gluonlike.nn"))


class SparseEmbedding(Block):
    """`weight[x]`, with `weight` of shape (input_dim, output_dim): ids (...) give (..., output_dim).

    The weight and its gradient are `row_sparse`. For a layer that can be hybridized, and costs the same,
    use `Embedding(sparse_grad=True)`.
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: "InitializerLike | None" = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._sizes = positive(self, "input_dim", input_dim), positive(self, "output_dim", output_dim)
        self.weight = self.params.get(
            "weight",
            shape=self._sizes,
            dtype=dtype,
            init=weight_initializer,
            stype="row_sparse",
            grad_stype="row_sparse",
        )

    def forward(self, x: Any) -> Any:
        return nd.Embedding(x, self.weight.data(x.context), *self._sizes, sparse_grad=True)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._sizes[0]} -> {self._sizes[1]}, {self.weight.dtype})"
