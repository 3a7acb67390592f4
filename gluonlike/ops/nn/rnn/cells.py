"""One time step of each recurrent cell, and its gradient.

These are elementwise formulas (see `ops.elementwise`). Kernels use them as the epilogues of the recurrent
GEMMs, and the reference runs them on operands.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from gluonlike.ops.elementwise import Math, Number


class CellOutput(NamedTuple):
    hidden: Number
    memory: Number
    """The LSTM's cell state. None for the others."""
    saved_gates: Sequence[Number]
    """What `gradient` needs besides the previous state."""


class CellGradient(NamedTuple):
    from_input: Sequence[Number]
    from_state: Sequence[Number]
    hidden: Number
    """For the previous hidden state, apart from what reaches it through the recurrent GEMM."""
    memory: Number


class Cell:
    gates: ClassVar[int]
    saved_gates: ClassVar[int]
    has_memory: ClassVar[bool] = False
    adds_products: ClassVar[bool] = True
    """Whether the results of the two GEMMs are only ever added, so that they have one gradient."""

    def step(
        self,
        m: Math,
        from_input: Sequence[Number],
        from_state: Sequence[Number],
        hidden: Number,
        memory: Number,
    ) -> CellOutput:
        """`from_input` and `from_state` hold, per gate, a GEMM's result with its bias."""
        raise NotImplementedError

    def gradient(
        self,
        m: Math,
        d_hidden: Number,
        d_memory: Number,
        saved_gates: Sequence[Number],
        hidden: Number,
        memory: Number,
    ) -> CellGradient:
        """`hidden` and `memory` are the state before the step."""
        raise NotImplementedError


@dataclass(frozen=True)
class Elman(Cell):
    gates = saved_gates = 1
    relu: bool

    def step(
        self,
        m: Math,
        from_input: Sequence[Number],
        from_state: Sequence[Number],
        hidden: Number,
        memory: Number,
    ) -> CellOutput:
        total = from_input[0] + from_state[0]
        hidden = m.where(total <= 0, 0, total) if self.relu else m.tanh(total)
        return CellOutput(hidden, None, [hidden])

    def gradient(
        self,
        m: Math,
        d_hidden: Number,
        d_memory: Number,
        saved_gates: Sequence[Number],
        hidden: Number,
        memory: Number,
    ) -> CellGradient:
        (out,) = saved_gates
        d_total = [m.where(out <= 0, 0, d_hidden) if self.relu else d_hidden * (1 - out * out)]
        return CellGradient(d_total, d_total, 0, None)


@dataclass(frozen=True)
class GRU(Cell):
    gates, saved_gates, adds_products = 3, 4, False

    def step(
        self,
        m: Math,
        from_input: Sequence[Number],
        from_state: Sequence[Number],
        hidden: Number,
        memory: Number,
    ) -> CellOutput:
        reset = m.sigmoid(from_input[0] + from_state[0])
        update = m.sigmoid(from_input[1] + from_state[1])
        candidate = m.tanh(from_input[2] + reset * from_state[2])
        return CellOutput(
            candidate + update * (hidden - candidate), None, [reset, update, candidate, from_state[2]]
        )

    def gradient(
        self,
        m: Math,
        d_hidden: Number,
        d_memory: Number,
        saved_gates: Sequence[Number],
        hidden: Number,
        memory: Number,
    ) -> CellGradient:
        reset, update, candidate, recalled = saved_gates
        d_candidate = d_hidden * (1 - update) * (1 - candidate * candidate)
        d_reset = d_candidate * recalled * reset * (1 - reset)
        d_update = d_hidden * (hidden - candidate) * update * (1 - update)
        from_input, from_state = [d_reset, d_update, d_candidate], [d_reset, d_update, d_candidate * reset]
        return CellGradient(from_input, from_state, d_hidden * update, None)


@dataclass(frozen=True)
class LSTM(Cell):
    gates, saved_gates, has_memory = 4, 4, True
    clip: tuple[float, float] | None = None
    clip_nan: bool = False
    """Whether clipping turns NaN into the lower bound."""

    def step(
        self,
        m: Math,
        from_input: Sequence[Number],
        from_state: Sequence[Number],
        hidden: Number,
        memory: Number,
    ) -> CellOutput:
        totals = [x + h for x, h in zip(from_input, from_state, strict=True)]
        write, keep, read = (m.sigmoid(totals[gate]) for gate in (0, 1, 3))
        candidate = m.tanh(totals[2])
        memory = self._clipped(m, keep * memory + write * candidate)
        return CellOutput(read * m.tanh(memory), memory, [write, keep, candidate, read])

    def gradient(
        self,
        m: Math,
        d_hidden: Number,
        d_memory: Number,
        saved_gates: Sequence[Number],
        hidden: Number,
        memory: Number,
    ) -> CellGradient:
        write, keep, candidate, read = saved_gates
        unclipped = keep * memory + write * candidate
        clipped = self._clipped(m, unclipped)
        squashed = m.tanh(clipped)
        d_memory = d_memory + d_hidden * read * (1 - squashed * squashed)
        if self.clip:
            d_memory = m.where(clipped == unclipped, d_memory, 0)
        d_totals = [
            d_memory * candidate * write * (1 - write),
            d_memory * memory * keep * (1 - keep),
            d_memory * write * (1 - candidate * candidate),
            d_hidden * squashed * read * (1 - read),
        ]
        return CellGradient(d_totals, d_totals, 0, d_memory * keep)

    def _clipped(self, m: Math, memory: Number) -> Number:
        if not self.clip:
            return memory
        low, high = self.clip
        raised = m.where(memory >= low, memory, low) if self.clip_nan else m.where(memory < low, low, memory)
        return m.where(raised > high, high, raised)
