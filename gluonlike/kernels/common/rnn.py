"""Fused recurrent layers.

One large GEMM projects all inputs. Each time step is then the recurrent GEMM, with the cell's formula as
its epilogue. A projected LSTM adds a second GEMM to each step.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from gluonlike.kernels.backend import Matrix, RecurrentStep
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.common.elementwise import has_loop_dtypes
from gluonlike.kernels.expression import Recorder, Term, record
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import WITH_ADDEND, implements
from gluonlike.kernels.view import View
from gluonlike.ops.nn.rnn.layer import RNNLayer, RNNLayerGradient, RNNLayerOptions


class StepEpilogue:
    """Records the epilogue of a GEMM that runs once per time step."""

    def __init__(self, program: ProgramBuilder, weights: Matrix, lengths: View | None, steps: int) -> None:
        self.m = Recorder()
        self.products = [self.m.input() for _ in range(weights.gates)]
        self._weights = weights
        self._reads: list[View] = []
        self._writes: list[tuple[View, Any]] = []
        self._active = None
        if lengths is not None:
            clock = program.shared(("clock", steps), steps, functools.partial(_count_steps, program, steps))
            limit = self.read(View.contiguous(lengths.address, *lengths.shape, 1))
            self._active = limit >= self.read(View.contiguous(clock, steps, 1, 1))

    def read(self, array: View) -> Term:
        self._reads.append(array)
        return self.m.input()

    def write(self, array: View, value: Any, beyond_length: Any = None) -> None:
        if self._active is not None and beyond_length is not None:
            value = self.m.where(self._active, value, beyond_length)
        self._writes.append((array, value))

    def finish(self, factor: View, lag: int = 0) -> RecurrentStep:
        formula = self.m.finish([value for _, value in self._writes])
        return RecurrentStep(
            factor, lag, self._weights, formula, self._reads, [array for array, _ in self._writes]
        )


def _count_steps(program: ProgramBuilder, steps: int, clock: Address) -> None:
    program.backend.loop(
        program, record(lambda m: m.column() + 1, inputs=0), (steps,), [], [View.contiguous(clock, steps)]
    )


def _by_name(names: Sequence[str], arrays: Sequence[View]) -> dict[str, View]:
    return dict(zip(names, arrays, strict=True))


def _before_and_after(op: RNNLayerOptions, history: View) -> tuple[View, View]:
    earlier, later = (history.narrow(0, start, history.shape[0] - 1) for start in (0, 1))
    return (later, earlier) if op.reverse else (earlier, later)


def _previous_memory(op: RNNLayerOptions, step: StepEpilogue, arrays: Mapping[str, View]) -> Term | None:
    return step.read(_before_and_after(op, arrays["memories"])[0]) if op.cell.has_memory else None


@implements(RNNLayer, on="all", when=has_loop_dtypes, eager_from=0)
def bind_rnn_layer(
    program: ProgramBuilder, op: RNNLayer, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    given, out, cell = _by_name(op.input_names(), inputs), _by_name(op.result_names(), outputs), op.cell
    steps, batch, features = given["data"].shape
    width, units = given["hidden"].shape[1], given["i2h_bias"].shape[0] // cell.gates
    hiddens_before, hiddens_after = _before_and_after(op, out["hiddens"])
    saved_gates = out["saved_gates"].split(cell.saved_gates)

    # The input projections go into the buffer that each step then overwrites with its residuals.
    program.backend.gemm(
        program,
        View.contiguous(given["data"].address, steps * batch, features),
        Matrix(given["i2h_weight"].address, features, cell.gates * units, transposed=True),
        WITH_ADDEND,
        [given["i2h_bias"]],
        [
            View(
                out["saved_gates"].address,
                (steps * batch, cell.gates * units),
                out["saved_gates"].strides[1:],
            )
        ],
    )

    def epilogue(weights: Matrix) -> StepEpilogue:
        return StepEpilogue(program, weights, given.get("lengths"), steps)

    step = last = epilogue(Matrix(given["h2h_weight"].address, width, units, True, cell.gates))
    from_input = [step.read(gate) for gate in saved_gates[: cell.gates]]
    biases = given["h2h_bias"].split(cell.gates)
    from_state = [product + step.read(bias) for product, bias in zip(step.products, biases, strict=True)]
    previous = None if op.projected else step.read(hiddens_before)
    previous_memory = _previous_memory(op, step, out)
    hidden, memory, values = cell.step(step.m, from_input, from_state, previous, previous_memory)
    for array, value in zip(saved_gates, values, strict=True):
        step.write(array, value)
    if cell.has_memory:
        step.write(_before_and_after(op, out["memories"])[1], memory, beyond_length=previous_memory)
    if op.projected:
        step.write(out["unprojected"], hidden)
        last = epilogue(Matrix(given["h2r_weight"].address, units, width, transposed=True))
        (hidden,), previous = last.products, last.read(hiddens_before)
    last.write(hiddens_after, hidden, beyond_length=previous)
    last.write(out["output"], hidden, beyond_length=0)

    states = list(zip(op.present("hidden", "memory"), op.present("hiddens", "memories"), strict=True))
    first, final = (steps, 0) if op.reverse else (0, steps)
    for state, history in states:
        program.backend.copy(program, given[state], out[history].at(first))
    products = [step.finish(hiddens_before), *([last.finish(out["unprojected"])] if op.projected else [])]
    program.backend.recur(program, products, op.reverse)
    for state, history in states:
        program.backend.copy(program, out[history].at(final), out[state])


@implements(RNNLayerGradient, on="all", when=has_loop_dtypes, eager_from=0)
def bind_rnn_layer_gradient(
    program: ProgramBuilder, op: RNNLayerGradient, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    given, out, cell = _by_name(op.input_names(), inputs), _by_name(op.output_names(), outputs), op.cell
    steps, _, width = given["d_output"].shape
    units = given["h2h_weight"].shape[0] // cell.gates
    recurrent = Matrix(given["h2h_weight"].address, cell.gates * units, width, transposed=False)
    d_from_state = out.get("d_from_state", out["d_from_input"])

    def epilogue(weights: Matrix) -> StepEpilogue:
        return StepEpilogue(program, weights, given.get("lengths"), steps)

    # Between steps, d_hidden carries the part of the gradient that bypasses the recurrent GEMM.
    first = step = epilogue(recurrent)
    d_state = first.products[0] + first.read(out["d_hidden"])
    d_hidden = d_state + first.read(given["d_output"])
    if op.projected:
        first.write(out["d_projected"], d_hidden, beyond_length=0)
        step = epilogue(Matrix(given["h2r_weight"].address, width, units, transposed=False))
        (d_hidden,) = step.products
    d_memory = step.read(out["d_memory"]) if cell.has_memory else None
    saved_gates = [step.read(array) for array in given["saved_gates"].split(cell.saved_gates)]
    previous = None if op.projected else step.read(_before_and_after(op, given["hiddens"])[0])
    d = cell.gradient(step.m, d_hidden, d_memory, saved_gates, previous, _previous_memory(op, step, given))
    for name, values in zip(
        op.present("d_from_input", "d_from_state"), (d.from_input, d.from_state), strict=False
    ):
        for array, value in zip(out[name].split(cell.gates), values, strict=True):
            step.write(array, value, beyond_length=0)
    first.write(out["d_hidden"], d.hidden, beyond_length=d_state)
    if cell.has_memory:
        step.write(out["d_memory"], d.memory, beyond_length=d_memory)

    for state in op.present("d_hidden", "d_memory"):
        program.backend.copy(program, given[state], out[state])
    products = [
        first.finish(d_from_state, lag=-1 if op.reverse else 1),
        *([step.finish(out["d_projected"])] if op.projected else []),
    ]
    program.backend.recur(program, products, not op.reverse)
    carried = [out["d_hidden"]]
    last = d_from_state.at(steps - 1 if op.reverse else 0)
    program.backend.gemm(program, last, recurrent, WITH_ADDEND, carried, carried)
