"""What a GEMM fetches while it multiplies, when the memory system would otherwise be idle.

A tile of the micro-kernel advances a stream for each factor at every step of the depth. Streams stay within
memory that is in use: each prefetch of an untouched page walks the page tables, which in a virtual machine
can double the time of a small GEMM.
"""

from typing import NamedTuple

import numpy as np

from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.values import CACHE_LINE, Bool, Int, Pointer

_ROWS_PER_PART = 4
"""Many more would outrun the memory."""


class Stream(NamedTuple):
    start: Pointer
    step: Int
    """In bytes."""

    @classmethod
    def of(cls, start: Pointer, elements: Int) -> "Stream":
        return cls(start, elements * np.dtype(start.element).itemsize)

    @classmethod
    def idle(cls, k: Builder, cached: Pointer) -> "Stream":
        return cls(cached, k.integer(0))

    def prefetch(self, steps: Int) -> None:
        self.after(steps).start.prefetch(level=2)

    def after(self, steps: Int) -> "Stream":
        return Stream(self.start.of("int8") + steps * self.step, self.step)

    def only_if(self, condition: Bool, cached: Pointer) -> "Stream":
        return Stream(condition.select(self.start, cached), condition.select(self.step, 0))


def along_rows(first: Pointer, depth: Int, rows: Int, part: Int, cached: Pointer) -> Stream:
    """Part number `part` of so many `rows`, which follow one another and are each as long as the depth."""
    done = part * _ROWS_PER_PART
    return Stream.of(first + done * depth, (rows - done).at_most(_ROWS_PER_PART)).only_if(done < rows, cached)


def down_columns(first: Pointer, stride: Int, columns: Int, part: Int, cached: Pointer) -> Stream:
    """Part number `part` of a strip of so many `columns`: a cache line of each row, or of every other one.

    bfloat16 has two rows for each step of the depth.
    """
    size = np.dtype(first.element).itemsize
    rows_per_step, line = 4 // size, CACHE_LINE // size
    column = part // rows_per_step * line
    start = first + (part % rows_per_step * stride + column.at_most(columns - 1))
    # An unaligned strip touches one line more.
    is_inside = (columns > 0) & (column < columns + line)
    return Stream.of(start, stride * rows_per_step).only_if(is_inside, cached)
