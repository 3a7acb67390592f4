"""Launching a GEMM: its partition into tasks, and the kernel for `MatMul`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gluonlike.core.sizes import example_of, if_less, least, most
from gluonlike.core.types import is_bfloat16
from gluonlike.kernels.common.elementwise import has_loop_dtypes
from gluonlike.kernels.cpu.gemm.gemv import launch_gemv
from gluonlike.kernels.cpu.gemm.microkernel import MAX_HEIGHT, Arithmetic, max_width
from gluonlike.kernels.cpu.gemm.offsets import Grid, IndirectMatrix
from gluonlike.kernels.cpu.gemm.operands import arithmetic_for, as_factor, depth_of
from gluonlike.kernels.cpu.gemm.packing import Weights
from gluonlike.kernels.cpu.gemm.task import BLOCK_ROWS, COPIED, Left, Right, gemm_task
from gluonlike.kernels.cpu.llvm.target import current_target
from gluonlike.kernels.cpu.loops import cycles_per_element, elements_of, is_long, tasks_for
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.kernels.expression import Expression, Formula
from gluonlike.kernels.program import Argument, ProgramBuilder
from gluonlike.kernels.registry import PLAIN, PRODUCERS, WITH_ADDEND, Epilogue, ceil_div, implements
from gluonlike.kernels.view import Iteration, View
from gluonlike.ops.math.matrix import MatMul

_FEW_ROWS = 128
"""Up to here, packing is a large part of a GEMM, and is worth sharing and caching."""
_CACHED_FLOATS = 1 << 16
"""An operand of this size stays in the second-level cache while the other streams past."""
_TRANSPOSED_ROWS = 96
_SHALLOW, _VERY_SHALLOW = 512, 96
_NARROW_PANEL = 16
_COPIED_FROM_PANELS = 4
_LONG_RUN = 4
"""In vectors."""
_TASKS_PER_THREAD = 16
_SHARED_FLOATS = 1 << 22
"""Up to this size, a packed matrix stays in the last-level cache for all threads to read."""


class _TaskGrid(NamedTuple):
    """How a GEMM is partitioned into tasks, and the floats of scratch memory that each needs."""

    row_tasks: int
    panel_tasks: int
    scratch: int = 0


def _partition(rows: int, depth: int, b: Weights, left: Left, work: float) -> _TaskGrid:
    lanes, threads, wanted = current_target().lanes, thread_count(), tasks_for(work, _TASKS_PER_THREAD)
    if left in COPIED:
        row_tasks = least(ceil_div(rows, _TRANSPOSED_ROWS * threads) * threads, ceil_div(rows, lanes))
        scratch = (_TRANSPOSED_ROWS + lanes) * (ceil_div(depth, lanes) + 1) * lanes
        return _TaskGrid(row_tasks, least(b.panels, ceil_div(least(wanted, threads), row_tasks)), scratch)
    if not b.is_packed:
        return _TaskGrid(1, b.panels, b.gates * depth * max_width(current_target()) * lanes)
    tiles = ceil_div(rows, MAX_HEIGHT)
    # Dividing by rows keeps each part of an image with one thread, layer after layer.
    # Each task has few enough rows that they are still cached for its next panel, but enough to
    # repay reading B.
    cached = ceil_div(rows, most(2 * BLOCK_ROWS, 2 * _CACHED_FLOATS // most(depth, 1)))
    tasks = most(cached, least(wanted, most(threads, rows // BLOCK_ROWS)))
    by_rows = least(tiles, if_less(1, tasks, ceil_div(tasks, threads) * threads, 1)), 1
    panel_tasks = least(b.panels, wanted)
    by_panels = if_less(0, panel_tasks % threads, least(tiles, wanted, threads), 1), panel_tasks
    # These choices leave no guards, so that one plan serves every number of rows.
    fewest_rows = if_less(
        _CACHED_FLOATS,
        b.packed_size,
        b.gates * b.columns + 1,
        least(b.gates * b.columns + 1, 2 * BLOCK_ROWS),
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


def _inlined_widths(rows: int, b: Weights, epilogue: Expression, left: Left) -> tuple[int, ...]:
    """Those of the panels, for a product so shallow that code of its own pays."""
    is_simple = (
        b.gates == 1 and b.arithmetic.left == "float32" and not is_long(epilogue) and type(b.columns) is int
    )
    deepest = _SHALLOW if left == "rows" else _VERY_SHALLOW
    pays = current_target().has_masks and example_of(b.depth) <= deepest and example_of(rows) > _FEW_ROWS
    return b.widths if is_simple and pays else ()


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
    elif is_bfloat16(a.address.dtype):
        left, rest = "unpaired columns", [a.strides[1]]
    elif a.strides[1] != 1 and depth > 1:
        left, rest = "transposed", [a.strides[1]]
    else:
        left, rest = "rows", [a.strides[0]]
    if not b.is_packed and (left != "rows" or not _is_packed_by_tasks(rows, b)):
        b = b.packed(program)
    right: Right = "packed" if b.is_packed else b.order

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
        inlined=_inlined_widths(rows, b, expression, left)
        if all(across == 1 for _, across in strides)
        else (),
    )
    work = b.gates * most(rows, 2) * b.vectors * depth / 2 + rows * b.columns * cycles_per_element(expression)
    row_tasks, panel_tasks, scratch = _partition(rows, depth, b, left, work)
    factors: list[Argument] = [rows, b.columns, depth, a.address, b.address, b.panels]
    division: list[Argument] = [row_tasks, panel_tasks, program.scratch(thread_count() * scratch), scratch]
    program.launch(variant, *factors, *division, *rest, *constants, tasks=row_tasks * panel_tasks, work=work)


def _factors(program: ProgramBuilder, op: MatMul, a: View, b: View) -> tuple[View, View, Arithmetic]:
    arithmetic, last = arithmetic_for(a.address.dtype), len(a.shape) - 1
    left = as_factor(program, a, last - op.transpose_a, arithmetic)
    return left, as_factor(program, b, last - 1 + op.transpose_b, arithmetic), arithmetic


def _operands(
    op: MatMul, a: View, b: View, arithmetic: Arithmetic, item: int | Iteration = 0, gates: int = 1
) -> tuple[View, Weights]:
    """The two matrices of one item of the batch."""
    rows, columns = a.shape[-2 + op.transpose_a], b.shape[-1 - op.transpose_b]
    depth = depth_of(a, -1 - op.transpose_a)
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
