"""Sorting and top-k, by 64-bit keys: the rank of a value above its index, so that ties keep their order."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gluonlike.core.types import FLOAT32, INT32, INT64, ArrayType
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.cpu.gemm.task import share
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import kernel
from gluonlike.kernels.cpu.llvm.values import Int, Pointer
from gluonlike.kernels.cpu.loops import tasks_for
from gluonlike.kernels.cpu.nms import sift_down
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.kernels.program import HostCall, ProgramBuilder
from gluonlike.kernels.registry import implements
from gluonlike.kernels.view import View
from gluonlike.ops.math.ordering import Order, PartialOrder

_INDEX = (1 << 32) - 1
_INFINITY = 0x7F800000
_HEAP_PAYS_FROM = 32
"""Entries for each one that is chosen. With fewer, sorting them all is quicker."""


class Line(NamedTuple):
    """One line along the middle axis of an array of shape (outer, length, inner)."""

    number: Int
    length: Int
    inner: Int

    def place(self, index: Int | int) -> Int:
        return (self.number // self.inner * self.length + index) * self.inner + self.number % self.inner


def _key(values: Pointer, position: Int, index: Int, ascending: bool) -> Int:
    bits = values.load_index(position, INT32)
    size = bits & 0x7FFFFFFF
    rank = (size > _INFINITY).select(_INFINITY + 1, (bits < 0).select(0 - size, size))
    return ((rank if ascending else 0 - rank) << 32) + index


@kernel
def select_best(
    k: Builder,
    data: Pointer,
    out: Pointer,
    heaps: Pointer,
    lines: Int,
    length: Int,
    inner: Int,
    count: Int,
    tasks: Int,
    *,
    ascending: bool,
) -> None:
    """By a heap with the worst chosen entry on top. One comparison with that rejects most whole vectors."""
    heap = heaps.word(k.thread * (count + 16))
    for number in k.range(*share(lines, k.task, tasks)):
        line = data + Line(number, length, inner).place(0)
        for step in k.range(0, count):
            index = count - 1 - step
            sift_down(k, heap, count, index, _key(line, index * inner, index, ascending))
        for first, size in k.blocks(count, length, k.lanes):
            may_enter = k.variable((inner != 1) | (size < k.lanes))
            with k.when(~may_enter.value):
                values, worst = k.load(line + first), k.broadcast(line + (heap.load_int() & _INDEX))
                may_enter.value = (~(values >= worst if ascending else values <= worst)).any()
            with k.when(may_enter.value):
                for index in k.range(first, first + size):
                    key = _key(line, index * inner, index, ascending)
                    with k.when(key < heap.load_int()):
                        sift_down(k, heap, count, 0, key)
        chosen = out.word(Line(number, count, inner).place(0))
        for step in k.range(0, count):
            last = count - 1 - step
            chosen.word(last * inner).store_int(heap.load_int() & _INDEX)
            sift_down(k, heap, last, 0, heap.word(last).load_int())


@kernel
def write_keys(
    k: Builder,
    data: Pointer,
    keys: Pointer,
    lines: Int,
    length: Int,
    inner: Int,
    tasks: Int,
    *,
    ascending: bool,
) -> None:
    for number in k.range(*share(lines, k.task, tasks)):
        line = data + Line(number, length, inner).place(0)
        for index in k.range(0, length):
            keys.word(number * length + index).store_int(_key(line, index * inner, index, ascending))


@kernel
def read_keys(
    k: Builder, keys: Pointer, out: Pointer, lines: Int, length: Int, inner: Int, tasks: Int
) -> None:
    for number in k.range(*share(lines, k.task, tasks)):
        line = out.word(Line(number, length, inner).place(0))
        for index in k.range(0, length):
            line.word(index * inner).store_int(keys.word(number * length + index).load_int() & _INDEX)


def _sizes(data: View, axis: int) -> tuple[int, int, int]:
    inner = math.prod(data.shape[axis + 1 :])
    return math.prod(data.shape[:axis]) * inner, data.shape[axis], inner


def _fits_keys(op: Order | PartialOrder, types: Sequence[ArrayType], backend: Backend) -> bool:
    return types[0].dtype == FLOAT32 and types[0].shape[op.axis] <= _INDEX


def _chooses_few(op: PartialOrder, types: Sequence[ArrayType], backend: Backend) -> bool:
    return _fits_keys(op, types, backend) and (op.count - 1) * _HEAP_PAYS_FROM <= types[0].shape[op.axis]


@implements(PartialOrder, on="cpu", when=_chooses_few, eager_from=1 << 12)
def bind_top_k(
    program: ProgramBuilder, op: PartialOrder, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (data,), (out,) = inputs, outputs
    heaps, work = (
        program.scratch(thread_count() * (op.count + 16), INT64),
        data.type.size / 2 + 300 * out.type.size,
    )
    variant, tasks = select_best.variant(ascending=op.ascending), tasks_for(work, 2)
    sizes = *_sizes(data, op.axis), op.count, tasks
    program.launch(variant, data.address, out.address, heaps, *sizes, tasks=tasks, work=work)


@implements(Order, on="cpu", when=_fits_keys, eager_from=1 << 12)
def bind_order(program: ProgramBuilder, op: Order, inputs: Sequence[View], outputs: Sequence[View]) -> None:
    """NumPy's stable sort is scalar. No two keys are equal, so its vectorized one will do."""
    (data,), (out,) = inputs, outputs
    sizes, work = _sizes(data, op.axis), 3 * data.type.size
    keys, tasks = program.scratch(data.type.size, INT64), tasks_for(work, 1)
    program.launch(
        write_keys.variant(ascending=op.ascending), data.address, keys, *sizes, tasks, tasks=tasks, work=work
    )
    program.call(HostCall(np.ndarray.sort, [View.contiguous(keys, *sizes[:2])]))
    program.launch(read_keys.variant(), keys, out.address, *sizes, tasks, tasks=tasks, work=work)
