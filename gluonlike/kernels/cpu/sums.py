"""Sum reductions. Long ones use fixed-size blocks: accurate, parallel, and alike for any thread count."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

from gluonlike.core.dispatch import call_reference
from gluonlike.core.sizes import as_float, is_symbolic, most
from gluonlike.core.types import Shape, is_half
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.common.elementwise import has_loop_dtypes
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import kernel
from gluonlike.kernels.cpu.llvm.values import Int, Pointer, Vector
from gluonlike.kernels.cpu.loops import launch_rows
from gluonlike.kernels.expression import Formula, record
from gluonlike.kernels.program import HostCall, ProgramBuilder
from gluonlike.kernels.registry import PLAIN, ceil_div, implements
from gluonlike.kernels.view import View
from gluonlike.ops.math.magnitudes import MeanOver
from gluonlike.ops.primitives import SumOver
from gluonlike.ops.updates import SumOfSquares

_RUN = 4096
"""The most that one stage adds up along a row."""
_STACK = 128
"""How many rows one stage adds up, unless they are very short."""

_SUM = record(lambda m, x: m.row_sum(x), inputs=1)
_SUM_OF_SQUARES = record(lambda m, x: m.row_sum(x * x), inputs=1)


def launch_column_sums(
    program: ProgramBuilder,
    formula: Formula,
    domain: Shape,
    inputs: Sequence[View],
    outputs: Sequence[View],
    totals: Sequence[Address],
) -> None:
    """`launch_rows` over (*batch, rows, columns), with further results that are summed over the rows."""
    *batch, rows, columns = domain
    height = most(_STACK, _RUN // columns)
    stacks, axis = ceil_div(rows, height), len(batch)
    shape = *batch, stacks, columns
    partials = [
        View.contiguous(t if stacks == 1 else program.scratch(math.prod(shape)), *shape) for t in totals
    ]
    for partial in partials:
        program.backend.fill(program, 0, partial)

    def stacked(array: View, first: int, count: int, length: int) -> View:
        *leading, row, column = array.strides_in(domain)
        strides = *leading, row * height, row, column
        return View(array.address + first * height * row, (*batch, count, length, columns), strides)

    for first, count, length in (0, rows // height, height), (rows // height, 1, rows % height):
        if is_symbolic(count * length) or count * length:
            reads, writes = (
                [stacked(array, first, count, length) for array in arrays] for arrays in (inputs, outputs)
            )
            running = [
                View(part.address, (*batch, count, 1, columns), (*part.strides[:-1], 0, 1))
                for part in (partial.narrow(axis, first, count) for partial in partials)
            ]
            space = *batch, count, length, columns
            launch_rows(
                program, formula.accumulating(len(totals)), space, reads + running, writes + running, length
            )
    if stacks > 1:
        for partial, total in zip(partials, totals, strict=True):
            launch_column_sums(program, PLAIN, shape, [partial], [], [total])


def _sum_last_axis(
    program: ProgramBuilder, formula: Formula, source: Address, target: Address, rows: int, columns: int
) -> None:
    runs = ceil_div(columns, _RUN)
    partial = target if runs == 1 else program.scratch(rows * runs)
    whole, rest = divmod(columns, _RUN)
    for first, count, length in (0, whole, _RUN), (whole, 1, rest):
        if is_symbolic(count * length) or count * length:
            terms = View(source + first * _RUN, (rows, count, length), (columns, _RUN, 1))
            launch_rows(
                program,
                formula,
                terms.shape,
                [terms],
                [View(partial + first, (rows, count, 1), (runs, 1, 0))],
            )
    if runs > 1:
        _sum_last_axis(program, _SUM, partial, target, rows, runs)


@implements(SumOver, on="cpu", when=has_loop_dtypes)
def bind_sum(program: ProgramBuilder, op: SumOver, inputs: Sequence[View], outputs: Sequence[View]) -> None:
    source, shape = inputs[0].address, inputs[0].type.shape
    marked = [(axis in op.axes, size) for axis, size in enumerate(shape) if size > 1]
    runs = [
        (summed, math.prod(size for _, size in run))
        for summed, run in itertools.groupby(marked, lambda pair: pair[0])
    ]
    sizes = [size for _, size in runs]
    stages = [position for position, (summed, _) in enumerate(runs) if summed]
    (out,) = outputs
    sums = program.scratch(out.type.size) if is_half(out.address.dtype) else out.address
    for position in reversed(stages):
        before, length, after = math.prod(sizes[:position]), sizes.pop(position), math.prod(sizes[position:])
        target = sums if position == stages[0] else program.scratch(before * after)
        if after == 1:
            _sum_last_axis(program, _SUM, source, target, before, length)
        else:
            terms = View.contiguous(source, before, length, after)
            launch_column_sums(program, PLAIN, terms.shape, [terms], [], [target])
        source = target
    if sums != out.address:
        program.backend.copy(program, out._replace(address=sums), out)


@kernel
def divide_sums(k: Builder, sums: Pointer, size: Int, count: Vector) -> None:
    """Returns whether any is not finite."""
    checksum = k.variable(k.vector(0))
    for position, mask in k.spans(0, size):
        total = k.load(sums + position, mask)
        k.store(sums + position, total / count, mask)
        checksum.value += total * 0
    with k.when((checksum.value != 0).any()):
        k.return_(1)


@implements(MeanOver, on="cpu")
def bind_mean(program: ProgramBuilder, op: MeanOver, inputs: Sequence[View], outputs: Sequence[View]) -> None:
    """If a sum may have overflowed, the reference takes over, which adds in float64."""
    (data,), (out,) = inputs, outputs
    bind_sum(program, SumOver(op.axes), inputs, outputs)
    count = as_float(data.type.size // out.type.size)
    alarm = HostCall(functools.partial(call_reference, op, np, [out.type]), [data, out])
    program.launch(divide_sums.variant(), out.address, out.type.size, count, alarm=alarm)


@implements(SumOfSquares, on="cpu")
def bind_sum_of_squares(
    program: ProgramBuilder, op: SumOfSquares, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    _sum_last_axis(program, _SUM_OF_SQUARES, inputs[0].address, outputs[0].address, 1, inputs[0].type.size)
