"""Convolution of 8-bit codes, on the loops that serve floats."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from gluonlike.core.types import INT8, INT32, Array, ArrayType
from gluonlike.kernels.binding import ceil_div
from gluonlike.kernels.cpu import depthwise
from gluonlike.kernels.cpu.arithmetic import PAIRS, SIGNED_QUADS, UNSIGNED_QUADS, Arithmetic, for_bytes
from gluonlike.kernels.cpu.convolution import group_of, windows_of
from gluonlike.kernels.cpu.offsets import Gathered, Grid
from gluonlike.kernels.cpu.padding import framed, margins_for
from gluonlike.kernels.cpu.panels import Weights
from gluonlike.kernels.cpu.product import launch_product
from gluonlike.kernels.expression import record
from gluonlike.kernels.geometry import Axis, Geometry, as_image
from gluonlike.kernels.jit.buffers import Address
from gluonlike.kernels.jit.program import HostCall, Located, ProgramBuilder
from gluonlike.kernels.jit.target import current_target
from gluonlike.kernels.producers import Epilogue, produces
from gluonlike.kernels.strided import Strided
from gluonlike.ops.int8_primitives import HIGHEST_CODE, ConvolveCodes

_EXACT_IN_FLOATS = 2**24 // (HIGHEST_CODE * 128)
"""The most products whose sum float32 always holds."""


@produces(ConvolveCodes, "cpu", eager_from=1 << 8, when=lambda op, types, backend: True)
def launch_int8_convolution(
    program: ProgramBuilder, op: ConvolveCodes, inputs: Sequence[Located], epilogue: Epilogue
) -> None:
    image, weights = as_image(inputs[0]), inputs[1]
    geometry = Geometry.of(weights.type.shape[2:], op.stride, op.pad, op.dilate)
    is_exact = math.prod(weights.type.shape[1:]) <= _EXACT_IN_FLOATS
    if op.groups > 1 and is_exact and depthwise.applies(op.groups, weights):
        if op.zero_point:
            steps = Strided.contiguous(program.scratch(inputs[0].type.size), *image.shape)
            image = _shifted(program, image, op.zero_point, steps)
        depthwise.launch_depthwise(program, image, weights, geometry, epilogue, transposed=False)
        return

    arithmetic = for_bytes(current_target())
    shift = {UNSIGNED_QUADS: 0, SIGNED_QUADS: 128, PAIRS: op.zero_point}[arithmetic]
    padding, channels = op.zero_point - shift, weights.type.shape[1]
    image, axes = _without_skipped_pixels(
        image, geometry.windows(as_image(epilogue.writes[0], epilogue.domain))
    )
    margins, overruns = margins_for(image, [axes]), channels % arithmetic.run != 0
    if arithmetic != UNSIGNED_QUADS or overruns or any(map(any, margins)):
        image = _shifted(
            program, image, shift, framed(program, image, margins, padding, np.dtype(arithmetic.left))
        )

    # Runs go on from one pixel into the next if they would otherwise be left partly empty.
    joined = geometry.kernel[2] if overruns and op.groups == geometry.dilate[2] == 1 else 1
    filters = weights.type.shape[0] // op.groups
    gates = weights.type.shape[0] // epilogue.domain[-1]
    for group, part in enumerate(image.split(op.groups)):
        own = Located(
            weights.address + group * weights.type.size // op.groups,
            weights.type.with_shape(filters, *weights.type.shape[1:]),
        )
        matrix = _packed(program, own, arithmetic, gates, joined * channels, padding)
        reads, writes = (group_of(arrays, group, op.groups) for arrays in epilogue.matrices())
        launch_product(
            program, _runs(part, axes, arithmetic, joined), matrix, epilogue.formula, reads, writes
        )


def _shifted(program: ProgramBuilder, image: Strided, shift: int, target: Strided) -> Strided:
    formula = record(lambda m, code: code - shift if shift else code, inputs=1)
    program.backend.loop(program, formula, image.shape, [image], [target])
    return target


def _without_skipped_pixels(image: Strided, axes: Sequence[Axis]) -> tuple[Strided, list[Axis]]:
    """Windows of one pixel and a stride need only those pixels converted."""
    kept = list(axes)
    for index, axis in enumerate(axes):
        if len(axis.taps) == 1 and axis.start == 0:
            image, kept[index] = (
                image.narrow(index + 1, 0, axis.windows, axis.stride),
                axis._replace(stride=1),
            )
    return image, kept


def _runs(image: Strided, axes: Sequence[Axis], arithmetic: Arithmetic, joined: int) -> Strided | Gathered:
    """A matrix with a row per window, and a column for each run of each tap's channels."""
    address, rows, ((channels, *kernel), (_, *steps), _) = windows_of(image, axes)
    kernel[2] //= joined
    runs = ceil_div(joined * channels, arithmetic.run)
    if (step := rows.even_step()) is not None and math.prod(kernel) == 1:
        return Strided(address, (rows.size, runs), (step, 1))
    return Gathered(address, rows, Grid((*kernel, runs), (*steps, arithmetic.run)))


def _packed(
    program: ProgramBuilder, weights: Located, arithmetic: Arithmetic, gates: int, length: int, padding: int
) -> Weights:
    """In panels, for a left matrix whose rows are pieces of `length` in which `padding` stands for zero."""
    filters, lanes = weights.type.shape[0], current_target().lanes
    pieces, runs = weights.type.size // filters // length, ceil_div(length, arithmetic.run)
    matrix = Weights(weights.address, pieces * runs, filters // gates, True, gates, True, arithmetic)
    edges = [index * matrix.vectors // matrix.panels * lanes for index in range(matrix.panels + 1)]
    starts = ArrayType((gates * edges[-1],), INT32)
    panels = ArrayType((matrix.packed_size * arithmetic.run,), INT8)

    def pack(source: Array, into_starts: Array, into_panels: Array) -> None:
        whole = np.zeros((gates, edges[-1], pieces, runs * arithmetic.run), INT8)
        whole[:, : matrix.columns, :, :length] = np.moveaxis(source, 1, -1).reshape(gates, -1, pieces, length)
        words = whole.view(f"i{arithmetic.run}").reshape(gates, edges[-1], matrix.depth)
        sums, packed = whole.sum((2, 3), INT32) if padding else None, into_panels.view(words.dtype)
        for first, end in itertools.pairwise(edges):
            panel = packed[gates * first * matrix.depth : gates * end * matrix.depth]
            panel.reshape(gates, matrix.depth, -1)[...] = words[:, first:end].swapaxes(1, 2)
            if sums is not None:
                into_starts[gates * first : gates * end] = -padding * sums[:, first:end].ravel()

    def fill(program: ProgramBuilder, source: Address, destination: Address) -> None:
        results = Located(destination, starts), Located(destination + starts.size, panels)
        program.call(HostCall(pack, [Located(source, weights.type), *results]))

    key = "bytes", lanes, matrix.panels, arithmetic, weights.type, gates, length, padding
    address = program.derive(weights.address, key, starts.size + panels.size // 4, fill)
    return matrix._replace(address=address + starts.size, start=address if padding else None)
