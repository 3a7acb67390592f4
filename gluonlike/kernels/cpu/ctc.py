"""The forward-backward algorithm of CTC. Each task takes one sequence, a vector of states at a time.

Log-probabilities grow with the sequence, so they are float64. Only their differences are float32.
"""

import math
from collections.abc import Iterator, Sequence

from llvmlite import ir

from gluonlike.core.op import Op
from gluonlike.core.types import FLOAT32, FLOAT64, ArrayType
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, kernel
from gluonlike.kernels.cpu.llvm.values import F64, Bool, Int, Pointer, Vector
from gluonlike.kernels.cpu.llvm.vector_math import exp, log
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import implements
from gluonlike.kernels.view import View
from gluonlike.ops.nn.ctc import Occupancy, PathLoss

_MARGIN = 32
"""Impossible states between two rows, so that a vector can be read at any state, and two beyond it."""


def _log_sum(*terms: Vector) -> Vector:
    peak = terms[0].lift(-1e300)
    for term in terms:
        peak = (term > peak).select(term, peak)
    first, *others = (exp((term - peak).to_single()) for term in terms)
    return peak + log(sum(others, first)).to_double()


class Lattice:
    """Emits the sweeps over one sequence. Its scratch memory has a row for each time, and six more."""

    def __init__(self, k: Builder, arguments: Arguments) -> None:
        emissions, classes, steps, lengths, scratch = (arguments.pointer() for _ in range(5))
        self.times, batch, self.width = (arguments.integer() for _ in range(3))
        self.k, self.stride, self._pitch = k, batch * self.width, self.width + _MARGIN
        self.emissions = emissions + k.task * self.width
        self.steps = steps.word(k.task).load_int().at_least(0).at_most(self.times)
        self.states = (2 * lengths.word(k.task).load_int().at_least(0) + 1).at_most(self.width)
        self._rows = scratch.word(k.thread * (self.times + 6) * self._pitch)
        # After the forward rows come two for the backward sweep, and the cost of skipping into each state.
        self._skips = self.row(self.steps + 3)
        for position in k.range(0, (self.steps + 4) * self._pitch + _MARGIN, k.lanes):
            self._store(self._rows.word(position), k.vector(-math.inf).to_double())
        classes = classes.word(k.task * self.width)
        for state in k.range(2, self.states):
            with k.when(classes.word(state).load_int() != classes.word(state - 2).load_int()):
                self._zero(self._skips.word(state))

    def row(self, number: Int | int) -> Pointer:
        return self._rows.word(self._pitch * number + _MARGIN)

    def load(self, address: Pointer) -> Vector:
        return Vector(
            self.k.code, self.k.code.load(address.ir, typ=ir.VectorType(F64, self.k.lanes), align=1)
        )

    def forward(self) -> Vector:
        """Fill row `t + 1` for each time `t`, and return the log-likelihood in every lane."""
        self._zero(self.row(0))
        for time in self.k.range(0, self.steps):
            for _ in self._advance(time, self.row(time), self.row(time + 1), 1):
                pass
        ends = self.load(self.row(self.steps).word(self.states - 2))
        return _log_sum(*(ends.shuffle(ends, [lane] * self.k.lanes) for lane in range(2)))

    def backward(self) -> Iterator[tuple[Int, Int, Bool, Vector]]:
        """Gives times, states, their mask, and the log-probability of all that follows them."""
        self._zero(self.row(self.steps + 1).word(self.states - 1))
        for step in self.k.range(0, self.steps):
            time = self.steps - 1 - step
            previous, current = (self.row(self.steps + 1 + (step + ahead & 1)) for ahead in range(2))
            for state, mask, arrived in self._advance(time, previous, current, -1):
                yield time, state, mask, arrived

    def _advance(
        self, time: Int, previous: Pointer, current: Pointer, direction: int
    ) -> Iterator[tuple[Int, Bool, Vector]]:
        k = self.k
        for state, count in k.blocks(0, self.states, k.lanes):
            mask = k.first_lanes(count)
            stay, move, skip = (self.load(previous.word(state - direction * by)) for by in range(3))
            arrived = _log_sum(stay, move, skip + self.load(self._skips.word(state + (1 - direction))))
            emitted = k.load(self.emissions + (time * self.stride + state), mask).to_double()
            self._store(current.word(state), mask.select(arrived + emitted, -math.inf))
            yield state, mask, arrived

    def _store(self, address: Pointer, values: Vector) -> None:
        self.k.code.store(values.ir, address.ir, align=1)

    def _zero(self, address: Pointer) -> None:
        address.store_int(self.k.integer(0))  # These are also the bits of 0.0.


@kernel
def path_loss(k: Builder, out: Pointer, rest: Arguments) -> None:
    (out + k.task).store_float((0 - Lattice(k, rest).forward()).to_single())


@kernel
def occupancy(k: Builder, out: Pointer, rest: Arguments) -> None:
    lattice = Lattice(k, rest)
    out += k.task * lattice.width
    for time in k.range(0, lattice.times):
        for state, mask in k.spans(0, lattice.width):
            k.store(out + (time * lattice.stride + state), k.vector(0), mask)
    total = lattice.forward()
    for time, state, live, after in lattice.backward():
        through = lattice.load(lattice.row(time + 1).word(state)) + after
        chances = (through == -math.inf).select(0, exp((through - total).to_single()))
        k.store(out + (time * lattice.stride + state), chances, live)


def _is_first_order(op: Op, types: Sequence[ArrayType], backend: Backend) -> bool:
    return type(op) in (PathLoss, Occupancy) and types[0].dtype == FLOAT32


# The reference takes a round of array operations for each time.
@implements(PathLoss, Occupancy, on="cpu", when=_is_first_order, eager_from=1 << 10)
def bind_ctc(program: ProgramBuilder, op: Op, inputs: Sequence[View], outputs: Sequence[View]) -> None:
    times, batch, width = inputs[0].shape
    scratch = program.scratch(thread_count() * (times + 6) * (width + _MARGIN), FLOAT64)
    function = path_loss if isinstance(op, PathLoss) else occupancy
    addresses = [array.address for array in (*outputs, *inputs)]
    program.launch(
        function.variant(),
        *addresses,
        scratch,
        times,
        batch,
        width,
        tasks=batch,
        work=10 * inputs[0].type.size,
    )
