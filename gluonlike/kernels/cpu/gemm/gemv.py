"""Batched GEMV, as attention needs for one query. Each matrix is read once, so packing it would not pay."""

import operator

from gluonlike.core.sizes import least
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import kernel
from gluonlike.kernels.cpu.llvm.target import current_target
from gluonlike.kernels.cpu.llvm.values import Int, Pointer
from gluonlike.kernels.cpu.loops import tasks_for
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import ceil_div

_CHAINS = 4
"""Independent sums in flight."""
_TASKS_PER_THREAD = 2


@kernel
def gemv_task(
    k: Builder,
    vectors: Pointer,
    matrices: Pointer,
    results: Pointer,
    batch: Int,
    columns: Int,
    depth: Int,
    tasks: Int,
    *,
    transposed: bool,
    element: str,
) -> None:
    """A task takes its share of the blocks of columns, counted through the whole batch."""
    vectors, matrices, results = (pointer.of(element) for pointer in (vectors, matrices, results))
    width = _CHAINS * k.lanes
    blocks = (columns + width - 1) // width
    for index in k.range(batch * blocks * k.task // tasks, batch * blocks * (k.task + 1) // tasks):
        item, first = index // blocks, index % blocks * width
        vector, matrix = vectors + item * depth, matrices + item * depth * columns
        result, count = results + (item * columns + first), (columns - first).at_most(width)
        if transposed:
            _dot_rows(k, vector, matrix + first * depth, result, count, depth)
        else:
            _sum_rows(k, vector, matrix + first, result, count, depth, columns)


def _dot_rows(k: Builder, vector: Pointer, matrix: Pointer, result: Pointer, count: Int, depth: Int) -> None:
    for first in k.range(0, count, _CHAINS):
        rows = [(first + row).at_most(count - 1) for row in range(_CHAINS)]  # The last may come again.
        totals = [k.variable(k.vector(0)) for _ in rows]
        for position, mask in k.spans(0, depth):
            factor = k.load(vector + position, mask)
            for row, total in zip(rows, totals, strict=True):
                total.value = k.load(matrix + (row * depth + position), mask).multiply_add(
                    factor, total.value
                )
        for row, total in zip(rows, totals, strict=True):
            (result + row).store_float(total.value.fold(operator.add))


def _sum_rows(
    k: Builder, vector: Pointer, matrix: Pointer, result: Pointer, count: Int, depth: Int, stride: Int
) -> None:
    starts = range(0, _CHAINS * k.lanes, k.lanes)
    is_whole = count == starts.stop
    for applies, masks in (
        (is_whole, [None] * _CHAINS),
        (~is_whole, [k.first_lanes(count - s) for s in starts]),
    ):
        with k.when(applies):
            totals = [k.variable(k.vector(0)) for _ in starts]
            for row in k.range(0, depth):
                factor, line = k.broadcast(vector + row), matrix + row * stride
                for start, mask, total in zip(starts, masks, totals, strict=True):
                    total.value = k.load(line + start, mask).multiply_add(factor, total.value)
            for start, mask, total in zip(starts, masks, totals, strict=True):
                k.store(result + start, total.value, mask)


def launch_gemv(
    program: ProgramBuilder,
    vectors: Address,
    matrices: Address,
    results: Address,
    batch: int,
    columns: int,
    depth: int,
    transposed: bool,
) -> None:
    """`vector @ matrix` for each item. A matrix is `depth` by `columns`, unless it is `transposed`."""
    lanes = current_target().lanes
    work = batch * columns * (depth / lanes + 2)
    tasks = least(batch * ceil_div(columns, _CHAINS * lanes), tasks_for(work, _TASKS_PER_THREAD))
    variant = gemv_task.variant(transposed=transposed, element=results.dtype.type.__name__)
    program.launch(variant, vectors, matrices, results, batch, columns, depth, tasks, tasks=tasks, work=work)
