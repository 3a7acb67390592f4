"""Packing integer weights for the micro-kernel. It happens once per model, so NumPy does it."""

import itertools
from collections.abc import Callable, Hashable

import numpy as np

from gluonlike.core.types import INT8, INT32, Array, ArrayType, Shape
from gluonlike.kernels.binding import ceil_div
from gluonlike.kernels.cpu.arithmetic import Arithmetic
from gluonlike.kernels.cpu.panels import Weights
from gluonlike.kernels.jit.buffers import Address
from gluonlike.kernels.jit.program import HostCall, ProgramBuilder
from gluonlike.kernels.jit.target import current_target
from gluonlike.kernels.strided import View


def pack_integers(
    program: ProgramBuilder,
    weights: View,
    arrange: Callable[[Array], Array],
    shape: Shape,
    arithmetic: Arithmetic,
    padding: int = 0,
) -> Weights:
    """The panels of `arrange(weights)`, seen as `shape`: (gates, columns, pieces, length).

    A row of the left matrix is that many pieces, each of whole runs. In it, `padding` stands for zero.
    """
    gates, columns, pieces, length = shape
    lanes, runs = current_target().lanes, ceil_div(length, arithmetic.run)
    word = np.dtype(arithmetic.right).itemsize
    matrix = Weights(weights.address, pieces * runs, columns, True, gates, True, arithmetic)
    edges = [index * matrix.vectors // matrix.panels * lanes for index in range(matrix.panels + 1)]
    starts, panels = ArrayType((gates * edges[-1],), INT32), ArrayType((matrix.packed_size * word,), INT8)

    def pack(source: Array, into_starts: Array, into_panels: Array) -> None:
        whole = np.zeros((gates, edges[-1], pieces, runs * arithmetic.run), f"i{word // arithmetic.run}")
        whole[:, :columns, :, :length] = arrange(source).reshape(shape)
        words = whole.view(f"i{word}").reshape(gates, edges[-1], matrix.depth)
        packed = into_panels.view(words.dtype)
        for first, end in itertools.pairwise(edges):
            panel = packed[gates * first * matrix.depth : gates * end * matrix.depth]
            panel.reshape(gates, matrix.depth, -1)[...] = words[:, first:end].swapaxes(1, 2)
            if padding:
                into_starts[gates * first : gates * end] = -padding * whole[:, first:end].sum((2, 3)).ravel()

    def fill(program: ProgramBuilder, source: Address, destination: Address) -> None:
        results = View.of(destination, starts), View.of(destination + starts.size, panels)
        program.call(HostCall(pack, [View.of(source, weights.type), *results]))

    key: Hashable = arrange.__name__, lanes, matrix.panels, arithmetic, weights.type, shape, padding
    address = program.derive(weights.address, key, starts.size + panels.size // 4, fill)
    return matrix._replace(address=address + starts.size, start=address if padding else None)
