"""Workloads in which no size comes twice in a step, and none again before a hundred others have."""

import random
from dataclasses import dataclass

from benchmarks.models import GATES, Model, product_flops


@dataclass(frozen=True, kw_only=True)
class Decoding(Model):
    """Transformer layers that take and return their keys and values. A step decodes `tokens`, one by one."""

    width: int
    heads: int
    layers: int
    tokens: int

    @property
    def trains(self) -> bool:
        return False

    @property
    def tolerance(self) -> float:
        return 0.002

    def is_written_for(self, script: str) -> bool:
        return script != "onnx_runtime"

    def flops(self) -> int:
        attention = self.tokens * self.width  # The keys and the values, at the cache's mean length.
        return product_flops(self.tokens, self.layers * (12 * self.width**2 + attention), trains=False)


@dataclass(frozen=True, kw_only=True)
class Tagging(Model):
    """Embedding, BiLSTM, LayerNorm and two Dense layers, trained on cross-entropy by Adam.

    A step is an epoch: one batch of each length, in a mixed order.
    """

    vocabulary: int
    width: int
    layers: int
    tags: int
    batch: int
    shortest: int
    longest: int

    @property
    def lengths(self) -> list[int]:
        ordered = range(self.shortest, self.longest + 1)
        return random.Random(0).sample(ordered, len(ordered))

    def flops(self) -> int:
        inputs = self.width + (self.layers - 1) * 2 * self.width
        recurrent = 2 * GATES["lstm"] * self.width * (inputs + self.layers * self.width)
        weights = recurrent + self.width * (2 * self.width + self.tags)
        return product_flops(self.batch * sum(self.lengths), weights, trains=True)
