"""Fused recurrent layers.

One large product projects all inputs. Each time step is then one launch: the recurrent product, with
the cell's formula as its epilogue. A projection adds a second.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gluonlike.kernels.cpu.binding import implements
from gluonlike.kernels.cpu.panels import Weights
from gluonlike.kernels.cpu.producers import WITH_ADDEND
from gluonlike.kernels.cpu.product import launch_product
from gluonlike.kernels.cpu.rows import launch_copy
from gluonlike.kernels.cpu.strided import Strided
from gluonlike.kernels.expression import Recorder, Term
from gluonlike.kernels.jit.program import Located, ProgramBuilder
from gluonlike.ops.sweep import Sweep, SweepGradient, SweepOptions


class Step:
    """Records the epilogue of a product that runs once per time step.

    Operands of three axes have time as the first. The others are the same at every step.
    """

    def __init__(
        self, program: ProgramBuilder, weights: Weights, lengths: Strided | None, steps: int
    ) -> None:
        self.m = Recorder()
        self.products = [self.m.input() for _ in range(weights.gates)]
        self._program, self._weights = program, weights.packed(program)
        self._inputs: list[Strided] = []
        self._outputs: list[tuple[Strided, Any]] = []
        self._active = None
        if lengths is not None:
            clock = Strided.contiguous(
                program.constant(np.arange(1, steps + 1, dtype=np.float32)), steps, 1, 1
            )
            self._active = self.read(Strided.contiguous(lengths.address, *lengths.shape, 1)) >= self.read(
                clock
            )

    def read(self, array: Strided) -> Term:
        self._inputs.append(array)
        return self.m.input()

    def write(self, array: Strided, value: Any, beyond_length: Any = None) -> None:
        if self._active is not None and beyond_length is not None:
            value = self.m.where(self._active, value, beyond_length)
        self._outputs.append((array, value))

    def launcher(self) -> Callable[[int, Strided], None]:
        """`launch(time, a)` multiplies `a` by the weights and finishes that step."""
        formula = self.m.finish([value for _, value in self._outputs])

        def launch(time: int, a: Strided) -> None:
            inputs, outputs = (
                [array.at(time) if len(array.shape) == 3 else array for array in arrays]
                for arrays in (self._inputs, [array for array, _ in self._outputs])
            )
            launch_product(self._program, a, self._weights, formula, inputs, outputs)

        return launch


def _by_name(names: Sequence[str], arrays: Sequence[Located]) -> dict[str, Strided]:
    return dict(zip(names, map(Strided.of, arrays), strict=True))


def _before_and_after(op: SweepOptions, history: Strided) -> tuple[Strided, Strided]:
    earlier, later = (history.narrow(0, start, history.shape[0] - 1) for start in (0, 1))
    return (later, earlier) if op.reverse else (earlier, later)


def _previous_memory(op: SweepOptions, step: Step, arrays: Mapping[str, Strided]) -> Term | None:
    return step.read(_before_and_after(op, arrays["memories"])[0]) if op.cell.has_memory else None


@implements(Sweep, eager_from=0)
def bind_sweep(
    program: ProgramBuilder, op: Sweep, inputs: Sequence[Located], outputs: Sequence[Located]
) -> None:
    given, out, cell = _by_name(op.input_names(), inputs), _by_name(op.result_names(), outputs), op.cell
    steps, batch, features = given["data"].shape
    width, units = given["hidden"].shape[1], given["i2h_bias"].shape[0] // cell.gates
    hiddens_before, hiddens_after = _before_and_after(op, out["hiddens"])
    kept = out["kept"].split(cell.kept)

    # The input projections wait where each step will leave what it keeps.
    launch_product(
        program,
        Strided.contiguous(given["data"].address, steps * batch, features),
        Weights(given["i2h_weight"].address, features, cell.gates * units, transposed=True),
        WITH_ADDEND,
        [given["i2h_bias"]],
        [Strided(out["kept"].address, (steps * batch, cell.gates * units), out["kept"].strides[1:])],
    )

    def epilogue(weights: Weights) -> Step:
        return Step(program, weights, given.get("lengths"), steps)

    step = last = epilogue(Weights(given["h2h_weight"].address, width, units, True, cell.gates))
    from_input = [step.read(gate) for gate in kept[: cell.gates]]
    biases = given["h2h_bias"].split(cell.gates)
    from_state = [product + step.read(bias) for product, bias in zip(step.products, biases, strict=True)]
    previous = None if op.projected else step.read(hiddens_before)
    previous_memory = _previous_memory(op, step, out)
    hidden, memory, values = cell.step(step.m, from_input, from_state, previous, previous_memory)
    for array, value in zip(kept, values, strict=True):
        step.write(array, value)
    if cell.has_memory:
        step.write(_before_and_after(op, out["memories"])[1], memory, beyond_length=previous_memory)
    if op.projected:
        step.write(out["unprojected"], hidden)
        last = epilogue(Weights(given["h2r_weight"].address, units, width, transposed=True))
        (hidden,), previous = last.products, last.read(hiddens_before)
    last.write(hiddens_after, hidden, beyond_length=previous)
    last.write(out["output"], hidden, beyond_length=0)

    states = list(zip(op.present("hidden", "memory"), op.present("hiddens", "memories"), strict=True))
    first, final = (steps, 0) if op.reverse else (0, steps)
    for state, history in states:
        launch_copy(program, given[state], out[history].at(first))
    advance, project = step.launcher(), last.launcher()
    for time in op.times(steps):
        advance(time, hiddens_before.at(time))
        if op.projected:
            project(time, out["unprojected"].at(time))
    for state, history in states:
        launch_copy(program, out[history].at(final), out[state])


@implements(SweepGradient, eager_from=0)
def bind_sweep_gradient(
    program: ProgramBuilder, op: SweepGradient, inputs: Sequence[Located], outputs: Sequence[Located]
) -> None:
    given, out, cell = _by_name(op.input_names(), inputs), _by_name(op.output_names(), outputs), op.cell
    steps, _, width = given["d_output"].shape
    units = given["h2h_weight"].shape[0] // cell.gates
    recurrent = Weights(given["h2h_weight"].address, cell.gates * units, width, transposed=False)
    d_from_state = out.get("d_from_state", out["d_from_input"])

    def epilogue(weights: Weights) -> Step:
        return Step(program, weights, given.get("lengths"), steps)

    # Between steps, d_hidden carries the part of the gradient that bypasses the recurrent product.
    first = step = epilogue(recurrent)
    d_state = first.products[0] + first.read(out["d_hidden"])
    d_hidden = d_state + first.read(given["d_output"])
    if op.projected:
        first.write(out["d_projected"], d_hidden, beyond_length=0)
        step = epilogue(Weights(given["h2r_weight"].address, width, units, transposed=False))
        (d_hidden,) = step.products
    d_memory = step.read(out["d_memory"]) if cell.has_memory else None
    kept = [step.read(array) for array in given["kept"].split(cell.kept)]
    previous = None if op.projected else step.read(_before_and_after(op, given["hiddens"])[0])
    d = cell.gradient(step.m, d_hidden, d_memory, kept, previous, _previous_memory(op, step, given))
    for name, values in zip(
        op.present("d_from_input", "d_from_state"), (d.from_input, d.from_state), strict=False
    ):
        for array, value in zip(out[name].split(cell.gates), values, strict=True):
            step.write(array, value, beyond_length=0)
    first.write(out["d_hidden"], d.hidden, beyond_length=d_state)
    if cell.has_memory:
        step.write(out["d_memory"], d.memory, beyond_length=d_memory)

    for state in op.present("d_hidden", "d_memory"):
        launch_copy(program, given[state], out[state])
    retreat, unproject = first.launcher(), step.launcher()
    from_later = d_from_state.at(0).narrow(1, 0, 0)  # Nothing follows the last step.
    for time in reversed(op.times(steps)):
        retreat(time, from_later)
        if op.projected:
            unproject(time, out["d_projected"].at(time))
        from_later = d_from_state.at(time)
    launch_product(
        program, from_later, recurrent.packed(program), WITH_ADDEND, [out["d_hidden"]], [out["d_hidden"]]
    )
