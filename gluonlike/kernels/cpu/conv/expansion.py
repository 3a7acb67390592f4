"""A 1x1 convolution and the depthwise one after it, as in MobileNet, without storing the image between.

A task takes a band of rows and a panel of channels. It expands them into scratch memory that stays cached,
a plane for each vector of channels, and filters them from there. The planes have a border of zeros, so the
windows need no bounds checks.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gluonlike.core.graph import Value
from gluonlike.core.sizes import if_less, least, most
from gluonlike.core.types import Shape
from gluonlike.kernels.common.elementwise import Loop
from gluonlike.kernels.cpu.conv.depthwise import rows_of_taps
from gluonlike.kernels.cpu.gemm.microkernel import MAX_HEIGHT, max_width, multiply_in_registers
from gluonlike.kernels.cpu.gemm.packing import NextPanel, Panel, Weights
from gluonlike.kernels.cpu.gemm.prefetching import Stream
from gluonlike.kernels.cpu.gemm.task import share
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, kernel
from gluonlike.kernels.cpu.llvm.target import current_target
from gluonlike.kernels.cpu.llvm.values import Bool, Int, Pointer, Vector
from gluonlike.kernels.cpu.loops import evaluate
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.kernels.expression import Expression
from gluonlike.kernels.program import Argument, ProgramBuilder
from gluonlike.kernels.registry import ceil_div, implements
from gluonlike.kernels.view import View
from gluonlike.ops.nn.convolution import Convolve
from gluonlike.ops.synthetic import ExpandThenFilter, Fused

_BAND_FLOATS = 1 << 16
"""A band's planes stay in the second-level cache, beside its input and the weights."""
_FEWEST_ROWS = 12
"""Neighbouring bands both expand the rows at their seam, which must be few beside the rest."""
_SHORT_TILE = 2


class _Window(NamedTuple):
    kernel: Shape
    stride: Shape
    dilate: Shape

    def extent(self, axis: int, windows: Any) -> Any:
        """The pixels that so many windows cover."""
        return (windows - 1) * self.stride[axis] + (self.kernel[axis] - 1) * self.dilate[axis] + 1


class _Activation:
    """An epilogue whose other inputs have one value for each channel."""

    def __init__(self, k: Builder, expression: Expression, rest: Arguments) -> None:
        self._k, self._expression = k, expression
        self._operands = [rest.pointer() for _ in range(expression.count("input") - 1)]
        self._constants = [rest.vector() for _ in range(expression.count("constant"))]

    def at(self, channel: Int, mask: Bool | None) -> Callable[[Vector], Vector]:
        """The function for one vector of channels."""
        k, expression = self._k, self._expression
        operands = [k.load(operand + channel, mask) for operand in self._operands]

        def apply(total: Vector) -> Vector:
            leaves = {"input": [total, *operands], "constant": self._constants}
            return evaluate(k, expression, expression.results, {}, lambda leaf, n: leaves[leaf][n[0]])[0]

        return apply


@kernel
def expand_then_filter(
    k: Builder,
    image: Pointer,
    weights: Pointer,
    taps: Pointer,
    out: Pointer,
    depth: Int,
    channels: Int,
    panels: Int,
    bands: Int,
    scratch: Pointer,
    plane: Int,
    pitch: Int,
    rest: Arguments,
    *,
    window: _Window,
    widths: tuple[int, ...],
    epilogues: tuple[Expression, Expression],
) -> None:
    """A `plane` has so many floats, and `pitch` pixels to a row. `widths` are those of the panels."""
    height, width, out_height, out_width, top, left = (rest.integer() for _ in range(6))
    after_expansion, after_filter = (_Activation(k, each, rest) for each in epilogues)
    item, panel = k.task // (panels * bands), Panel(k, k.task % panels, panels, channels)
    weights += panel.first_column * depth
    scratch += k.thread * max_width(k.target) * plane
    first, end = share(out_height, k.task // panels % bands, bands)
    # In rows of the image: where the planes start, and the part of them that is not padding.
    origin, rows = first * window.stride[0] - top, window.extent(0, end - first)
    inside_from = origin.at_least(0).at_most(origin + rows)
    inside_to = height.at_most(origin + rows).at_least(inside_from)

    def expand(vectors: int) -> None:
        """A GEMM whose sums go from the registers through the epilogue to the planes."""
        columns = [panel.first_column + vector * k.lanes for vector in range(vectors)]
        activations = [after_expansion.at(each, k.first_lanes(channels - each)) for each in columns]
        start, stop = ((item * height + row) * width for row in (inside_from, inside_to))
        x, place = k.variable(k.integer(0)), k.variable((inside_from - origin) * pitch + left)
        ahead = NextPanel(k, panel, weights, depth, (stop - start) // MAX_HEIGHT)

        def tile(pixels: Sequence[Int], prefetched: Stream) -> None:
            lines = [image + pixel * depth for pixel in pixels]
            for sums in multiply_in_registers(k, lines, weights, vectors, depth, [prefetched]):
                for vector, (total, activation) in enumerate(zip(sums, activations, strict=True)):
                    k.store(scratch + (plane * vector + place.value * k.lanes), activation(total))
                wraps = x.value + 1 == width
                place.value += wraps.select(pitch - width + 1, 1)
                x.value = wraps.select(0, x.value + 1)

        whole = stop - (stop - start) % MAX_HEIGHT
        for pixel in k.range(start, whole, MAX_HEIGHT):
            tile([pixel + row for row in range(MAX_HEIGHT)], ahead.part())
        for pixel in k.range(whole, stop, _SHORT_TILE):  # One too many lands in the border, or a spare row.
            tile([(pixel + row).at_most(stop - 1) for row in range(_SHORT_TILE)], Stream.idle(k, weights))

    def clear_border(pixels: Pointer) -> None:
        for row in k.range(0, rows):
            is_inside = (row + origin >= inside_from) & (row + origin < inside_to)
            for start, stop in (0, left), (is_inside.select(left + width, left), pitch):
                for x in k.range(start, stop):
                    k.store(pixels + (row * pitch + x) * k.lanes, k.vector(0))

    def filter_plane(pixels: Pointer, channel: Int, mask: Bool | None) -> None:
        places = list(itertools.product(*map(range, window.kernel)))
        factors = [k.load(taps + (channels * tap + channel), mask) for tap in range(len(places))]
        activation = after_filter.at(channel, mask)
        for y in k.range(first, end):
            row = pixels + (y - first) * window.stride[0] * pitch * k.lanes
            lines = [row + pitch * (down * window.dilate[0] * k.lanes) for down in range(window.kernel[0])]
            target = out + ((item * out_height + y) * out_width * channels + channel)
            for x in k.range(0, out_width):
                sums = [k.vector(0) for _ in lines]  # One for each row, so that the chains are short.
                for (down, across), factor in zip(places, factors, strict=True):
                    pixel = lines[down] + (x * window.stride[1] + across * window.dilate[1]) * k.lanes
                    sums[down] = k.load(pixel).multiply_add(factor, sums[down])
                k.store(target + x * channels, activation(sum(sums[1:], sums[0])), mask)

    for vectors in widths:
        with k.when(panel.width == vectors):
            expand(vectors)
    for column, mask in k.short_spans(0, panel.columns):
        pixels = scratch + column // k.lanes * plane
        clear_border(pixels)
        filter_plane(pixels, panel.first_column + column, mask)


def _parts(
    program: ProgramBuilder, op: Fused, inputs: Sequence[View], out: View
) -> tuple[Convolve, list[View], Expression, list[Argument]]:
    """Of a convolution with an epilogue: the operator, its factors, and what `_Activation` takes."""
    loop = Loop(op, inputs, [out], program.backend)
    assert loop.producer is not None
    assert isinstance(loop.producer.op, Convolve)
    expression, constants = loop.m.finish([term for _, term in loop.writes])
    arrays = dict(zip(map(Value, op.graph.inputs), inputs, strict=True))
    factors = [arrays[value] for value in loop.producer.inputs]
    return loop.producer.op, factors, expression, [*(array.address for array in loop.reads), *constants]


@implements(ExpandThenFilter, on="cpu")
def bind_expand_then_filter(
    program: ProgramBuilder, op: ExpandThenFilter, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (out,), count, target = outputs, len(op.expansion.graph.inputs), current_target()
    _, (image, weights), before, for_before = _parts(program, op.expansion, inputs[:count], out)
    convolve, (_, taps), after, for_after = _parts(program, op.filtering, [image, *inputs[count:]], out)
    (batch, height, width, depth), (_, out_height, out_width, channels) = image.shape, out.shape
    window, (top, left) = (
        _Window(tuple(map(int, taps.shape[2:])), convolve.stride, convolve.dilate),
        convolve.pad,
    )
    matrix = Weights(weights.address, depth, int(channels), transposed=True).packed(program)

    pitch, threads = most(left + width, window.extent(1, out_width)), thread_count()
    cached_rows = (
        most(_FEWEST_ROWS, _BAND_FLOATS // (pitch * matrix.widths[-1] * target.lanes)) // window.stride[0]
    )
    # Dividing by rows keeps each part of an image with one thread, layer after layer.
    shares = ceil_div(threads, batch)
    shares = if_less(height, _FEWEST_ROWS * shares, ceil_div(shares, matrix.panels), shares)
    bands = least(out_height, ceil_div(out_height, most(cached_rows, 1) * shares) * shares)
    plane = (window.extent(0, ceil_div(out_height, bands)) + 1) * pitch * target.lanes

    variant = expand_then_filter.variant(window=window, widths=matrix.widths, epilogues=(before, after))
    arguments: list[Argument] = [image.address, matrix.address, rows_of_taps(program, taps), out.address]
    arguments += depth, channels, matrix.panels, bands
    arguments += program.scratch(threads * max_width(target) * plane), plane, pitch
    arguments += height, width, out_height, out_width, top, left, *for_before, *for_after
    work = batch * height * width * matrix.vectors * (depth + 16) / 2
    program.launch(variant, *arguments, tasks=batch * bands * matrix.panels, work=work)
