"""GEMM with a fused epilogue: the loops around the micro-kernel, and the kernel for `MatMul`."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from gluonlike.core.sizes import example_of, if_less, least, most
from gluonlike.kernels.common.elementwise import has_loop_dtypes
from gluonlike.kernels.cpu.gemm.gemv import launch_gemv
from gluonlike.kernels.cpu.gemm.microkernel import MAX_HEIGHT, Arithmetic, gemm_microkernel, max_width
from gluonlike.kernels.cpu.gemm.offsets import Grid, IndirectMatrix
from gluonlike.kernels.cpu.gemm.operands import arithmetic_for, as_words
from gluonlike.kernels.cpu.gemm.packing import Order, Panel, Weights, pack_rows
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, kernel
from gluonlike.kernels.cpu.llvm.target import current_target
from gluonlike.kernels.cpu.llvm.values import Int, Pointer
from gluonlike.kernels.cpu.loops import Row, cycles_per_element, elements_of, is_long, tasks_for
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.kernels.cpu.transpose import transpose, transpose_gathered
from gluonlike.kernels.expression import Expression, Formula
from gluonlike.kernels.program import Argument, ProgramBuilder
from gluonlike.kernels.registry import PLAIN, PRODUCERS, WITH_ADDEND, Epilogue, ceil_div, implements
from gluonlike.kernels.view import Iteration, View
from gluonlike.ops.math.matrix import MatMul

_BLOCK_ROWS = 48
"""Rows whose accumulators stay in the first-level cache until the epilogue runs."""
_BLOCK_DEPTH = 1024
"""This much of a panel stays in the second-level cache while a block of rows passes over it."""
_FEW_ROWS = 128
"""Up to here, packing is a large part of a GEMM, and is worth sharing and caching."""
_CACHED_FLOATS = 1 << 16
"""An operand of this size stays in the second-level cache while the other streams past."""
_TRANSPOSED_ROWS = 96
_NARROW_PANEL = 16
_COPIED_FROM_PANELS = 4
_LONG_RUN = 4
"""In vectors."""
_TASKS_PER_THREAD = 16
_CACHE_LINE = 64
_SHARED_FLOATS = 1 << 22
"""Up to this size, a packed matrix stays in the last-level cache for all threads to read."""

Left = Order | Literal["gathered across"]
"""The layout of A. In the last case its rows, rather than its columns, are next to each other."""
_COPIED = "transposed", "gathered across"
Right = Literal["packed", "rows", "transposed"]
"""The layout of B. Unless it is packed, each task packs a panel just before using it."""


@kernel
def gemm_task(
    k: Builder,
    rows: Int,
    columns: Int,
    depth: Int,
    a: Pointer,
    b: Pointer,
    panels: Int,
    row_tasks: Int,
    panel_tasks: Int,
    scratch: Pointer,
    scratch_size: Int,
    rest: Arguments,
    *,
    left: Left,
    right: Right,
    gates: int,
    epilogue: Expression,
    spread: tuple[bool, ...],
    per_column: tuple[bool, ...],
    elements: tuple[str, ...],
    scatters: bool,
    arithmetic: Arithmetic,
    has_start: bool,
) -> None:
    """One task of a GEMM: its rows of A times its panels of B. A transposed A is first packed into rows.

    An operand that is `per_column`, as a bias is, is the same in every row.
    """
    a, b, gathers = a.of(arithmetic.left), b.of(arithmetic.right), left == "gathered"
    copies = left in _COPIED
    if left in ("gathered", "gathered across"):
        row_offsets, column_offsets, run = rest.pointer(), rest.pointer(), rest.integer()
    else:
        a_stride = rest.integer()
    places = rest.pointer() if scatters else None
    starts = rest.pointer() if has_start else None
    operands = [
        (rest.pointer().of(each), rest.integer(), wide) for each, wide in zip(elements, spread, strict=True)
    ]
    constants = [rest.vector() for _ in range(epilogue.count("constant"))]
    sums_stride = max_width(k.target) * k.lanes
    sums = k.local_array(gates * _BLOCK_ROWS * sums_stride)
    scratch += k.thread * scratch_size

    first_row, end_row = share(rows, k.task % row_tasks, row_tasks, k.lanes if copies else 1)
    if copies:
        padded = (depth + k.lanes - 1) // k.lanes * k.lanes + k.lanes
        if left == "transposed":
            transpose(k, a + first_row, a_stride, depth, end_row - first_row, scratch, padded)
        else:
            transpose_gathered(
                k, a, row_offsets, first_row, end_row, run, column_offsets, depth, scratch, padded
            )
        a, a_stride = scratch + (0 - first_row) * padded, padded
    if not gathers:
        row_offsets = column_offsets = k.local_array(2 * MAX_HEIGHT)
        for line in range(MAX_HEIGHT):
            row_offsets.word(line).store_int(a_stride * line)

    def places_of(row: Int, panel: Panel) -> list[Pointer]:
        place = row if places is None else places.word(row).load_int()
        return [
            pointer + (panel.first_column if is_spread else 0) + (0 if is_shared else place * stride)
            for (pointer, stride, is_spread), is_shared in zip(operands, per_column, strict=True)
        ]

    def prefetch_operands(first: Int, end: Int, panel: Panel, gate: Int) -> None:
        """What the epilogue will touch arrives while the tile is computed. Each gate fetches a share."""
        streamed = [wide and not is_shared for wide, is_shared in zip(spread, per_column, strict=True)]
        for share in k.cases(gate + 1, gates):
            for row in k.range(first, end):
                for pointer in list(itertools.compress(places_of(row, panel), streamed))[share - 1 :: gates]:
                    for line in range(0, sums_stride, _CACHE_LINE // np.dtype(pointer.element).itemsize):
                        (pointer + line).prefetch()

    def multiply_block(
        block: Int, height: Int, panel: Panel, weights: Pointer, totals: Pointer, gate: Int
    ) -> None:
        tiles = (height + MAX_HEIGHT - 1) // MAX_HEIGHT
        step = (panel.padded_columns + tiles - 1) // tiles
        shortest, taller = height // tiles, height % tiles
        in_memory = panel.columns_onward if right == "packed" else panel.padded_columns
        remaining = (in_memory * gates - gate * panel.padded_columns) * depth
        if starts is not None:
            first = starts + (panel.first_column * gates + gate * panel.padded_columns)
            for column in k.range(0, panel.padded_columns, k.lanes):
                initial = k.load(first + column)
                for row in k.range(0, height):
                    k.store(totals + (row * sums_stride + column), initial)
        # Once even for a depth of zero, to clear the sums.
        for start in k.range(0, depth.at_least(1), _BLOCK_DEPTH):
            length = (depth - start).at_most(_BLOCK_DEPTH)
            part = weights + start * panel.padded_columns
            for tile in k.range(0, tiles):
                top = tile * shortest + tile.at_most(taller)
                bottom = top + (tile < taller).select(shortest + 1, shortest)
                if gathers:
                    lines = a, row_offsets.word(block + top), column_offsets.word(start)
                else:
                    lines = (
                        a + ((block + top) * a_stride + start * arithmetic.run),
                        row_offsets,
                        column_offsets,
                    )
                with k.when(start + length >= depth):
                    prefetch_operands(block + top, block + bottom, panel, gate)
                sizes, into = (bottom - top, panel.width, length), totals + top * sums_stride
                # Between them, the tiles prefetch the weights that come next, up to the end of B.
                onward = (start + length) * panel.padded_columns + length * tile * step
                ahead = weights + onward.at_most(remaining - length * step)
                resume = 1 if has_start else start
                gemm_microkernel(
                    k, *sizes, *lines, part, into, resume, ahead, step, gathers=gathers, arithmetic=arithmetic
                )

    def rows_of(block: Int, height: Int, panel: Panel) -> Iterator[Row]:
        for row in k.range(0, height):
            totals = sums.of(arithmetic.sums) + row * sums_stride
            accumulators = [totals + gate * _BLOCK_ROWS * sums_stride for gate in range(gates)]
            yield Row(
                k,
                epilogue,
                constants,
                accumulators + places_of(block + row, panel),
                [True] * gates + list(spread),
            )

    def finish_block(block: Int, height: Int, panel: Panel) -> None:
        # A loop over the few vectors of a row would cost as much as a short epilogue does.
        unrolls = all(spread) and not is_long(epilogue)
        is_whole = panel.columns == (sums_stride if unrolls else 0)
        if unrolls:
            with k.when(is_whole):
                shared = list(itertools.compress(enumerate(places_of(block, panel), gates), per_column))
                loaded = [
                    {number: k.load(pointer + column) for number, pointer in shared}
                    for column in range(0, sums_stride, k.lanes)
                ]
                for row in rows_of(block, height, panel):
                    row.emit_whole(loaded)
        with k.when(~is_whole):
            for row in rows_of(block, height, panel):
                row.emit(0, panel.columns)

    for index in k.range(*share(panels, k.task // row_tasks, panel_tasks)):
        panel = Panel(k, index, panels, columns)
        weights = b + panel.first_column * depth * gates
        if right != "packed":
            pack_rows(k, b, b, scratch, depth, columns, k.integer(gates), panel, 0, depth, right)
            weights = scratch
        for block, height in k.blocks(first_row, end_row, _BLOCK_ROWS):
            for gate in k.range(0, gates):
                totals = sums + gate * _BLOCK_ROWS * sums_stride
                multiply_block(
                    block, height, panel, weights + gate * depth * panel.padded_columns, totals, gate
                )
            finish_block(block, height, panel)


def share(total: Int, part: Int, parts: Int, unit: int = 1) -> tuple[Int, Int]:
    """The bounds of one of nearly equal parts."""
    units = (total + unit - 1) // unit
    return units * part // parts * unit, (units * (part + 1) // parts * unit).at_most(total)


class _TaskGrid(NamedTuple):
    """How a GEMM is partitioned into tasks, and the floats of scratch memory that each needs."""

    row_tasks: int
    panel_tasks: int
    scratch: int = 0


def _partition(rows: int, depth: int, b: Weights, left: Left, work: float) -> _TaskGrid:
    lanes, threads, wanted = current_target().lanes, thread_count(), tasks_for(work, _TASKS_PER_THREAD)
    if left in _COPIED:
        row_tasks = least(ceil_div(rows, _TRANSPOSED_ROWS * threads) * threads, ceil_div(rows, lanes))
        scratch = (_TRANSPOSED_ROWS + lanes) * (ceil_div(depth, lanes) + 1) * lanes
        return _TaskGrid(row_tasks, least(b.panels, ceil_div(least(wanted, threads), row_tasks)), scratch)
    if not b.is_packed:
        return _TaskGrid(1, b.panels, b.gates * depth * max_width(current_target()) * lanes)
    tiles = ceil_div(rows, MAX_HEIGHT)
    # Dividing by rows keeps each part of an image with one thread, layer after layer.
    # Each task has few enough rows that they are still cached for its next panel, but enough to
    # repay reading B.
    cached = ceil_div(rows, most(2 * _BLOCK_ROWS, 2 * _CACHED_FLOATS // most(depth, 1)))
    tasks = most(cached, least(wanted, most(threads, rows // _BLOCK_ROWS)))
    by_rows = least(tiles, if_less(1, tasks, ceil_div(tasks, threads) * threads, 1)), 1
    panel_tasks = least(b.panels, wanted)
    by_panels = if_less(0, panel_tasks % threads, least(tiles, wanted, threads), 1), panel_tasks
    # These choices leave no guards, so that one plan serves every number of rows.
    fewest_rows = if_less(
        _CACHED_FLOATS,
        b.packed_size,
        b.gates * b.columns + 1,
        least(b.gates * b.columns + 1, 2 * _BLOCK_ROWS),
    )
    fewest_rows = if_less(b.panels, threads, 0, fewest_rows)
    options = zip((1, least(panel_tasks, threads)), by_panels, by_rows, strict=True)
    return _TaskGrid(
        *(if_less(1, tiles, if_less(rows, fewest_rows, wide, tall), flat) for flat, wide, tall in options)
    )


def _is_worth_copying(a: IndirectMatrix, b: Weights) -> bool:
    """Whether to pack A. Unpacked, narrow panels reread it, using a fraction of each cache line."""
    lanes, run = current_target().lanes, a.rows.run
    # The copy moves whole vectors, which short and ragged runs, as of a colour image, would leave part empty.
    is_across = (run % lanes == 0 or run >= _LONG_RUN * lanes) and b.arithmetic.left == "float32"
    is_narrow = max_width(current_target()) * lanes <= _NARROW_PANEL
    return is_across and is_narrow and b.panels >= _COPIED_FROM_PANELS


def _is_packed_by_tasks(rows: int, b: Weights) -> bool:
    """Whether each task should pack its own panel. The sums are the same either way."""
    rows, columns, size, panels = map(example_of, (rows, b.gates * b.columns, b.packed_size, b.panels))
    is_tall = rows > columns and size <= _SHARED_FLOATS
    return bool(rows > _FEW_ROWS and not is_tall and panels >= thread_count())


def launch_gemm(
    program: ProgramBuilder,
    a: View | IndirectMatrix,
    b: Weights,
    epilogue: Formula,
    inputs: Sequence[View],
    outputs: Sequence[View],
    places: Grid | None = None,
) -> None:
    """Store `epilogue(*gates of a @ b, *inputs)` in `outputs`, which may be among the inputs.

    Either axis of a strided `a` may be the contiguous one. The other operands broadcast to matrices of
    `b.columns`, in which row i of `a @ b` is row `places[i]`, or by default row i.
    """
    rows, depth = a.shape
    left: Left
    rest: list[Argument]
    if isinstance(a, IndirectMatrix):
        left = "gathered across" if _is_worth_copying(a, b) else "gathered"
        rest = [a.rows.table(program), a.column_table or a.columns.table(program), a.rows.run]
    elif a.strides[1] != 1 and depth > 1:
        left, rest = "transposed", [a.strides[1]]
    else:
        left, rest = "rows", [a.strides[0]]
    if not b.is_packed and (left != "rows" or not _is_packed_by_tasks(rows, b)):
        b = b.packed(program)
    right: Right = "packed" if b.is_packed else "transposed" if b.transposed else "rows"

    rest += [places.table(program)] if places else []
    rest += [b.start] if b.start else []
    operands = [*inputs, *outputs]
    strides = [operand.strides_in((rows, b.columns)) for operand in operands]
    for operand, (row_stride, _) in zip(operands, strides, strict=True):
        rest += operand.address, row_stride
    expression, constants = epilogue
    variant = gemm_task.variant(
        left=left,
        right=right,
        gates=b.gates,
        epilogue=expression,
        spread=tuple(across == 1 or b.columns == 1 for _, across in strides),
        per_column=tuple(down == 0 and number < len(inputs) for number, (down, _) in enumerate(strides)),
        elements=elements_of(operands),
        scatters=bool(places),
        arithmetic=b.arithmetic,
        has_start=bool(b.start),
    )
    work = b.gates * most(rows, 2) * b.vectors * depth / 2 + rows * b.columns * cycles_per_element(expression)
    row_tasks, panel_tasks, scratch = _partition(rows, depth, b, left, work)
    factors: list[Argument] = [rows, b.columns, depth, a.address, b.address, b.panels]
    division: list[Argument] = [row_tasks, panel_tasks, program.scratch(thread_count() * scratch), scratch]
    program.launch(variant, *factors, *division, *rest, *constants, tasks=row_tasks * panel_tasks, work=work)


def _factors(program: ProgramBuilder, op: MatMul, a: View, b: View) -> tuple[View, View, Arithmetic]:
    arithmetic, last = arithmetic_for(a.address.dtype), len(a.shape) - 1
    left = as_words(program, a, last - op.transpose_a, arithmetic)
    return left, as_words(program, b, last - 1 + op.transpose_b, arithmetic), arithmetic


def _operands(
    op: MatMul, a: View, b: View, arithmetic: Arithmetic, item: int | Iteration = 0, gates: int = 1
) -> tuple[View, Weights]:
    """The two matrices of one item of the batch."""
    rows, columns, depth = op.sizes(a.type, b.type)
    first, second = (x.reshape(1, math.prod(x.shape[-2:])).at(item).address for x in (a, b))
    left = View(first, (rows, depth), (1, rows) if op.transpose_a else (depth, 1))
    return left, Weights(second, depth, columns // gates, op.transpose_b, gates, arithmetic=arithmetic)


@implements(MatMul, on="cpu", when=has_loop_dtypes, eager_from=1 << 12)
def bind_matrix_product(
    program: ProgramBuilder, op: MatMul, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (a, b, *bias), (out,) = inputs, outputs
    batch = math.prod(out.type.shape[:-2])
    rows, columns, depth = op.sizes(a.type, b.type)
    if out.type.ndim > 2 and not bias and 1 in (rows, columns):
        vectors, matrices, transposed = (a, b, op.transpose_b) if rows == 1 else (b, a, not op.transpose_a)
        places = vectors.address, matrices.address, out.address
        launch_gemv(program, *places, batch, rows * columns, depth, transposed)
        return
    results, factors = out.reshape(batch, rows, columns), _factors(program, op, a, b)
    for item in program.repeat(batch):
        epilogue = WITH_ADDEND if bias else PLAIN
        launch_gemm(program, *_operands(op, *factors, item), epilogue, bias, [results.at(item)])


def _launch_fused(program: ProgramBuilder, op: MatMul, inputs: Sequence[View], epilogue: Epilogue) -> None:
    """One matrix, whose bias is left to the epilogue."""
    a, b = inputs[:2]
    gates = op.sizes(a.type, b.type)[1] // epilogue.domain[-1]
    operands = _operands(op, *_factors(program, op, a, b), gates=gates)
    launch_gemm(program, *operands, epilogue.formula, *epilogue.matrices())


PRODUCERS[MatMul] = _launch_fused
