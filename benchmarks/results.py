"""What a race measured, and the comparisons drawn from it."""

import math
from dataclasses import dataclass

from benchmarks.contenders import GLUONLIKE, PYTORCH, Contender
from benchmarks.models import Model
from benchmarks.quantized_models import Quantized

FLOAT32_NOISE = 2**-22
"""The fall of a loss may be only some twenty of its last bits."""
BFLOAT16_NOISE = 0.05
"""Of the mean size of an output. Each framework rounds in other places."""
BFLOAT16_LOSS_NOISE = 2e-4
"""Of the loss. Rounding the weights hides a smaller fall."""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_memory: float
    memory_growth: float
    fingerprint: list[float]


@dataclass(frozen=True)
class Standings:
    """Everyone's measurement of one model. That of a contender who failed is None."""

    model: Model
    measurements: dict[Contender, Measurement | None]
    # gluonlike on a second model in the same race, for a target that compares the two.
    beside: Measurement | None = None

    @property
    def ours(self) -> Measurement | None:
        return self.measurements.get(GLUONLIKE)

    @property
    def peers(self) -> dict[Contender, Measurement]:
        """The peers that finished."""
        return {peer: found for peer, found in self.measurements.items() if found and peer != GLUONLIKE}

    @property
    def complete(self) -> bool:
        return all(self.measurements.values())

    def ratio(self, contender: Contender) -> float | None:
        """How many times faster than the fastest peer a contender is."""
        found = self.measurements.get(contender)
        if not found or not self.peers:
            return None
        return min(peer.seconds for peer in self.peers.values()) / found.seconds

    def computes_something_else(self, contender: Contender) -> bool:
        """Whether a contender's results differ from PyTorch's or, without PyTorch, the first peer's.

        Those of a quantized model are compared with the float model's instead.
        """
        found = self.measurements.get(contender)
        if not found:
            return False
        reference = self.peers.get(PYTORCH) or next(iter(self.peers.values()), found)
        if isinstance(self.model, Quantized):
            reference = self.beside or found
        share = BFLOAT16_LOSS_NOISE if self.model.trains else BFLOAT16_NOISE
        noise = abs(reference.fingerprint[0]) * (
            FLOAT32_NOISE if self.model.precision == "float32" else share
        )
        return not all(
            math.isclose(value, expected, rel_tol=self.model.tolerance, abs_tol=noise)
            for value, expected in zip(found.fingerprint, reference.fingerprint, strict=True)
        )
