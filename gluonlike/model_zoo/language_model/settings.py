"""The choices that define a language model and its training."""

import math
from dataclasses import dataclass

from gluonlike.errors import ArgumentError
from gluonlike.support.messages import argument

CELLS = ("lstm", "gru", "rnn_tanh", "rnn_relu")
DTYPES = ("float32", "bfloat16")


@dataclass(frozen=True)
class Architecture:
    """The shape of a `WordLanguageModel`. With `tied`, the decoder uses the embedding's weights."""

    cell: str = "lstm"
    embedding_size: int = 200
    hidden_size: int = 200
    layers: int = 2
    dropout: float = 0.2
    tied: bool = False

    def __post_init__(self) -> None:
        _require(self, "cell", self.cell in CELLS, f"one of {', '.join(CELLS)}")
        _require_counts(self, "embedding_size", "hidden_size", "layers")
        _require(self, "dropout", 0 <= self.dropout < 1, "at least 0 and below 1")
        if self.tied and self.embedding_size != self.hidden_size:
            raise ArgumentError(
                f"Tied weights need equal {argument('embedding_size')} and {argument('hidden_size')}, "
                f"but got {self.embedding_size} and {self.hidden_size}."
            )


@dataclass(frozen=True)
class Recipe:
    """How a `TrainingRun` trains: SGD on the mean loss per token, over `steps` steps of `batch_size` streams.

    Gradients are clipped to the joint norm `clip`. The learning rate is divided by `anneal` after each epoch
    that does not improve on the best validation loss. Words seen fewer than `min_count` times are unknown.
    `dtype` is that of the products in training. The weights and validation stay in float32.
    """

    epochs: int = 10
    learning_rate: float = 20.0
    anneal: float = 4.0
    clip: float = 0.25
    steps: int = 35
    batch_size: int = 20
    min_count: int = 1
    seed: int = 1
    dtype: str = "float32"

    def __post_init__(self) -> None:
        _require_counts(self, "epochs", "steps", "batch_size", "min_count")
        _require(self, "learning_rate", 0 < self.learning_rate < math.inf, "positive and finite")
        _require(self, "anneal", 1 <= self.anneal < math.inf, "at least 1 and finite")
        _require(self, "clip", self.clip > 0, "positive")
        _require(self, "dtype", self.dtype in DTYPES, " or ".join(DTYPES))


def _require_counts(settings: object, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        _require(settings, name, hasattr(value, "__index__") and value >= 1, "a positive integer")


def _require(settings: object, name: str, holds: bool, expected: str) -> None:
    if not holds:
        raise ArgumentError(f"{argument(name)} must be {expected}, but got {getattr(settings, name)!r}.")
