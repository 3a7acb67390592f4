"""Kernels that only move elements. They serve every type of four bytes."""

import math
from collections.abc import Sequence

from gluonlike.core.op import Op
from gluonlike.core.types import ArrayType
from gluonlike.kernels.cpu.binding import all_float32, ceil_div, implements
from gluonlike.kernels.cpu.rows import launch_copy, launch_fill
from gluonlike.kernels.cpu.strided import Strided, merge_axes
from gluonlike.kernels.cpu.transpose import transpose
from gluonlike.kernels.jit.buffers import Address
from gluonlike.kernels.jit.builder import Builder
from gluonlike.kernels.jit.function import kernel
from gluonlike.kernels.jit.program import Located, ProgramBuilder
from gluonlike.kernels.jit.threads import thread_count
from gluonlike.kernels.jit.values import Int, Pointer
from gluonlike.ops.primitives import Join, Narrow, Permute, Widen

_BAND = 64


def four_bytes_each(op: Op, types: Sequence[ArrayType]) -> bool:
    return all(type.dtype.itemsize == 4 for type in types)


@implements(Narrow, when=four_bytes_each)
def bind_narrow(
    program: ProgramBuilder, op: Narrow, inputs: Sequence[Located], outputs: Sequence[Located]
) -> None:
    launch_copy(program, Strided.of(inputs[0]).narrow(op.axis, op.start, op.length), Strided.of(outputs[0]))


@implements(Widen, when=all_float32)
def bind_widen(
    program: ProgramBuilder, op: Widen, inputs: Sequence[Located], outputs: Sequence[Located]
) -> None:
    piece, whole = Strided.of(inputs[0]), Strided.of(outputs[0])
    launch_fill(program, 0, whole)
    launch_copy(program, piece, whole.narrow(op.axis, op.start, piece.shape[op.axis]))


@implements(Join, when=four_bytes_each)
def bind_join(
    program: ProgramBuilder, op: Join, inputs: Sequence[Located], outputs: Sequence[Located]
) -> None:
    """A part that is contiguous in the result is produced there in the first place, if it can be."""
    whole, start = Strided.of(outputs[0]), 0
    is_contiguous = math.prod(whole.shape[: op.axis]) == 1
    for part in inputs:
        place = whole.narrow(op.axis, start, part.type.shape[op.axis])
        if not (is_contiguous and part.address.move_to(place.address, part.type.nbytes)):
            launch_copy(program, Strided.of(part), place)
        start += part.type.shape[op.axis]


@kernel
def transpose_bands(
    k: Builder, source: Pointer, target: Pointer, rows: Int, columns: Int, count: Int, tasks: Int
) -> None:
    """`count` bands, each a few lines along the longer side of one of the matrices."""
    is_tall = rows >= columns
    length = is_tall.select(rows, columns)
    bands = (length + _BAND - 1) // _BAND
    for band in k.range(count * k.task // tasks, count * (k.task + 1) // tasks):
        matrix, first = band // bands * rows * columns, band % bands * _BAND
        size = (length - first).at_most(_BAND)
        row, column = is_tall.select(first, 0), is_tall.select(0, first)
        height, width = is_tall.select(size, rows), is_tall.select(columns, size)
        origin, destination = matrix + row * columns + column, matrix + column * rows + row
        transpose(k, source + origin, columns, height, width, target + destination, rows)


def launch_transposes(
    program: ProgramBuilder, source: Address, target: Address, batch: int, rows: int, columns: int
) -> None:
    count = batch * ceil_div(max(rows, columns), _BAND)
    tasks = min(count, 8 * thread_count())
    work = batch * rows * columns / 2
    program.launch(
        transpose_bands.variant(), source, target, rows, columns, count, tasks, tasks=tasks, work=work
    )


@implements(Permute, when=four_bytes_each)
def bind_permute(
    program: ProgramBuilder, op: Permute, inputs: Sequence[Located], outputs: Sequence[Located]
) -> None:
    source, target = Strided.of(inputs[0]).permute(op.axes), Strided.of(outputs[0])
    match merge_axes(target.shape, [source], keep_last=False):
        case (*batch, columns, rows, 1), [(*_, 1, row_stride, 0)] if (
            len(batch) <= 1 and row_stride == columns
        ):
            launch_transposes(program, source.address, target.address, math.prod(batch), rows, columns)
        case _:
            launch_copy(program, source, target)
