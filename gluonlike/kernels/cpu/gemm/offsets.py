"""Offset tables (indirection buffers), through which a GEMM reads an image's windows in place."""

import itertools
import math
from typing import NamedTuple

from gluonlike.core.types import Shape
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, kernel
from gluonlike.kernels.cpu.llvm.values import Int, Pointer
from gluonlike.kernels.program import ProgramBuilder

LOOKAHEAD = 16
"""The micro-kernel prefetches the row this far on, so tables have that many spare entries."""
_AXES = 4


class Grid(NamedTuple):
    """The offset `start + index · strides` of every index in `shape`, in C order."""

    shape: Shape
    strides: Shape
    start: int = 0

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def even_step(self) -> int | None:
        """The distance between consecutive offsets, if it is always the same."""
        axes = [(size, stride) for size, stride in zip(self.shape, self.strides, strict=True) if size > 1]
        if all(outer == size * stride for (_, outer), (size, stride) in itertools.pairwise(axes)):
            return axes[-1][1] if axes else 0
        return None

    @property
    def run(self) -> int:
        """The length of the runs of consecutive offsets."""
        length = 1
        for size, stride in zip(self.shape[::-1], self.strides[::-1], strict=True):
            if size > 1 and stride != length:
                break
            length *= size
        return length

    def table(self, program: ProgramBuilder) -> Address:
        """The offsets as int64. Writing them on each run is cheap, and keeps plans small."""

        def fill(destination: Address) -> None:
            axes = [(1, 0)] * (_AXES - len(self.shape)) + list(zip(self.shape, self.strides, strict=True))
            program.launch(
                fill_offsets.variant(), destination, self.start, *(number for axis in axes for number in axis)
            )

        return program.shared(self, 2 * (self.size + LOOKAHEAD), fill)


class IndirectMatrix(NamedTuple):
    """A matrix whose element (i, j) lies at `address + rows[i] + columns[j]`."""

    address: Address
    rows: Grid
    columns: Grid
    column_table: Address | None = None
    """Offsets that are written already, to use in place of those of `columns`."""

    @property
    def shape(self) -> Shape:
        return self.rows.size, self.columns.size


@kernel
def fill_offsets(k: Builder, table: Pointer, start: Int, rest: Arguments) -> None:
    axes = [(rest.integer(), rest.integer()) for _ in range(_AXES)]
    position = k.variable(k.integer(0))

    def walk(axis: int, offset: Int) -> None:
        if axis == _AXES:
            table.word(position.value).store_int(offset)
            position.value += 1
        else:
            size, stride = axes[axis]
            for index in k.range(0, size):
                walk(axis + 1, offset + index * stride)

    walk(0, start)
    for spare in k.range(position.value, position.value + LOOKAHEAD):
        table.word(spare).store_int(start)
