"""`Pad` and its gradient, each in one pass over memory."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gluonlike.core.types import FLOAT32, ArrayType
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.cpu.gemm.task import share
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, Kernel, kernel
from gluonlike.kernels.cpu.llvm.values import Bool, Int, Pointer, Vector
from gluonlike.kernels.cpu.loops import tasks_for
from gluonlike.kernels.program import Argument, ProgramBuilder
from gluonlike.kernels.registry import implements
from gluonlike.kernels.view import View
from gluonlike.ops.tensor.repeating import Bordered, Pad, PadGradient

_PREFETCHED = 512
"""In elements."""


class _Axis(NamedTuple):
    size: Int
    before: Int
    padded: Int

    def source(self, position: Int, mode: str) -> Int:
        """The entry that a padded `position` copies. For a constant it is the nearest."""
        index, last = position - self.before, self.size - 1
        if mode == "reflect":
            index = index.at_least(0 - index)
            return index.at_most(2 * last - index)
        return index.at_least(0).at_most(last)


class _Rows:
    """Arrays of shape (blocks, *padded axes, entry), as rows that each span the last of those axes."""

    def __init__(self, k: Builder, rest: Arguments, mode: str, axes: int) -> None:
        self._k, self._mode = k, mode
        self.blocks, self.entry, self.tasks = (rest.integer() for _ in range(3))
        *self._outer, self.last = (_Axis(*(rest.integer() for _ in range(3))) for _ in range(axes))
        self.length = self.last.size * self.entry
        self.per_block = math.prod((axis.padded for axis in self._outer), start=k.integer(1))
        self.block_size = math.prod((axis.size for axis in self._outer), start=self.length)

    def pairs(
        self, small: Pointer, large: Pointer, first: Int, end: Int
    ) -> Iterator[tuple[Pointer, Pointer, Bool]]:
        """A loop over padded rows: each one's source, itself, and whether it lies in no border."""
        k = self._k
        for row in k.range(first, end):
            block, offset, stride, is_inside = row, k.integer(0), self.length, row >= 0
            for axis in reversed(self._outer):
                block, position = block // axis.padded, block % axis.padded
                offset, stride = offset + axis.source(position, self._mode) * stride, stride * axis.size
                is_inside &= (position - axis.before).is_within(axis.size)
            yield small + (block * stride + offset), large + row * self.last.padded * self.entry, is_inside

    def border(self, source: Pointer, row: Pointer) -> Iterator[tuple[Pointer, Pointer, Bool | None]]:
        """A loop over the vectors at both ends of a row, each after its source."""
        k, last = self._k, self.last
        for number in k.range(0, last.padded - last.size):
            position = (number < last.before).select(number, number + last.size)
            origin, place = (
                source + last.source(position, self._mode) * self.entry,
                row + position * self.entry,
            )
            for column, mask in k.short_spans(0, self.entry):
                yield origin + column, place + column, mask

    def middle(self, source: Pointer, row: Pointer) -> Iterator[tuple[Pointer, Pointer, Bool | None]]:
        for column, mask in self._k.spans(0, self.length):
            places = source + column, row + (self.last.before * self.entry + column)
            for place in places:
                (place + _PREFETCHED).prefetch()
            yield *places, mask


@kernel
def pad_rows(
    k: Builder, small: Pointer, large: Pointer, constant: Vector, rest: Arguments, *, mode: str, axes: int
) -> None:
    rows = _Rows(k, rest, mode, axes)
    for source, row, is_inside in rows.pairs(
        small, large, *share(rows.blocks * rows.per_block, k.task, rows.tasks)
    ):
        for origin, place, mask in rows.middle(source, row):
            values = k.load(origin, mask)
            k.store(place, is_inside.select(values, constant) if mode == "constant" else values, mask)
        for origin, place, mask in rows.border(source, row):
            k.store(place, constant if mode == "constant" else k.load(origin, mask), mask)


@kernel
def fold_borders(
    k: Builder, small: Pointer, large: Pointer, rest: Arguments, *, mode: str, axes: int
) -> None:
    """A task takes whole blocks, so that no two add to the same element."""
    rows = _Rows(k, rest, mode, axes)

    def add(places: Iterator[tuple[Pointer, Pointer, Bool | None]]) -> None:
        for total, term, mask in places:
            k.store(total, k.load(total, mask) + k.load(term, mask), mask)

    for block in k.range(*share(rows.blocks, k.task, rows.tasks)):
        bounds = block * rows.per_block, (block + 1) * rows.per_block
        for target, row, is_inside in rows.pairs(small, large, *bounds):
            with k.when(is_inside):
                for total, term, mask in rows.middle(target, row):
                    k.store(total, k.load(term, mask), mask)
        if mode != "constant":
            for target, row, is_inside in rows.pairs(small, large, *bounds):
                with k.when(~is_inside):
                    add(rows.middle(target, row))
                add(rows.border(target, row))


def _launch(
    program: ProgramBuilder, function: Kernel, op: Bordered, small: View, large: View, *constant: float
) -> None:
    padded = [axis for axis, widths in enumerate(op.widths) if any(widths)]
    first, end = padded[0], padded[-1] + 1
    blocks, work = math.prod(small.shape[:first]), large.type.size / 4
    tasks = tasks_for(work, 4)
    arguments: list[Argument] = [
        small.address,
        large.address,
        *constant,
        blocks,
        math.prod(small.shape[end:]),
        tasks,
    ]
    for axis in range(first, end):
        arguments += small.shape[axis], op.widths[axis][0], large.shape[axis]
    program.launch(function.variant(mode=op.mode, axes=end - first), *arguments, tasks=tasks, work=work)


def _is_supported(op: Pad, types: Sequence[ArrayType], backend: Backend) -> bool:
    return types[0].dtype == FLOAT32 and any(op.pad_width)


@implements(Pad, on="cpu", when=_is_supported)
def bind_pad(program: ProgramBuilder, op: Pad, inputs: Sequence[View], outputs: Sequence[View]) -> None:
    _launch(program, pad_rows, op, inputs[0], outputs[0], float(op.constant_value))


@implements(PadGradient, on="cpu", eager_from=0)
def bind_pad_gradient(
    program: ProgramBuilder, op: PadGradient, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    _launch(program, fold_borders, op, outputs[0], inputs[0])
