"""Gather and scatter kernels for embeddings and class labels. Indices are checked, and clipped."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from gluonlike.core.op import Op
from gluonlike.core.ranges import Range
from gluonlike.core.types import FLOAT32, FLOAT64, INT32, INT64, Array, ArrayType, DType
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import kernel
from gluonlike.kernels.cpu.llvm.values import Int, Pointer
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.kernels.program import Argument, HostCall, ProgramBuilder
from gluonlike.kernels.registry import ceil_div, implements
from gluonlike.kernels.view import View
from gluonlike.ops.nn.softmax import IGNORED, ClassLabels
from gluonlike.ops.tensor.gather import ScatterRows, TakeRows, id_range

_ROWS_PER_TASK = 64
_NAN = -(2**63)
"""What `load_index` reads for NaN."""


def readable_indices(op: Op, types: Sequence[ArrayType], backend: Backend) -> bool:
    *values, indices = types
    return indices.dtype in (FLOAT32, FLOAT64, INT32, INT64) and all(type.dtype == FLOAT32 for type in values)


@kernel
def find_outside(
    k: Builder, indices: Pointer, count: Int, step: Int, lowest: Int, size: Int, *, dtype: DType
) -> None:
    for position in k.range(0, count, step):
        index = indices.load_index(position, dtype)
        with k.when((index < lowest) | (index >= size)):
            k.return_(1)


def launch_range_check(program: ProgramBuilder, indices: View, allowed: Range, step: int = 1) -> None:
    """Check every `step`th element. Python runs only to report a bad one."""
    alarm = HostCall(functools.partial(_report, allowed, step), [indices])
    lowest = int(max(allowed.low, _NAN + 1))
    variant = find_outside.variant(dtype=indices.type.dtype)
    program.launch(
        variant, indices.address, indices.type.size, step, lowest, math.floor(allowed.high) + 1, alarm=alarm
    )


def _report(allowed: Range, step: int, indices: Array) -> None:
    allowed.check(indices.reshape(-1)[::step])


def clipped_index(indices: Pointer, position: Int, dtype: DType, size: Int) -> Int:
    return indices.load_index(position, dtype).at_least(0).at_most(size - 1)


@kernel
def read_labels(
    k: Builder,
    labels: Pointer,
    weights: Pointer,
    out: Pointer,
    count: Int,
    classes: Int,
    *,
    dtype: DType,
    is_weighted: bool,
) -> None:
    """Returns whether any label is suspect."""
    is_suspect = k.variable(k.integer(0))
    for position in k.range(0, count):
        label = labels.load_index(position, dtype)
        (out + position).store_float(label.is_within(classes).select(label, IGNORED).to_vector(k.lanes))
        with k.when((label >= classes) | (label == _NAN)):
            weight = k.broadcast(weights + position) if is_weighted else k.vector(1)
            is_suspect.value = (weight != 0).any().select(1, is_suspect.value)
    k.return_(is_suspect.value)


def _readable_labels(op: ClassLabels, types: Sequence[ArrayType], backend: Backend) -> bool:
    return readable_indices(op, types[::-1], backend) and op.infer(*types).dtype == FLOAT32


@implements(ClassLabels, on="cpu", when=_readable_labels)
def bind_labels(
    program: ProgramBuilder, op: ClassLabels, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    labels, (out,) = inputs[0], outputs
    variant = read_labels.variant(dtype=labels.type.dtype, is_weighted=op.is_weighted)
    arguments: Sequence[Argument] = labels.address, inputs[-1].address, out.address, out.type.size, op.classes
    program.launch(variant, *arguments, alarm=HostCall(functools.partial(op.check, np), inputs))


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
        row = table + clipped_index(indices, position, dtype, rows) * width
        for column, mask in k.spans(0, width):
            k.store(out + (position * width + column), k.load(row + column, mask), mask)


@implements(TakeRows, on="cpu", when=readable_indices)
def bind_take_rows(
    program: ProgramBuilder, op: TakeRows, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (table, indices), (out,) = inputs, outputs
    launch_range_check(program, indices, id_range(table.type.shape[0], indices.type.dtype))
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
        row = clipped_index(indices, position, dtype, rows)
        with k.when((row >= first) & (row < end)):
            for column, mask in k.spans(0, width):
                total = table + (row * width + column)
                k.store(total, k.load(total, mask) + k.load(values + (position * width + column), mask), mask)


@implements(ScatterRows, on="cpu", when=readable_indices, eager_from=1 << 10)
def bind_scatter_rows(
    program: ProgramBuilder, op: ScatterRows, inputs: Sequence[View], outputs: Sequence[View]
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
