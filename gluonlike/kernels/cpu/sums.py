"""Sums. Long ones go in stages of fixed length: accurate, parallel, and the same on any number of threads."""

import itertools
import math
from collections.abc import Sequence

from gluonlike.kernels.cpu.binding import ceil_div, implements
from gluonlike.kernels.cpu.rows import launch_rows
from gluonlike.kernels.cpu.strided import Strided
from gluonlike.kernels.expression import Formula, record
from gluonlike.kernels.jit.buffers import Address
from gluonlike.kernels.jit.builder import Builder
from gluonlike.kernels.jit.function import kernel
from gluonlike.kernels.jit.program import Located, ProgramBuilder
from gluonlike.kernels.jit.values import Int, Pointer
from gluonlike.ops.primitives import SumOver
from gluonlike.ops.updates import SumOfSquares

_RUN = 4096
"""Columns per task, and the most that one stage adds up along a row."""
_STACK = 128
"""The most rows that one stage adds up."""

_SUM = record(lambda m, x: m.row_sum(x), inputs=1)
_SUM_OF_SQUARES = record(lambda m, x: m.row_sum(x * x), inputs=1)


@kernel
def add_rows(k: Builder, source: Pointer, target: Pointer, rows: Int, columns: Int) -> None:
    """For a batch of matrices, the sum of each stack of rows."""
    runs, stacks = (columns + _RUN - 1) // _RUN, (rows + _STACK - 1) // _STACK
    start, stack = k.task % runs * _RUN, k.task // runs
    stop, first = (start + _RUN).at_most(columns), stack % stacks * _STACK
    source, target = source + stack // stacks * rows * columns, target + stack * columns
    for column, mask in k.spans(start, stop):
        k.store(target + column, k.vector(0), mask)
    for row in k.range(first, (first + _STACK).at_most(rows)):
        for column, mask in k.spans(start, stop):
            element = k.load(source + (row * columns + column), mask)
            k.store(target + column, k.load(target + column, mask) + element, mask)


def _sum_middle_axis(
    program: ProgramBuilder, source: Address, target: Address, batch: int, rows: int, columns: int
) -> None:
    stacks = ceil_div(rows, _STACK)
    partial = target if stacks == 1 else program.scratch(batch * stacks * columns)
    tasks = batch * stacks * ceil_div(columns, _RUN)
    program.launch(
        add_rows.variant(), source, partial, rows, columns, tasks=tasks, work=batch * rows * columns / 4
    )
    if stacks > 1:
        _sum_middle_axis(program, partial, target, batch, stacks, columns)


def _sum_last_axis(
    program: ProgramBuilder, formula: Formula, source: Address, target: Address, rows: int, columns: int
) -> None:
    runs = ceil_div(columns, _RUN)
    partial = target if runs == 1 else program.scratch(rows * runs)
    whole, rest = divmod(columns, _RUN)
    for first, count, length in (0, whole, _RUN), (whole, 1, rest):
        if count and length:
            terms = Strided(source + first * _RUN, (rows, count, length), (columns, _RUN, 1))
            launch_rows(
                program,
                formula,
                terms.shape,
                [terms],
                [Strided(partial + first, (rows, count, 1), (runs, 1, 0))],
            )
    if runs > 1:
        _sum_last_axis(program, _SUM, partial, target, rows, runs)


@implements(SumOver)
def bind_sum(
    program: ProgramBuilder, op: SumOver, inputs: Sequence[Located], outputs: Sequence[Located]
) -> None:
    source, shape = inputs[0].address, inputs[0].type.shape
    marked = [(axis in op.axes, size) for axis, size in enumerate(shape) if size > 1]
    runs = [
        (summed, math.prod(size for _, size in run))
        for summed, run in itertools.groupby(marked, lambda pair: pair[0])
    ]
    sizes = [size for _, size in runs]
    stages = [position for position, (summed, _) in enumerate(runs) if summed]
    for position in reversed(stages):
        before, length, after = math.prod(sizes[:position]), sizes.pop(position), math.prod(sizes[position:])
        target = outputs[0].address if position == stages[0] else program.scratch(before * after)
        if after == 1:
            _sum_last_axis(program, _SUM, source, target, before, length)
        else:
            _sum_middle_axis(program, source, target, before, length, after)
        source = target


@implements(SumOfSquares)
def bind_sum_of_squares(
    program: ProgramBuilder, op: SumOfSquares, inputs: Sequence[Located], outputs: Sequence[Located]
) -> None:
    _sum_last_axis(program, _SUM_OF_SQUARES, inputs[0].address, outputs[0].address, 1, inputs[0].type.size)
