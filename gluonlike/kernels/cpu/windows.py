"""Sliding-window kernels on channels-last images: pooling and depthwise convolution.

A tap outside the image reads a line of padding.
"""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from gluonlike.core.sizes import least
from gluonlike.core.types import UINT8, Array
from gluonlike.kernels.backend import Combine
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cpu.gemm.task import share
from gluonlike.kernels.cpu.llvm import vector_math
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, kernel
from gluonlike.kernels.cpu.llvm.values import Bool, Int, Pointer, Vector
from gluonlike.kernels.cpu.loops import cycles_per_element, elements_of, evaluate
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.kernels.expression import Expression
from gluonlike.kernels.geometry import Axis, Geometry
from gluonlike.kernels.program import Argument, ProgramBuilder
from gluonlike.kernels.registry import Epilogue, ceil_div
from gluonlike.kernels.view import View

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


class WindowLoop:
    """The loop over an image's windows, line by line. There is a line per batch, depth and height."""

    def __init__(self, k: Builder, rest: Arguments, unrolled: int | None, element: str = "float32") -> None:
        self.k, self.unrolled = k, unrolled
        self.image, self.padding, self.table = (rest.pointer().of(element) for _ in range(3))
        self.taps, self.channels, self.pitch, self.line_count = (rest.integer() for _ in range(4))
        self.sizes, self.counts, self.strides = ([rest.integer() for _ in range(3)] for _ in range(3))

    @staticmethod
    def arguments(
        program: ProgramBuilder, image: View, axes: Sequence[Axis], kernel: Sequence[int], padding: float
    ) -> tuple[list[Argument], int | None]:
        """What `WindowLoop` reads, and the number of taps if that is to be unrolled."""
        batch, depth, height, width, channels = image.shape
        pitch = image.strides[0] // (depth * height * width)
        table = []
        for tap in itertools.product(*(enumerate(axis.taps) for axis in axes)):
            shifts = (axis.start + index * axis.step for axis, (index, _) in zip(axes, tap, strict=True))
            table.append((*shifts, np.ravel_multi_index([entry for _, entry in tap], kernel) * channels))
        counts, strides = [axis.windows for axis in axes], [axis.stride for axis in axes]
        bits = 16  # Few and large steps, as each is a guard on a symbolic width.
        while width * pitch >= 1 << bits:
            bits += 2
        constants = _line_of(padding, bits), np.array(table, np.int64)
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
    def __init__(self, walk: WindowLoop, index: tuple[Int, Int, Int]) -> None:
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


Mode = Combine | Literal["pick"]
"""With "pick", a pixel holds one run of channels per tap, and each tap adds up its own."""

_LOWEST = float(np.finfo(np.float32).min)
_MOST_HELD = 72
"""Vectors of weights. Those that find no register lie together on the stack."""
_MOST_CARRIED = 6
"""Unfinished totals that a line's windows may keep in registers."""


@kernel
def slide(
    k: Builder,
    weights: Pointer,
    tasks: Int,
    rest: Arguments,
    *,
    mode: Mode,
    group: int,
    unrolled: int | None,
    lags: tuple[int, ...] | None,
    epilogue: Expression,
    spread: tuple[bool, ...],
    elements: tuple[str, ...],
) -> None:
    """Some lines of windows. Those that have `lags` (see `_lags`) share their loads."""
    walk = WindowLoop(k, rest, unrolled, elements[0])
    operands = [(rest.pointer().of(each), [rest.integer() for _ in range(4)]) for each in elements[1:]]
    constants = [rest.vector() for _ in range(epilogue.count("constant"))]

    is_coded = walk.image.element == "uint8"

    def start_of(taps: Iterable[Tap]) -> Vector:
        if mode != "max" or is_coded:
            return k.vector(0)
        start = k.variable(k.vector(_LOWEST))
        for tap in taps:  # Only a window that lies wholly in padding gives the lowest finite value.
            start.value = tap.is_inside.select(-math.inf, start.value)
        return start.value

    def weights_of(tap: Tap | TapLine, channel: Int, mask: Bool | None) -> list[Vector]:
        rows = (weights + (tap.weight * group + walk.channels * member) for member in range(group))
        return [k.load(row + channel, mask) for row in rows] if mode == "dot" else []

    def combined(total: Vector, element: Vector, factors: Sequence[Vector]) -> Vector:
        if len(factors) == 1:
            return element.multiply_add(factors[0], total)
        if factors:  # Summed apart from the total, so that the taps need not wait for each other.
            part = k.vector(0)
            for member, factor in zip(members(element, group), factors, strict=True):
                part = member.multiply_add(factor, part)
            return total + part
        if mode != "max":
            return total + element
        return (element > total).select(element, total) if is_coded else vector_math.maximum(element, total)

    def places(starts: Sequence[Pointer], x: Int) -> list[tuple[Pointer, bool]]:
        pointers = (start + x * strides[3] for start, (_, strides) in zip(starts, operands, strict=True))
        return list(zip(pointers, spread, strict=True))

    def one_by_one(line: Line, starts: Sequence[Pointer]) -> None:
        for x in k.range(0, walk.counts[2]):
            taps, targets = line.taps_at(x), places(starts, x)
            start = start_of(taps())
            for channel, mask in k.spans(0, walk.channels):
                total = k.variable(start)
                for tap in taps():
                    element = k.load(
                        (tap.pixel + tap.weight if mode == "pick" else tap.pixel) + channel, mask
                    )
                    total.value = combined(total.value, element, weights_of(tap, channel, mask))
                _finish(k, epilogue, total.value, constants, targets, channel, mask)

    def overlapped(line: Line, starts: Sequence[Pointer], lags: Sequence[int]) -> None:
        """Step x loads the last column of window x, and adds it to every window that it lies in."""
        taps, across = line.tap_lines(), len(lags)
        rows, last = taps[::across], taps[lags.index(0)].shift
        for channel, mask in k.spans(0, walk.channels):
            held = [weights_of(tap, channel, mask) for tap in taps]
            carried = [k.variable(k.vector(0)) for _ in range(max(lags))]
            for x in k.range(-len(carried), walk.counts[2]):
                column = [k.variable(k.vector(0)) for _ in rows]
                with k.when((x + last).is_within(walk.sizes[2])):
                    for element, row in zip(column, rows, strict=True):
                        element.value = k.load(row.start + ((x + last) * walk.pitch + channel), mask)
                totals = [*(total.value for total in carried), k.vector(0)]
                for (element, lag), factors in zip(itertools.product(column, lags), held, strict=True):
                    totals[lag] = combined(totals[lag], element.value, factors)
                for total, value in zip(carried, totals[1:], strict=True):
                    total.value = value
                with k.when(x >= 0):
                    _finish(k, epilogue, totals[0], constants, places(starts, x), channel, mask)

    first, end = share(walk.line_count, k.task, tasks)
    for line in walk.lines(first, end - first):
        starts = [pointer + sum(map(operator.mul, line.index, strides)) for pointer, strides in operands]
        if lags:
            overlapped(line, starts, lags)
        else:
            one_by_one(line, starts)


def members(channels: Vector, group: int) -> list[Vector]:
    """For each position in a group of channels, that member of every group, spread over its group's lanes."""
    picks = ([lane - lane % group + member for lane in range(channels.lanes)] for member in range(group))
    return [channels.shuffle(channels, lanes) for lanes in picks]


def _finish(
    k: Builder,
    epilogue: Expression,
    total: Vector,
    constants: Sequence[Vector],
    operands: Sequence[tuple[Pointer, bool]],
    channel: Int,
    mask: Bool | None,
) -> None:
    def read(leaf: str, which: tuple[int, ...]) -> Vector:
        if leaf == "constant":
            return constants[which[0]]
        if which[0] == 0:
            return total
        pointer, is_spread = operands[which[0] - 1]
        return k.load(pointer + channel, mask) if is_spread else k.broadcast(pointer)

    results = evaluate(k, epilogue, epilogue.results, {}, read)
    for (pointer, _), result in zip(operands[-len(results) :], results, strict=True):
        k.store(pointer + channel, result, mask)


def _lags(across: Axis) -> tuple[int, ...] | None:
    """For each tap along a line, how many pixels it lies before the rightmost. None where that gains nothing.

    With a stride, windows share too little to repay reading a line one vector of channels at a time.
    """
    shifts = [tap * across.step for tap in range(len(across.taps))]
    lags = tuple(max(shifts) - shift for shift in shifts)
    return lags if across.stride == 1 and max(lags) <= _MOST_CARRIED else None


def launch_windows(
    program: ProgramBuilder,
    combine: Mode,
    image: View,
    geometry: Geometry,
    epilogue: Epilogue,
    weights: Address | None = None,
    transposed: bool = False,
    group: int = 1,
) -> None:
    """`Backend.windows`. With a `group`, that many neighbouring channels mix: see `depthwise`."""
    whole = epilogue.images()
    parts: list[tuple[Sequence[Axis], list[View]]]
    if transposed:
        parts = [
            (phase.axes, [geometry.pixels_of(phase, array) for array in whole])
            for phase in geometry.phases(whole[-1])
        ]
    else:
        parts = [(geometry.windows(whole[-1]), whole)]
    expression, constants = epilogue.formula
    spread = tuple(array.strides[4] == 1 or image.shape[4] == 1 for array in whole)
    elements = elements_of([image, *whole])
    padding = -math.inf if combine == "max" and image.address.dtype != UINT8 else 0
    for axes, operands in parts:
        walk, unrolled = WindowLoop.arguments(program, image, axes, geometry.kernel, padding)
        for operand in operands:
            walk += operand.address, *operand.strides[:4]
        lines, taps = math.prod(operands[-1].shape[:3]), math.prod(len(axis.taps) for axis in axes)
        tasks = least(lines, 4 * thread_count())
        holds_weights = combine == "dot" and 1 < (unrolled or 0) * group <= _MOST_HELD
        work = math.prod(operands[-1].shape) * (taps * group / 12 + cycles_per_element(expression))
        variant = slide.variant(
            mode=combine,
            group=group,
            unrolled=unrolled,
            lags=_lags(axes[2]) if holds_weights else None,
            epilogue=expression,
            spread=spread,
            elements=elements,
        )
        program.launch(variant, weights or 0, tasks, *walk, *constants, tasks=tasks, work=work)


@kernel
def route_to_maxima(
    k: Builder,
    grad: Pointer,
    out: Pointer,
    lines_per_image: Int,
    channels_per_task: Int,
    rest: Arguments,
    *,
    unrolled: int | None,
) -> None:
    """The max-pooling gradient. Windows overlap, so each task owns some channels of one whole image."""
    walk = WindowLoop(k, rest, unrolled)
    strides = [rest.integer() for _ in range(4)]
    pieces = (walk.channels + channels_per_task - 1) // channels_per_task
    first, start = k.task // pieces * lines_per_image, k.task % pieces * channels_per_task
    for index, taps in walk.windows(first, lines_per_image):
        pixel = grad + sum(map(operator.mul, index, strides))
        for channel, mask in k.spans(start, (start + channels_per_task).at_most(walk.channels)):
            peak = k.variable(k.vector(-math.inf))
            for tap in taps():
                peak.value = vector_math.maximum(peak.value, k.load(tap.pixel + channel, mask))
            unclaimed = k.variable(k.load(pixel + channel, mask))
            for tap in taps():
                with k.when(tap.is_inside):
                    element, total = k.load(tap.pixel + channel, mask), out + tap.offset + channel
                    is_peak = (element == peak.value) | (element != element)
                    k.store(total, k.load(total, mask) + is_peak.select(unclaimed.value, 0), mask)
                    unclaimed.value = is_peak.select(0, unclaimed.value)


def launch_routing(program: ProgramBuilder, image: View, grad: View, out: View, geometry: Geometry) -> None:
    program.backend.fill(program, 0, out)
    kernel = geometry.kernel
    walk, unrolled = WindowLoop.arguments(program, image, geometry.windows(grad), kernel, -math.inf)
    batch, channels = image.shape[0], image.shape[4]
    channels_per_task = ceil_div(channels, 32 * ceil_div(thread_count(), batch)) * 32
    tasks, work = batch * ceil_div(channels, channels_per_task), math.prod(grad.shape) * math.prod(kernel) / 4
    sizes = grad.shape[1] * grad.shape[2], channels_per_task
    variant = route_to_maxima.variant(unrolled=unrolled)
    program.launch(
        variant, grad.address, out.address, *sizes, *walk, *grad.strides[:4], tasks=tasks, work=work
    )
