"""Fetching the next head's matrices while this one's are multiplied.

A head's rows are short and far apart, so the hardware would not find them. They are listed in a table of
words: the number of matrices, and for each its next row, its stride and width in bytes, and the rows left.
"""

from collections.abc import Sequence

import numpy as np

from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.values import CACHE_LINE, Int, Pointer

_FIELDS = 4
_MOST_ROWS = 512
"""A larger matrix would not stay cached until its turn."""


def list_upcoming(
    k: Builder, matrices: Sequence[tuple[Pointer, Int]], shapes: Sequence[tuple[Int, Int]]
) -> Pointer:
    table = k.local_array(2 * (1 + _FIELDS * len(matrices)))
    table.store_int(k.integer(len(matrices)))
    for number, ((start, stride), (rows, width)) in enumerate(zip(matrices, shapes, strict=True)):
        size = np.dtype(start.element).itemsize
        fields = start.to_int(), stride * size, width * size, (rows <= _MOST_ROWS).select(rows, 0)
        for field, value in enumerate(fields, 1 + _FIELDS * number):
            table.word(field).store_int(value)
    return table


def prefetch_next_rows(k: Builder, table: Pointer) -> None:
    """One of each matrix."""
    for number in k.range(0, table.load_int()):
        entry = table.word(1 + _FIELDS * number)
        row, stride, width, rows = (entry.word(field).load_int() for field in range(_FIELDS))
        with k.when(rows > 0):
            for line in k.range(row - row % CACHE_LINE, row + width, CACHE_LINE):
                line.to_pointer().prefetch(level=2)
            entry.store_int(row + stride)
            entry.word(_FIELDS - 1).store_int(rows - 1)
