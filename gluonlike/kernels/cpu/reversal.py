"""Reversing axes."""

import math
from collections.abc import Sequence

from gluonlike.core.sizes import least
from gluonlike.kernels.cpu.gemm.task import share
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import kernel
from gluonlike.kernels.cpu.llvm.values import Int, Pointer
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import implements
from gluonlike.kernels.view import View
from gluonlike.ops.tensor.shape import Reverse


@kernel
def mirror_rows(k: Builder, source: Pointer, target: Pointer, rows: Int, columns: Int, tasks: Int) -> None:
    whole = columns - columns % k.lanes
    for row in k.range(*share(rows, k.task, tasks)):
        end, line = source + (row + 1) * columns, target + row * columns
        for column in k.range(0, whole, k.lanes):
            values = k.load(end + (-k.lanes - column))
            k.store(line + column, values.shuffle(values, range(k.lanes)[::-1]))
        for column in k.range(whole, columns):
            (line + column).store_float(k.broadcast(end + (-1 - column)))


@implements(Reverse, on="cpu")
def bind_reverse(
    program: ProgramBuilder, op: Reverse, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    """Outer axes are walked with negative strides. Only the contiguous one needs a kernel of its own."""
    whole = inputs[0].type
    chosen = {axis % whole.ndim for axis in op.axis}
    axes = [(size, axis in chosen) for axis, size in enumerate(whole.shape) if size > 1] or [(1, False)]
    (*outer, (columns, mirrors)), shape = axes, tuple(size for size, _ in axes)
    source, target = inputs[0].reshape(*shape), outputs[0].reshape(*shape)
    backwards = [axis for axis, (_, is_chosen) in enumerate(outer) if is_chosen]
    if mirrors:
        mirrored = program.scratch(whole.size) if backwards else target.address
        rows = math.prod(shape[:-1])
        tasks = least(rows, thread_count())
        sizes = rows, columns, tasks
        program.launch(mirror_rows.variant(), source.address, mirrored, *sizes, tasks=tasks, work=whole.size)
        source = source._replace(address=mirrored)
    for axis in backwards:
        source = source.narrow(axis, shape[axis] - 1, shape[axis], -1)
    if backwards or not mirrors:
        program.backend.copy(program, source, target)
