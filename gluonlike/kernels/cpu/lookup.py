"""Kernels that read indices: embeddings and class labels. Every index is clipped before it is used."""

import functools
from collections.abc import Sequence

from gluonlike.core.op import Op
from gluonlike.core.types import FLOAT32, FLOAT64, INT32, INT64, ArrayType, DType
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.binding import ceil_div, implements
from gluonlike.kernels.jit.builder import Builder
from gluonlike.kernels.jit.function import kernel
from gluonlike.kernels.jit.program import Argument, HostCall, Located, ProgramBuilder
from gluonlike.kernels.jit.threads import thread_count
from gluonlike.kernels.jit.values import Int, Pointer
from gluonlike.ops.cross_entropy import ClippedLabels
from gluonlike.ops.indexing import ScatterRows, TakeRows, warn_if_outside

_ROWS_PER_TASK = 64


def readable_indices(op: Op, types: Sequence[ArrayType], backend: Backend) -> bool:
    *values, indices = types
    return indices.dtype in (FLOAT32, FLOAT64, INT32, INT64) and all(type.dtype == FLOAT32 for type in values)


@kernel
def find_outside(k: Builder, indices: Pointer, count: Int, lowest: Int, size: Int, *, dtype: DType) -> None:
    for position in k.range(0, count):
        index = indices.load_index(position, dtype)
        with k.when((index < lowest) | (index >= size)):
            k.return_(1)


def _check_range(program: ProgramBuilder, indices: Located, size: int, labels: bool) -> None:
    warn = HostCall(functools.partial(warn_if_outside, count=size, labels=labels), [indices])
    lowest = 1 - 2**63 if labels else 0  # Negative labels are masks. Only NaN reads as lower than this.
    variant = find_outside.variant(dtype=indices.type.dtype)
    program.launch(variant, indices.address, indices.type.size, lowest, size, alarm=warn)


def _clipped(indices: Pointer, position: Int, dtype: DType, size: Int) -> Int:
    return indices.load_index(position, dtype).at_least(0).at_most(size - 1)


@kernel
def clip_labels(k: Builder, labels: Pointer, out: Pointer, count: Int, classes: Int, *, dtype: DType) -> None:
    for position in k.range(0, count):
        (out + position).store_float(_clipped(labels, position, dtype, classes).to_bits(k.lanes).to_float())


@implements(ClippedLabels, on="cpu", when=readable_indices)
def bind_labels(
    program: ProgramBuilder, op: ClippedLabels, inputs: Sequence[Located], outputs: Sequence[Located]
) -> None:
    (labels,), (out,) = inputs, outputs
    _check_range(program, labels, op.classes, labels=True)
    program.launch(
        clip_labels.variant(dtype=labels.type.dtype), labels.address, out.address, out.type.size, op.classes
    )


@kernel
def take_rows(
    k: Builder,
    table: Pointer,
    indices: Pointer,
    out: Pointer,
    count: Int,
    rows: Int,
    width: Int,
    *,
    dtype: DType,
) -> None:
    first = k.task * _ROWS_PER_TASK
    for position in k.range(first, (first + _ROWS_PER_TASK).at_most(count)):
        row = table + _clipped(indices, position, dtype, rows) * width
        for column, mask in k.spans(0, width):
            k.store(out + (position * width + column), k.load(row + column, mask), mask)


@implements(TakeRows, on="cpu", when=readable_indices)
def bind_take_rows(
    program: ProgramBuilder, op: TakeRows, inputs: Sequence[Located], outputs: Sequence[Located]
) -> None:
    (table, indices), (out,) = inputs, outputs
    _check_range(program, indices, table.type.shape[0], labels=False)
    arguments: Sequence[Argument] = (
        table.address,
        indices.address,
        out.address,
        indices.type.size,
        *table.type.shape,
    )
    tasks = ceil_div(indices.type.size, _ROWS_PER_TASK)
    program.launch(
        take_rows.variant(dtype=indices.type.dtype), *arguments, tasks=tasks, work=out.type.size / 4
    )


@kernel
def scatter_rows(
    k: Builder,
    values: Pointer,
    indices: Pointer,
    table: Pointer,
    count: Int,
    rows: Int,
    width: Int,
    tasks: Int,
    *,
    dtype: DType,
) -> None:
    """Each task owns some rows of the table, so repeats add up in order and without locks."""
    first, end = k.task * rows // tasks, (k.task + 1) * rows // tasks
    for element, mask in k.spans(first * width, end * width):
        k.store(table + element, k.vector(0), mask)
    for position in k.range(0, count):
        row = _clipped(indices, position, dtype, rows)
        with k.when((row >= first) & (row < end)):
            for column, mask in k.spans(0, width):
                total = table + (row * width + column)
                k.store(total, k.load(total, mask) + k.load(values + (position * width + column), mask), mask)


@implements(ScatterRows, on="cpu", when=readable_indices, eager_from=1 << 10)
def bind_scatter_rows(
    program: ProgramBuilder, op: ScatterRows, inputs: Sequence[Located], outputs: Sequence[Located]
) -> None:
    (values, indices), (table,) = inputs, outputs
    tasks, work = 2 * thread_count(), (table.type.size + values.type.size) / 4
    arguments: Sequence[Argument] = (
        values.address,
        indices.address,
        table.address,
        indices.type.size,
        *table.type.shape,
        tasks,
    )
    program.launch(scatter_rows.variant(dtype=indices.type.dtype), *arguments, tasks=tasks, work=work)
