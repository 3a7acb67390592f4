"""Loops over the windows of a channels-last image. A tap outside the image reads a line of padding."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gluonlike.core.types import Array
from gluonlike.kernels.geometry import Axis
from gluonlike.kernels.jit.builder import Builder
from gluonlike.kernels.jit.function import Arguments
from gluonlike.kernels.jit.program import Argument, ProgramBuilder
from gluonlike.kernels.jit.values import Bool, Int, Pointer
from gluonlike.kernels.strided import View

_MOST_UNROLLED = 25


class Tap(NamedTuple):
    pixel: Pointer
    is_inside: Bool
    offset: Int
    """Of the pixel, within the image."""
    weight: Int
    """Of this tap's row, within a (taps, channels) matrix."""


class TapLine(NamedTuple):
    start: Pointer
    """The first pixel of a line of the image, or of padding."""
    shift: Int
    """The column that the first window reads, which may lie outside the line."""
    weight: Int


Taps = Callable[[], Iterable[Tap]]
"""Gives a window's taps, unrolled or as a loop."""


class Walk:
    """A kernel's view of an image and its windows, which lie in lines: one per batch, depth and height."""

    def __init__(self, k: Builder, rest: Arguments, unrolled: int | None, element: str = "float32") -> None:
        self.k, self.unrolled = k, unrolled
        self.image, self.padding, self.table = (rest.pointer().of(element) for _ in range(3))
        self.taps, self.channels, self.pitch, self.line_count = (rest.integer() for _ in range(4))
        self.sizes, self.counts, self.strides = ([rest.integer() for _ in range(3)] for _ in range(3))

    @staticmethod
    def arguments(
        program: ProgramBuilder, image: View, axes: Sequence[Axis], kernel: Sequence[int], padding: float
    ) -> tuple[list[Argument], int | None]:
        """What `Walk` reads, and the number of taps if that is to be unrolled."""
        batch, depth, height, width, channels = image.shape
        pitch = image.strides[0] // (depth * height * width)
        table = []
        for tap in itertools.product(*(enumerate(axis.taps) for axis in axes)):
            shifts = (axis.start + index * axis.step for axis, (index, _) in zip(axes, tap, strict=True))
            table.append((*shifts, np.ravel_multi_index([entry for _, entry in tap], kernel) * channels))
        counts, strides = [axis.windows for axis in axes], [axis.stride for axis in axes]
        constants = _line_of(padding, (width * pitch).bit_length()), np.array(table, np.int64)
        sizes = len(table), channels, pitch, batch * counts[0] * counts[1], depth, height, width
        arguments: list[Argument] = [image.address, *map(program.constant, constants)]
        unrolled = len(table) if len(table) <= _MOST_UNROLLED else None
        return [*arguments, *sizes, *counts, *strides], unrolled

    def lines(self, first: Int, count: Int) -> Iterator["Line"]:
        depths, heights, _ = self.counts
        for line in self.k.range(first, (first + count).at_most(self.line_count)):
            yield Line(self, (line // (heights * depths), line // heights % depths, line % heights))

    def windows(self, first: Int, count: Int) -> Iterator[tuple[Sequence[Int], Taps]]:
        """A loop over the windows of some lines, with each one's index (batch, depth, height, width)."""
        for line in self.lines(first, count):
            for x in self.k.range(0, self.counts[2]):
                yield (*line.index, x), line.taps_at(x)


class Line:
    def __init__(self, walk: Walk, index: tuple[Int, Int, Int]) -> None:
        self.index, self._walk = index, walk
        self._unrolled = [self._source(walk.k.integer(tap)) for tap in range(walk.unrolled or 0)]

    def taps_at(self, x: Int) -> Taps:
        walk = self._walk
        if walk.unrolled is None:
            return lambda: (self._tap(x, *self._source(tap)) for tap in walk.k.range(0, walk.taps))
        taps = [self._tap(x, *source) for source in self._unrolled]
        return lambda: taps

    def follow(self, tap: Int) -> Callable[[Int], Tap]:
        """One tap, as a function of the window's position in the line."""
        source = self._source(tap)
        return lambda x: self._tap(x, *source)

    def tap_lines(self) -> list[TapLine]:
        """Each of the unrolled taps, with the line that it moves along."""
        walk = self._walk
        return [
            TapLine((width > 0).select(walk.image + start, walk.padding), shift, weight)
            for start, width, shift, weight in self._unrolled
        ]

    def _source(self, tap: Int) -> tuple[Int, Int, Int, Int]:
        """For one tap: where its line starts, the line's width (0 if outside), its shift, and its weight."""
        walk, (image, z, y) = self._walk, self.index
        dz, dy, dx, weight = (walk.table.word(tap * 4 + field).load_int() for field in range(4))
        depth, height, width = walk.sizes
        z, y = z * walk.strides[0] + dz, y * walk.strides[1] + dy
        start = ((image * depth + z) * height + y) * width * walk.pitch
        return start, (z.is_within(depth) & y.is_within(height)).select(width, 0), dx, weight

    def _tap(self, x: Int, start: Int, width: Int, shift: Int, weight: Int) -> Tap:
        walk = self._walk
        column = x * walk.strides[2] + shift
        is_inside, offset = column.is_within(width), start + column * walk.pitch
        return Tap(is_inside.select(walk.image + offset, walk.padding), is_inside, offset, weight)


@functools.lru_cache(maxsize=64)
def _line_of(value: float, size_in_bits: int) -> Array:
    """In sizes that are powers of two, so that plans share them."""
    return np.full(1 << size_in_bits, value, np.float32)
