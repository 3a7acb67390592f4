"""Matrix products with an epilogue: loops around the micro-kernel."""

from collections.abc import Sequence
from typing import Literal

from gluonlike.kernels.cpu.binding import ceil_div
from gluonlike.kernels.cpu.evaluate import cycles_per_element
from gluonlike.kernels.cpu.panels import Panel, Weights, pack_panel
from gluonlike.kernels.cpu.rows import Row
from gluonlike.kernels.cpu.strided import Strided
from gluonlike.kernels.cpu.tile import MAX_HEIGHT, max_width, multiply_tile
from gluonlike.kernels.cpu.transpose import transpose
from gluonlike.kernels.expression import Expression, Formula
from gluonlike.kernels.jit.builder import Builder
from gluonlike.kernels.jit.function import Arguments, kernel
from gluonlike.kernels.jit.program import PARALLEL_FROM, Argument, ProgramBuilder
from gluonlike.kernels.jit.target import current_target
from gluonlike.kernels.jit.threads import thread_count
from gluonlike.kernels.jit.values import Int, Pointer

BLOCK_ROWS = 48
"""Rows whose sums wait together, in the first-level cache, for the epilogue."""
_BLOCK_DEPTH = 1024
"""This much of a panel stays in the second-level cache while a block of rows passes over it."""
_FEW_ROWS = 128
"""Up to here, packing is a large part of a product, and is worth sharing and caching."""
_TRANSPOSED_ROWS = 96
_TASKS_PER_THREAD = 8

Packing = Literal["nothing", "a", "b", "b_transposed"]
"""What each task copies into its scratch memory before multiplying."""


@kernel
def multiply(
    k: Builder,
    rows: Int,
    columns: Int,
    depth: Int,
    a: Pointer,
    a_stride: Int,
    b: Pointer,
    panels: Int,
    row_tasks: Int,
    panel_tasks: Int,
    scratch: Pointer,
    scratch_size: Int,
    rest: Arguments,
    *,
    packing: Packing,
    gates: int,
    epilogue: Expression,
    spread: tuple[bool, ...],
) -> None:
    operands = [(rest.pointer(), rest.integer()) for _ in spread]
    constants = [rest.vector() for _ in range(epilogue.count("constant"))]
    sums_stride = max_width(k.target) * k.lanes
    sums = k.local_array(gates * BLOCK_ROWS * sums_stride)
    scratch += k.thread * scratch_size

    first_row, end_row = _share(rows, k.task % row_tasks, row_tasks, unit=k.lanes if packing == "a" else 1)
    if packing == "a":
        padded = (depth + k.lanes - 1) // k.lanes * k.lanes + k.lanes
        transpose(k, a + first_row, a_stride, depth, end_row - first_row, scratch, padded)
        a, a_stride = scratch + (0 - first_row) * padded, padded

    for index in k.range(*_share(panels, k.task // row_tasks, panel_tasks)):
        panel = Panel(k, index, panels, columns)
        weights = b + panel.first_column * depth * gates
        if packing in ("b", "b_transposed"):
            pack_panel(k, b, scratch, depth, columns, gates, panels, index, transposed=packing != "b")
            weights = scratch
        for block, height in k.blocks(first_row, end_row, BLOCK_ROWS):
            tiles = (height + MAX_HEIGHT - 1) // MAX_HEIGHT
            for gate in k.range(0, gates):
                # Once even for a depth of zero, to clear the sums.
                for start in k.range(0, depth.at_least(1), _BLOCK_DEPTH):
                    length = (depth - start).at_most(_BLOCK_DEPTH)
                    part = weights + (gate * depth + start) * panel.padded_columns
                    step = (panel.padded_columns + tiles - 1) // tiles
                    for tile in k.range(0, tiles):
                        top, bottom = _share(height, tile, tiles)
                        lines = a + ((block + top) * a_stride + start)
                        totals = sums + (gate * BLOCK_ROWS + top) * sums_stride
                        ahead = part + length * (panel.padded_columns + tile * step)
                        multiply_tile(
                            k,
                            bottom - top,
                            panel.width,
                            length,
                            lines,
                            a_stride,
                            part,
                            totals,
                            start,
                            ahead,
                            step,
                        )
            for row in k.range(0, height):
                pointers = [sums + (gate * BLOCK_ROWS + row) * sums_stride for gate in range(gates)]
                for (pointer, stride), is_spread in zip(operands, spread, strict=True):
                    pointers.append(
                        pointer + ((block + row) * stride + (panel.first_column if is_spread else 0))
                    )
                Row(k, epilogue, constants, pointers, [True] * gates + list(spread)).emit(0, panel.columns)


def _share(total: Int, part: Int, parts: Int, unit: int = 1) -> tuple[Int, Int]:
    """The bounds of one of nearly equal parts."""
    units = (total + unit - 1) // unit
    return units * part // parts * unit, (units * (part + 1) // parts * unit).at_most(total)


def launch_product(
    program: ProgramBuilder,
    a: Strided,
    b: Weights,
    epilogue: Formula,
    inputs: Sequence[Strided],
    outputs: Sequence[Strided],
) -> None:
    """Store `epilogue(*gates of a @ b, *inputs)` in `outputs`, which may be among the inputs.

    Either axis of `a` may be the contiguous one. The other operands broadcast to (rows, b.columns).
    """
    rows, depth = a.shape
    lanes, threads = current_target().lanes, thread_count()
    is_transposed = a.strides[1] != 1 and depth > 1
    if not b.is_packed and (is_transposed or rows <= _FEW_ROWS or b.panels < threads):
        b = b.packed(program)
    work = b.gates * max(rows, 2) * b.vectors * depth / 2 + rows * b.columns * cycles_per_element(
        epilogue.expression
    )
    wanted = max(1, min(threads * _TASKS_PER_THREAD, int(2 * work / PARALLEL_FROM)))

    packing: Packing
    if is_transposed:
        packing, scratch_size = "a", _TRANSPOSED_ROWS * (ceil_div(depth, lanes) + 1) * lanes
        row_tasks = min(ceil_div(rows, _TRANSPOSED_ROWS * threads) * threads, ceil_div(rows, lanes))
        panel_tasks = min(b.panels, ceil_div(min(wanted, threads), row_tasks))
    elif b.is_packed:
        packing, scratch_size = "nothing", 0
        panel_tasks = min(b.panels, wanted if rows > MAX_HEIGHT else min(wanted, threads))
        row_tasks = 1 if panel_tasks % threads == 0 else min(ceil_div(rows, MAX_HEIGHT), wanted, threads)
    else:
        packing = "b_transposed" if b.transposed else "b"
        scratch_size = b.gates * depth * max_width(current_target()) * lanes
        row_tasks, panel_tasks = 1, b.panels

    arguments: list[Argument] = [
        rows,
        b.columns,
        depth,
        a.address,
        a.strides[is_transposed],
        b.address,
        b.panels,
    ]
    arguments += row_tasks, panel_tasks, program.scratch(threads * scratch_size), scratch_size
    spread = []
    for operand in *inputs, *outputs:
        row_stride, column_stride = operand.strides_in((rows, b.columns))
        arguments += operand.address, row_stride
        spread.append(column_stride == 1 or b.columns == 1)
    variant = multiply.variant(
        packing=packing, gates=b.gates, epilogue=epilogue.expression, spread=tuple(spread)
    )
    program.launch(variant, *arguments, *epilogue.constants, tasks=row_tasks * panel_tasks, work=work)
