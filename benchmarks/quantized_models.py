"""Inference in 8 bits, and the generation of text that it is measured on."""

from dataclasses import dataclass

from benchmarks.models import GATES, Model, product_flops


@dataclass(frozen=True, kw_only=True)
class Generation(Model):
    """A language model that writes `tokens` words, each the likeliest after the one before."""

    vocabulary: int
    width: int
    layers: int
    tokens: int

    @property
    def trains(self) -> bool:
        return False

    def flops(self) -> int:
        weights = self.layers * GATES["lstm"] * 2 * self.width**2 + self.width * self.vocabulary
        return product_flops(self.tokens, weights, trains=False)


@dataclass(frozen=True, kw_only=True)
class Quantized(Model):
    """What `quantize_net` makes of another model: calibrated on its image, or dynamic for text."""

    original: Model
    with_peers: bool = False

    @property
    def trains(self) -> bool:
        return False

    @property
    def tolerance(self) -> float:
        return 0.05  # Of the float model's results.

    @property
    def has_peers(self) -> bool:
        return self.with_peers

    def is_written_for(self, script: str) -> bool:
        return script == "gluon"

    def unmet_need(self) -> str | None:
        return self.original.unmet_need()

    def flops(self) -> int:
        return self.original.flops()
