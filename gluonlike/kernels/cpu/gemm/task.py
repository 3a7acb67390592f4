"""One task of a GEMM: the loops around the micro-kernel, and the fused epilogue."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Literal

from gluonlike.kernels.cpu.gemm.microkernel import (
    MAX_HEIGHT,
    Arithmetic,
    gemm_microkernel,
    max_width,
    multiply_in_registers,
)
from gluonlike.kernels.cpu.gemm.packing import NextPanel, Order, Panel, pack_rows
from gluonlike.kernels.cpu.gemm.prefetching import Stream, along_rows, down_columns
from gluonlike.kernels.cpu.llvm import halves
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, kernel
from gluonlike.kernels.cpu.llvm.values import CACHE_LINE, Bool, Int, Pointer, Vector
from gluonlike.kernels.cpu.loops import Row, is_long
from gluonlike.kernels.cpu.transpose import transpose, transpose_gathered
from gluonlike.kernels.expression import Expression

BLOCK_ROWS = 48
"""Rows whose accumulators stay in the first-level cache until the epilogue runs."""
_TALLEST_BLOCK = BLOCK_ROWS + MAX_HEIGHT // 2
"""The last takes the few rows that would not repay a pass over the weights."""
_BLOCK_DEPTH = 1024
"""This much of a panel stays in the second-level cache while a block of rows passes over it."""

Left = Order | Literal["unpaired columns", "gathered across"]
"""The layout of A. In the last two cases its rows, rather than its columns, are next to each other."""
COPIED = "transposed", "unpaired columns", "gathered across"
Right = Order | Literal["packed"]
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
    inlined: tuple[int, ...],
) -> None:
    """One task of a GEMM: its rows of A times its panels of B. A transposed A is first packed into rows.

    An operand that is `per_column`, as a bias is, is the same in every row. Panels of the `inlined`
    widths do without the micro-kernel's calls.
    """
    a, b, gathers = a.of(arithmetic.left), b.of(arithmetic.right), left == "gathered"
    copies = left in COPIED
    if arithmetic.holds_bfloat16:  # As the dot product does.
        halves.flush_subnormals(k.code)
    if left in ("gathered", "gathered across"):
        row_offsets, column_offsets, run = rest.pointer(), rest.pointer(), rest.integer()
    else:
        a_stride = source_stride = rest.integer()
    places = rest.pointer() if scatters else None
    starts = rest.pointer() if has_start else None
    operands = [
        (rest.pointer().of(each), rest.integer(), wide) for each, wide in zip(elements, spread, strict=True)
    ]
    constants = [rest.vector() for _ in range(epilogue.count("constant"))]
    sums_stride = max_width(k.target) * k.lanes
    sums = k.local_array(gates * _TALLEST_BLOCK * sums_stride)
    scratch += k.thread * scratch_size

    first_row, end_row = share(rows, k.task % row_tasks, row_tasks, k.lanes if copies else 1)
    first_panel, end_panel = share(panels, k.task // row_tasks, panel_tasks)
    source = a.of("bfloat16") if left == "unpaired columns" else a
    if copies:
        padded = (depth + k.lanes - 1) // k.lanes * k.lanes + k.lanes
        if left != "gathered across":
            strip = source + first_row, source_stride, depth, end_row - first_row
            transpose(k, *strip, scratch, padded, in_pairs=left == "unpaired columns")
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

    def prefetch_operands(first: Int, end: Int, panel: Panel, gate: Int, vectors: int) -> None:
        """What the epilogue will touch arrives while the tile is computed. Each gate fetches a share."""
        streamed = [wide and not is_shared for wide, is_shared in zip(spread, per_column, strict=True)]
        for share in k.cases(gate + 1, gates):
            for row in k.range(first, end):
                for pointer in list(itertools.compress(places_of(row, panel), streamed))[share - 1 :: gates]:
                    pointer.prefetch(elements=vectors * k.lanes)
                    with k.when(pointer.to_int() % CACHE_LINE != 0):  # It reaches into one more line.
                        (pointer + (vectors * k.lanes - 1)).prefetch()

    def upcoming_left(panel: Panel, next_row: Int, tiles_left: Int, cached: Pointer) -> Stream:
        """The next tile's rows, or in a task's last tiles, the strip that the next task will transpose."""
        if left == "rows":
            follows = (a_stride == depth * arithmetic.run) & (depth <= _BLOCK_DEPTH)
            height = (rows - next_row).at_most(MAX_HEIGHT)
            return Stream.of(a + next_row * a_stride, height * arithmetic.run).only_if(follows, cached)
        if left in ("transposed", "unpaired columns"):
            width = (panel.index + 1 == end_panel).select((rows - end_row).at_most(end_row - first_row), 0)
            return down_columns(source + end_row, source_stride, width, tiles_left, cached)
        return Stream.idle(k, cached)

    def upcoming_unpacked(panel: Panel, gate: Int, tiles_left: Int, cached: Pointer) -> Stream:
        """In a panel's last tiles, what the next one will be packed from."""
        onward = panel.first_column + panel.columns
        first, count = gate * columns + onward, (columns - onward).at_most(sums_stride)
        if right == "transposed":
            return along_rows(b + first * depth, depth, count, tiles_left, cached)
        unpacked = b.of("bfloat16") if right == "unpaired rows" else b
        return down_columns(unpacked + first, gates * columns, count, tiles_left, cached)

    def multiply_block(
        block: Int, height: Int, panel: Panel, weights: Pointer, totals: Pointer, gate: Int
    ) -> None:
        tiles = (height + MAX_HEIGHT - 1) // MAX_HEIGHT
        step = (panel.padded_columns + tiles - 1) // tiles
        shortest, taller = height // tiles, height % tiles
        remaining = (panel.columns_onward * gates - gate * panel.padded_columns) * depth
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
                    prefetch_operands(block + top, block + bottom, panel, gate, max_width(k.target))
                sizes, into = (bottom - top, panel.width, length), totals + top * sums_stride
                tiles_left = (end_row - block - 1) // MAX_HEIGHT - tile
                next_left = upcoming_left(panel, block + bottom, tiles_left, part).after(start)
                if right == "packed":  # Between them, the tiles prefetch the weights that come next.
                    onward = (start + length) * panel.padded_columns + length * tile * step
                    next_right = Stream.of(weights + onward.at_most(remaining - length * step), step)
                else:
                    next_right = upcoming_unpacked(panel, gate, tiles_left, part).after(start)
                arguments = *sizes, *lines, part, into, 1 if has_start else start, *next_left, *next_right
                gemm_microkernel(k, *arguments, gathers=gathers, arithmetic=arithmetic)

    def rows_of(block: Int, height: Int, panel: Panel) -> Iterator[Row]:
        for row in k.range(0, height):
            totals = sums.of(arithmetic.sums) + row * sums_stride
            accumulators = [totals + gate * _TALLEST_BLOCK * sums_stride for gate in range(gates)]
            yield Row(
                k,
                epilogue,
                constants,
                accumulators + places_of(block + row, panel),
                [True] * gates + list(spread),
            )

    def load_shared(row: Int, panel: Panel, masks: Sequence[Bool | None]) -> list[dict[int, Vector]]:
        """For each vector of a panel, the inputs of the epilogue that are the same in every row."""
        shared = list(itertools.compress(enumerate(places_of(row, panel), gates), per_column))
        return [
            {number: k.load(pointer + vector * k.lanes, mask) for number, pointer in shared}
            for vector, mask in enumerate(masks)
        ]

    def finish_block(block: Int, height: Int, panel: Panel) -> None:
        # A loop over the few vectors of a row would cost as much as a short epilogue does.
        unrolls = all(spread) and not is_long(epilogue)
        is_whole = panel.columns == (sums_stride if unrolls else 0)
        if unrolls:
            with k.when(is_whole):
                masks = [None] * max_width(k.target)
                loaded = load_shared(block, panel, masks)
                for row in rows_of(block, height, panel):
                    row.emit_whole(loaded, masks)
        with k.when(~is_whole):
            for row in rows_of(block, height, panel):
                row.emit(0, panel.columns)

    def prefetching_on_the_way(top: Int, height: int, panel: Panel, vectors: int) -> Iterator[Int]:
        """A loop over the depth that fetches a tile's operands row by row: all at once would stall it."""
        stretch = (depth + height - 1) // height
        for row in k.range(0, height):
            prefetch_operands(top + row, top + row + 1, panel, k.integer(0), vectors)
            yield from k.range(row * stretch, ((row + 1) * stretch).at_most(depth), hot=True)

    def multiply_and_finish(panel: Panel, weights: Pointer, vectors: int) -> Int:
        """Whole tiles, with the epilogue applied in the registers. Returns the first row that is left."""
        height = MAX_HEIGHT * (2 if vectors == 1 else 1)
        spare = (end_row - first_row) % height
        end = (spare > 0).select(end_row - spare - height, end_row).at_least(first_row)  # No tiny last tile.
        masks = [*[None] * (vectors - 1), k.first_lanes(panel.columns - (vectors - 1) * k.lanes)]
        shared = load_shared(first_row, panel, masks)
        ahead = NextPanel(k, panel, weights, depth, (end - first_row) // height)
        for top in k.range(first_row, end, height):
            rows = [top + row for row in range(height)]
            lines = [a + (row_offsets.word(row).load_int() if gathers else row * a_stride) for row in rows]
            tiles_left, steps = (end - top) // height - 1, None
            streams = [
                ahead.part()
                if right == "packed"
                else upcoming_unpacked(panel, k.integer(0), tiles_left, weights)
            ]
            if gathers or vectors == 1:  # Their loops have no loads to spare.
                prefetch_operands(top, top + height, panel, k.integer(0), vectors)
            else:
                streams.append(upcoming_left(panel, top + height, tiles_left, weights))
                steps = prefetching_on_the_way(top, height, panel, vectors)
            columns = column_offsets if gathers else None
            tile = multiply_in_registers(
                k, lines, weights, vectors, depth, streams, columns, arithmetic, steps
            )
            for row, totals in zip(rows, tile, strict=True):
                loaded = [{0: total} | each for total, each in zip(totals, shared, strict=True)]
                places = [sums, *places_of(row, panel)]
                Row(k, epilogue, constants, places, [True, *spread]).emit_whole(loaded, masks)
        return end

    for index in k.range(first_panel, end_panel):
        panel = Panel(k, index, panels, columns)
        weights = b + panel.first_column * depth * gates
        if right != "packed":
            pack_rows(k, b, b, scratch, depth, columns, k.integer(gates), panel, 0, depth, right)
            weights = scratch
        reached = k.variable(first_row)
        for vectors in inlined:
            with k.when(panel.width == vectors):
                reached.value = multiply_and_finish(panel, weights, vectors)
        with k.forever() as done:
            block = reached.value
            k.jump_if(block >= end_row, done)
            height = (end_row - block > _TALLEST_BLOCK).select(BLOCK_ROWS, end_row - block)
            reached.value = block + height
            for gate in k.range(0, gates):
                totals = sums + gate * _TALLEST_BLOCK * sums_stride
                multiply_block(
                    block, height, panel, weights + gate * depth * panel.padded_columns, totals, gate
                )
            finish_block(block, height, panel)


def share(total: Int, part: Int, parts: Int, unit: int = 1) -> tuple[Int, Int]:
    """The bounds of one of nearly equal parts."""
    units = (total + unit - 1) // unit
    return units * part // parts * unit, (units * (part + 1) // parts * unit).at_most(total)
