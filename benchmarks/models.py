"""What is computed, described without any framework."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

Precision = Literal["float32", "bfloat16"]

GATES = {"lstm": 4, "gru": 3, "elman": 1}

SGD_RATE = 1.0
# So small that the one batch is never memorised: vanishing gradients would time denormal arithmetic.
ADAM_RATE = 1e-6


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """The sizes of one repeatable step."""

    precision: Precision = "float32"
    """With bfloat16, each framework uses its own mixed precision."""

    @property
    def trains(self) -> bool:
        return True

    @property
    def tolerance(self) -> float:
        """The relative difference allowed between two frameworks' results."""
        return 0.05

    @property
    def has_peers(self) -> bool:
        """Whether other frameworks run it too."""
        return True

    def is_written_for(self, script: str) -> bool:
        """Whether this module of `frameworks` can build it."""
        return True

    def unmet_need(self) -> str | None:
        """Why it cannot run here, if it cannot."""
        return None

    @abstractmethod
    def flops(self) -> int:
        """The arithmetic that a step cannot avoid, or 0 if unknown: for a network, its matrix products'."""


def product_flops(rows: int, weights: int, *, trains: bool, weights_on_data: int = 0) -> int:
    """Training adds a product for each weight's gradient, and one for its input's unless that is data."""
    return 2 * rows * (3 * weights - weights_on_data if trains else weights)


@dataclass(frozen=True, kw_only=True)
class LanguageModel(Model):
    """Embedding, dropout, LSTM and Dense, trained on cross-entropy by SGD."""

    vocabulary: int
    width: int
    layers: int
    steps: int
    batch: int
    dropout: float = 0.5

    @property
    def tolerance(self) -> float:
        return 0.2  # Each framework draws its own dropout masks.

    def flops(self) -> int:
        weights = self.layers * GATES["lstm"] * 2 * self.width**2 + self.width * self.vocabulary
        return product_flops(self.steps * self.batch, weights, trains=True)


@dataclass(frozen=True, kw_only=True)
class Recurrent(Model):
    """A fused recurrent layer, trained on squared error by SGD or only run forward."""

    kind: Literal["lstm", "gru", "elman"]
    width: int
    layers: int
    steps: int
    batch: int
    bidirectional: bool = False
    inference: bool = False

    @property
    def trains(self) -> bool:
        return not self.inference

    @property
    def directions(self) -> int:
        return 2 if self.bidirectional else 1

    def flops(self) -> int:
        gate_units = self.directions * GATES[self.kind] * self.width
        input_widths = [self.width] + [self.directions * self.width] * (self.layers - 1)
        weights = sum(gate_units * (input_width + self.width) for input_width in input_widths)
        return product_flops(
            self.steps * self.batch, weights, trains=self.trains, weights_on_data=gate_units * self.width
        )


@dataclass(frozen=True, kw_only=True)
class UnrolledCell(Model):
    """An LSTM cell applied step by step, trained on squared error by SGD."""

    width: int
    steps: int
    batch: int
    peepholes: bool = False

    def flops(self) -> int:
        matrix = GATES["lstm"] * self.width**2
        return product_flops(self.steps * self.batch, 2 * matrix, trains=True, weights_on_data=matrix)


@dataclass(frozen=True, kw_only=True)
class Perceptron(Model):
    """Dense layers with ReLU between them, trained on cross-entropy by Adam."""

    widths: tuple[int, ...]
    batch: int

    def flops(self) -> int:
        matrices = [inputs * outputs for inputs, outputs in pairwise(self.widths)]
        return product_flops(self.batch, sum(matrices), trains=True, weights_on_data=matrices[0])


@dataclass(frozen=True, kw_only=True)
class SparseLookup(Model):
    """An embedding with row-sparse gradients, trained on squared error by lazy updates."""

    rows: int
    width: int
    lookups: int
    optimizer: Literal["sgd", "adam", "adagrad"]
    hybridized: bool

    def is_written_for(self, script: str) -> bool:
        return script == "gluon"

    def flops(self) -> int:
        return 0


@dataclass(frozen=True, kw_only=True)
class Additions(Model):
    """A chain of eager additions of small arrays."""

    size: int
    count: int
    in_numpy_mode: bool = False

    @property
    def trains(self) -> bool:
        return False

    def flops(self) -> int:
        return self.size * self.count
