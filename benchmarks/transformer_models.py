"""Training a Transformer."""

from dataclasses import dataclass

from benchmarks.models import Model, product_flops


@dataclass(frozen=True, kw_only=True)
class Gpt(Model):
    """A decoder-only Transformer with GELU and learned positions, trained on cross-entropy by Adam.

    The Gluon script writes causal attention by hand. PyTorch calls `scaled_dot_product_attention`.
    """

    vocabulary: int
    width: int
    heads: int
    layers: int
    steps: int
    batch: int

    def flops(self) -> int:
        attention = self.steps * self.width  # The keys and the values, of which a query sees half on average.
        weights = self.layers * (12 * self.width**2 + attention) + self.width * self.vocabulary
        return product_flops(self.batch * self.steps, weights, trains=True)
