"""The embedding whose weight is a row-sparse parameter."""

from typing import Any

from gluonlike.frontend import nd
from gluonlike.nn.block import Block
from gluonlike.nn.checks import positive
from gluonlike.nn.initializer import InitializerLike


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
