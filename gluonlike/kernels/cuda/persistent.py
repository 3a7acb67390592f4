"""Persistent RNN kernel: all time steps in one launch, for layers so small that launches would dominate.

Sequences do not interact, so one block takes one sequence from start to end, and no block ever waits
for another.
"""

from gluonlike.kernels.backend import RecurrentStep
from gluonlike.kernels.cuda.evaluate import Emitter
from gluonlike.kernels.cuda.source import CudaKernel, block
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import ceil_div
from gluonlike.kernels.view import View

_MOST_UNITS = 128
"""Each block reads all the weights at every step, so they must be few enough to stay cached."""
_DEEPEST = 4 * _MOST_UNITS


def fits(step: RecurrentStep) -> bool:
    return step.weights.columns <= _MOST_UNITS and step.weights.depth <= _DEEPEST


def launch_persistent(program: ProgramBuilder, step: RecurrentStep, reverse: bool) -> None:
    address, depth, units, transposed, gates = step.weights
    if transposed:  # Neighbouring threads should read neighbouring weights.
        rows = View.contiguous(program.scratch(depth * gates * units, address.dtype), depth, gates * units)
        program.backend.copy(program, View.contiguous(address, gates * units, depth).permute((1, 0)), rows)
        address = rows.address
    steps, batch, _ = step.factor.shape
    kernel = CudaKernel("recur")
    kernel.pointer("weights", address)
    kernel.integers(
        steps=steps,
        batch=batch,
        depth=depth,
        units=units,
        first=steps - 1 if reverse else 0,
        direction=-1 if reverse else 1,
        lag=step.lag,
    )

    def place(name: str, array: View, time: str = "time", column: str = "unit") -> str:
        *leading, is_spread = array.strides_in((steps, batch, array.shape[-1]))
        by_time, by_row = (
            kernel.integer(f"{name}_stride{axis}", stride) for axis, stride in enumerate(leading)
        )
        terms = kernel.pointer(name, array.address), f"{time} * {by_time}", f"row * {by_row}"
        return " + ".join([*terms, *[column] * is_spread])

    factor = place("factor", step.factor, time="source", column="k")
    reads = [f"get({place(f'read{number}', array)})" for number, array in enumerate(step.reads)]
    writes = [place(f"write{number}", array) for number, array in enumerate(step.writes)]
    sums = [f"sum{gate}" for gate in range(gates)]
    emitter = Emitter(kernel, step.formula, sums + reads)
    products = (
        f"{total} = fmaf(state[k], get(weights + (k * {gates} + {gate}) * units + unit), {total});"
        for gate, total in enumerate(sums)
    )
    body = block(
        "for (Index time = first; time >= 0 && time < steps; time += direction)",
        "const Index source = time + lag, length = source >= 0 && source < steps ? depth : 0;",
        f"for (Index k = threadIdx.x; k < length; k += blockDim.x) state[k] = get({factor});",
        "__syncthreads();",
        block(
            "for (Index unit = threadIdx.x; unit < units; unit += blockDim.x)",
            *(f"float {total} = 0;" for total in sums),
            block("for (Index k = 0; k < length; k++)", *products),
            emitter.statements(),
            *(f"put({target}, {result});" for target, result in zip(writes, emitter.results, strict=True)),
        ),
        "__syncthreads();",
    )
    body = f"__shared__ float state[{_DEEPEST}];\n" + block(
        "for (Index row = blockIdx.x; row < batch; row += gridDim.x)", body
    )
    kernel.launch(program, body, batch, ceil_div(units, 32) * 32)
