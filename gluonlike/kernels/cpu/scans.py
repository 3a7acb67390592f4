"""Extremes, their positions and running sums along an axis. Tasks walk down blocks of adjacent columns."""

import math
from collections.abc import Iterator, Sequence

from gluonlike.core.types import FLOAT32, ArrayType
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.cpu.gemm.task import share
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, Variant, kernel
from gluonlike.kernels.cpu.llvm.values import Int, Pointer
from gluonlike.kernels.cpu.loops import launch_rows, tasks_for
from gluonlike.kernels.expression import record
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import implements
from gluonlike.kernels.view import View
from gluonlike.ops.math.ordering import ArgMax, ArgMin
from gluonlike.ops.math.reduction import ExtremeOver, RunningSum

_BLOCK = 256
_ROWS_AT_ONCE = 4
_FEWEST_COLUMNS = 8
"""Fewer would leave most of a vector empty."""

_ROW_EXTREMES = {
    True: record(lambda m, x: m.row_max(x), inputs=1),
    False: record(lambda m, x: -m.row_max(-x), inputs=1),
}


class Matrices:
    """An array of shape (count, rows, columns), as a kernel reads it."""

    def __init__(self, k: Builder, arguments: Arguments) -> None:
        self._k = k
        self._count, self.rows, self.columns, self._tasks = (arguments.integer() for _ in range(4))

    def own_blocks(self) -> Iterator[tuple[Int, Int, Int]]:
        """Each one's matrix, first column and width."""
        blocks = (self.columns + (_BLOCK - 1)) // _BLOCK
        for block in self._k.range(*share(self._count * blocks, self._k.task, self._tasks)):
            first = block % blocks * _BLOCK
            yield block // blocks, first, (self.columns - first).at_most(_BLOCK)


@kernel
def column_extremes(
    k: Builder, data: Pointer, out: Pointer, rest: Arguments, *, largest: bool, gives_rows: bool
) -> None:
    """The first NaN beats all else, as in NumPy."""
    shape, extremes, places = Matrices(k, rest), k.local_array(_BLOCK), k.local_array(_BLOCK)
    for matrix, first, width in shape.own_blocks():
        top = data + (matrix * shape.rows * shape.columns + first)
        for column, mask in k.spans(0, width):
            k.store(extremes + column, k.load(top + column, mask))
            k.store(places + column, k.vector(0))
        # Storing after every row would compile to masked stores, which are slow on AMD.
        for start, height in k.blocks(1, shape.rows, _ROWS_AT_ONCE):
            for column, mask in k.spans(0, width):
                best, place = (k.variable(k.load(kept + column)) for kept in (extremes, places))
                for row in k.range(start, start + height):
                    value, known = k.load(top + (row * shape.columns + column), mask), best.value
                    stays = (known >= value if largest else known <= value) | (known != known)
                    best.value = stays.select(known, value)
                    place.value = stays.select(place.value, row.to_vector(k.lanes))
                k.store(extremes + column, best.value)
                if gives_rows:
                    k.store(places + column, place.value)
        for column, mask in k.spans(0, width):
            result = k.load((places if gives_rows else extremes) + column)
            k.store(out + (matrix * shape.columns + first + column), result, mask)


@kernel
def running_sums(k: Builder, data: Pointer, out: Pointer, rest: Arguments) -> None:
    shape, totals = Matrices(k, rest), k.local_array(_BLOCK)
    for matrix, first, width in shape.own_blocks():
        for column in k.range(0, width, k.lanes):
            k.store(totals + column, k.vector(-0.0))
        for row in k.range(matrix * shape.rows, (matrix + 1) * shape.rows):
            start = row * shape.columns + first
            for column, mask in k.spans(0, width):
                total = k.load(totals + column) + k.load(data + (start + column), mask)
                k.store(totals + column, total)
                k.store(out + (start + column), total, mask)


def _around(data: ArrayType, axes: Sequence[int]) -> tuple[int, int, int]:
    """The sizes before, of and after some adjacent axes."""
    start, stop = axes[0] % data.ndim, axes[-1] % data.ndim + 1
    return math.prod(data.shape[:start]), math.prod(data.shape[start:stop]), math.prod(data.shape[stop:])


def _launch(program: ProgramBuilder, variant: Variant, data: View, out: View, axes: Sequence[int]) -> None:
    tasks = tasks_for(work := data.type.size / 4, 2)
    program.launch(
        variant, data.address, out.address, *_around(data.type, axes), tasks, tasks=tasks, work=work
    )


def _has_columns(op: ArgMax | RunningSum, types: Sequence[ArrayType], backend: Backend) -> bool:
    if op.axis is None or not types[0].dtype == op.infer(*types).dtype == FLOAT32:
        return False
    return _around(types[0], [op.axis])[2] >= _FEWEST_COLUMNS


@implements(ArgMax, on="cpu", when=_has_columns)
def bind_argmax(program: ProgramBuilder, op: ArgMax, inputs: Sequence[View], outputs: Sequence[View]) -> None:
    assert op.axis is not None
    variant = column_extremes.variant(largest=not isinstance(op, ArgMin), gives_rows=True)
    _launch(program, variant, inputs[0], outputs[0], [op.axis])


@implements(RunningSum, on="cpu", when=_has_columns)
def bind_running_sum(
    program: ProgramBuilder, op: RunningSum, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    _launch(program, running_sums.variant(), inputs[0], outputs[0], [op.axis])


def _has_columns_or_rows(op: ExtremeOver, types: Sequence[ArrayType], backend: Backend) -> bool:
    if types[0].dtype != FLOAT32 or not op.axes or op.axes[-1] - op.axes[0] >= len(op.axes):
        return False
    count, _, columns = _around(types[0], op.axes)
    return columns >= _FEWEST_COLUMNS or (columns == 1 and count > 1)  # NumPy is quicker on one long row.


@implements(ExtremeOver, on="cpu", when=_has_columns_or_rows)
def bind_extreme(
    program: ProgramBuilder, op: ExtremeOver, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (data,), (out,) = inputs, outputs
    count, length, columns = _around(data.type, op.axes)
    if columns == 1:
        rows = data.reshape(count, length)
        launch_rows(program, _ROW_EXTREMES[op.largest], rows.shape, [rows], [out.reshape(count, 1)])
    else:
        _launch(program, column_extremes.variant(largest=op.largest, gives_rows=False), data, out, op.axes)
