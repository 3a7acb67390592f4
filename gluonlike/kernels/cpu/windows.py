"""Kernels that slide a window over each channel on its own: pooling and depthwise convolution.

They run along the channels of a pixel. A tap that falls outside the image reads a row of padding.
"""

import itertools
import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonlike.kernels.backend import Combine
from gluonlike.kernels.binding import ceil_div
from gluonlike.kernels.cpu.evaluate import cycles_per_element, evaluate
from gluonlike.kernels.expression import Expression, Formula
from gluonlike.kernels.geometry import Axis, Geometry, as_image
from gluonlike.kernels.jit import vector_math
from gluonlike.kernels.jit.buffers import Address
from gluonlike.kernels.jit.builder import Builder
from gluonlike.kernels.jit.function import Arguments, kernel
from gluonlike.kernels.jit.program import Argument, ProgramBuilder
from gluonlike.kernels.jit.threads import thread_count
from gluonlike.kernels.jit.values import Bool, Int, Pointer, Vector
from gluonlike.kernels.producers import Epilogue
from gluonlike.kernels.strided import Strided

_MOST_UNROLLED = 25
_LOWEST = float(np.finfo(np.float32).min)


class Tap(NamedTuple):
    pixel: Pointer
    is_inside: Bool
    offset: Int
    """Of the pixel, within the image."""
    weight: Int
    """Of this tap's row, within a (taps, channels) matrix."""


class Walk:
    """Emits the loops over the windows of some lines (batch, depth and height) of the result."""

    def __init__(self, k: Builder, rest: Arguments, unrolled: int | None) -> None:
        self._k, self._unrolled = k, unrolled
        self._image, self._padding, self._table = (rest.pointer() for _ in range(3))
        self._taps, self.channels, self.lines = (rest.integer() for _ in range(3))
        self._sizes, self._counts, self._strides = ([rest.integer() for _ in range(3)] for _ in range(3))

    @staticmethod
    def arguments(
        program: ProgramBuilder, image: Strided, axes: Sequence[Axis], kernel: Sequence[int], padding: float
    ) -> tuple[list[Argument], int | None]:
        """What `Walk` reads, and the number of taps if that is to be unrolled."""
        batch, *sizes, channels = image.shape
        taps = [
            (
                *(axis.start + index * axis.step for axis, (index, _) in zip(axes, tap, strict=True)),
                weight * channels,
            )
            for tap in itertools.product(*(enumerate(axis.taps) for axis in axes))
            for weight in [int(np.ravel_multi_index([entry for _, entry in tap], kernel))]
        ]
        rows = (
            program.constant(np.full(channels, padding, np.float32)),
            program.constant(np.array(taps, np.int64)),
        )
        counts = [axis.windows for axis in axes]
        numbers = (
            len(taps),
            channels,
            batch * counts[0] * counts[1],
            *sizes,
            *counts,
            *(axis.stride for axis in axes),
        )
        return [image.address, *rows, *numbers], len(taps) if len(taps) <= _MOST_UNROLLED else None

    def windows(self, first_line: Int, end_line: Int) -> Iterator[tuple[Sequence[Int], Any]]:
        """A loop over each window's index (batch, depth, height, width) and a function giving its taps."""
        k, (depths, heights, widths) = self._k, self._counts
        for line in k.range(first_line, end_line):
            index = line // (heights * depths), line // heights % depths, line % heights
            lines = [self._line(index, k.integer(tap)) for tap in range(self._unrolled or 0)]
            for x in k.range(0, widths):
                unrolled = [self._tap(x, *each) for each in lines]

                def taps(index: Any = index, x: Int = x, unrolled: list[Tap] = unrolled) -> Iterable[Tap]:
                    if self._unrolled is not None:
                        return unrolled
                    return (self._tap(x, *self._line(index, tap)) for tap in k.range(0, self._taps))

                yield (*index, x), taps

    def _line(self, index: Sequence[Int], tap: Int) -> tuple[Int, Int, Int, Int]:
        """For one tap: where its line starts, the line's width (0 if outside), its shift, and its weight."""
        dz, dy, dx, weight = (self._table.word(tap * 4 + field).load_int() for field in range(4))
        (depth, height, width), z, y = (
            self._sizes,
            index[1] * self._strides[0] + dz,
            index[2] * self._strides[1] + dy,
        )
        is_inside = z.is_within(depth) & y.is_within(height)
        return (
            ((index[0] * depth + z) * height + y) * width * self.channels,
            is_inside.select(width, 0),
            dx,
            weight,
        )

    def _tap(self, x: Int, start: Int, width: Int, dx: Int, weight: Int) -> Tap:
        column = x * self._strides[2] + dx
        is_inside, offset = column.is_within(width), start + column * self.channels
        return Tap(is_inside.select(self._image + offset, self._padding), is_inside, offset, weight)


@kernel
def slide(
    k: Builder,
    weights: Pointer,
    lines_per_task: Int,
    rest: Arguments,
    *,
    combine: Combine,
    unrolled: int | None,
    epilogue: Expression,
    spread: tuple[bool, ...],
) -> None:
    walk = Walk(k, rest, unrolled)
    operands = [(rest.pointer(), [rest.integer() for _ in range(4)]) for _ in spread]
    constants = [rest.vector() for _ in range(epilogue.count("constant"))]
    first = k.task * lines_per_task
    for index, taps in walk.windows(first, (first + lines_per_task).at_most(walk.lines)):
        pointers = [pointer + sum(map(operator.mul, index, strides)) for pointer, strides in operands]
        start = k.variable(k.vector(_LOWEST if combine == "max" else 0))
        if combine == "max":  # Only a window that lies wholly in padding gives the lowest finite value.
            for tap in taps():
                start.value = tap.is_inside.select(-math.inf, start.value)
        for channel, mask in k.spans(0, walk.channels):
            total = k.variable(start.value)
            for tap in taps():
                element = k.load(tap.pixel + channel, mask)
                if combine == "dot":
                    total.value = element.multiply_add(
                        k.load(weights + tap.weight + channel, mask), total.value
                    )
                else:
                    total.value = (vector_math.maximum if combine == "max" else operator.add)(
                        total.value, element
                    )
            _finish(
                k, epilogue, total.value, constants, list(zip(pointers, spread, strict=True)), channel, mask
            )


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


def launch_windows(
    program: ProgramBuilder,
    combine: Combine,
    image: Strided,
    geometry: Geometry,
    epilogue: Epilogue,
    weights: Address | None = None,
    transposed: bool = False,
) -> None:
    """Combine each window of `image`, or with `transposed` all the windows that each pixel lies in.

    `weights` is a (taps, channels) matrix.
    """
    operands = [as_image(array, epilogue.domain) for array in (*epilogue.reads, *epilogue.writes)]
    if not transposed:
        _launch(
            program,
            combine,
            image,
            geometry.windows(operands[-1]),
            geometry.kernel,
            epilogue.formula,
            operands,
            weights,
        )
        return
    for phase in geometry.phases(operands[-1]):
        pixels = [geometry.pixels_of(phase, operand) for operand in operands]
        _launch(program, combine, image, phase.axes, geometry.kernel, epilogue.formula, pixels, weights)


def _launch(
    program: ProgramBuilder,
    combine: Combine,
    image: Strided,
    axes: Sequence[Axis],
    kernel: Sequence[int],
    epilogue: Formula,
    operands: Sequence[Strided],
    weights: Address | None,
) -> None:
    walk, unrolled = Walk.arguments(program, image, axes, kernel, -math.inf if combine == "max" else 0)
    for operand in operands:
        walk += operand.address, *operand.strides[:4]
    spread = tuple(operand.strides[4] == 1 or image.shape[4] == 1 for operand in operands)
    lines = math.prod(operands[-1].shape[:3])
    lines_per_task = ceil_div(lines, 4 * thread_count())
    taps = math.prod(len(axis.taps) for axis in axes)
    work = math.prod(operands[-1].shape) * (taps / 12 + cycles_per_element(epilogue.expression))
    variant = slide.variant(combine=combine, unrolled=unrolled, epilogue=epilogue.expression, spread=spread)
    tasks = ceil_div(lines, lines_per_task)
    program.launch(variant, weights or 0, lines_per_task, *walk, *epilogue.constants, tasks=tasks, work=work)


@kernel
def correlate(
    k: Builder,
    grad: Pointer,
    sums: Pointer,
    size: Int,
    lines_per_task: Int,
    rest: Arguments,
    *,
    unrolled: int | None,
) -> None:
    """Each task adds, for every tap, its pixels times their windows' gradients to its own matrix."""
    walk = Walk(k, rest, unrolled)
    strides = [rest.integer() for _ in range(4)]
    first, sums = k.task * lines_per_task, sums + k.task * size
    for position, mask in k.spans(0, size):
        k.store(sums + position, k.vector(0), mask)
    for index, taps in walk.windows(first, (first + lines_per_task).at_most(walk.lines)):
        pixel = grad + sum(map(operator.mul, index, strides))
        for channel, mask in k.spans(0, walk.channels):
            factor = k.load(pixel + channel, mask)
            for tap in taps():
                total = sums + tap.weight + channel
                k.store(
                    total, k.load(tap.pixel + channel, mask).multiply_add(factor, k.load(total, mask)), mask
                )


def launch_correlation(
    program: ProgramBuilder, image: Strided, grad: Strided, axes: Sequence[Axis], kernel: Sequence[int]
) -> Strided:
    """Partial gradients of depthwise weights, (parts, taps * channels), which add up to the whole."""
    walk, unrolled = Walk.arguments(program, image, axes, kernel, 0)
    lines, size = math.prod(grad.shape[:3]), math.prod(kernel) * image.shape[4]
    lines_per_task = ceil_div(lines, 32)
    tasks = ceil_div(lines, lines_per_task)
    sums = program.scratch(tasks * size)
    work = math.prod(grad.shape) * math.prod(kernel) / 8
    variant = correlate.variant(unrolled=unrolled)
    program.launch(
        variant, grad.address, sums, size, lines_per_task, *walk, *grad.strides[:4], tasks=tasks, work=work
    )
    return Strided.contiguous(sums, tasks, size)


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
    """Windows overlap, so each task owns some channels of one whole image."""
    walk = Walk(k, rest, unrolled)
    strides = [rest.integer() for _ in range(4)]
    pieces = (walk.channels + channels_per_task - 1) // channels_per_task
    first, start = k.task // pieces * lines_per_image, k.task % pieces * channels_per_task
    for index, taps in walk.windows(first, first + lines_per_image):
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


def launch_routing(
    program: ProgramBuilder, image: Strided, grad: Strided, out: Strided, geometry: Geometry
) -> None:
    program.backend.fill(program, 0, out)
    kernel = geometry.kernel
    walk, unrolled = Walk.arguments(program, image, geometry.windows(grad), kernel, -math.inf)
    batch, channels = image.shape[0], image.shape[4]
    channels_per_task = ceil_div(channels, 32 * ceil_div(thread_count(), batch)) * 32
    tasks, work = batch * ceil_div(channels, channels_per_task), math.prod(grad.shape) * math.prod(kernel) / 4
    sizes = grad.shape[1] * grad.shape[2], channels_per_task
    variant = route_to_maxima.variant(unrolled=unrolled)
    program.launch(
        variant, grad.address, out.address, *sizes, *walk, *grad.strides[:4], tasks=tasks, work=work
    )
