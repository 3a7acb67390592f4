"""Winograd convolution of stride 1, F(2x2, 3x3) and F(2x2, 2x2): 16 multiplications for 36, or 9 for 16.

Input patches and filters are transformed, one GEMM per point of a patch combines them, and the output
transform gives a 2x2 block. Larger blocks would save more, but lose a digit and let a NaN spread beyond its
windows. For int8 values the transforms fit 16 bits, and the result is exact.
"""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonlike.core.sizes import if_less, least
from gluonlike.core.types import Array
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cpu.gemm.microkernel import FLOATS, MAX_HEIGHT, Arithmetic, gemm_microkernel, max_width
from gluonlike.kernels.cpu.gemm.packing import Panel, Weights
from gluonlike.kernels.cpu.gemm.prefetching import Stream
from gluonlike.kernels.cpu.gemm.task import share
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, kernel, routine
from gluonlike.kernels.cpu.llvm.target import current_target
from gluonlike.kernels.cpu.llvm.values import Int, Pointer, Vector
from gluonlike.kernels.cpu.loops import Row, elements_of
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.kernels.cpu.transpose import launch_transposes
from gluonlike.kernels.expression import Expression, Formula
from gluonlike.kernels.geometry import Axis, Geometry
from gluonlike.kernels.program import Argument, ProgramBuilder
from gluonlike.kernels.registry import ceil_div
from gluonlike.kernels.view import View


class _StoredFilters(NamedTuple):
    """The weights as their array holds them: the first tap's address, and strides."""

    address: Address
    per_filter: int
    per_channel: int
    per_line: int
    per_pixel: int


@routine
def _direct_block(
    k: Builder,
    patch: Pointer,
    channels: Int,
    filters: Int,
    block: Pointer,
    weights: Pointer,
    per_filter: Int,
    per_channel: Int,
    per_line: Int,
    per_pixel: Int,
    *,
    size: int,
) -> None:
    """Recompute a non-finite 2x2 block directly, because the transforms turn an infinity into NaN.

    `patch` holds the addresses of its `(size + 1) ** 2` pixels. `block` has a row of a tile per pixel.
    """
    pitch = max_width(k.target) * k.lanes
    gathered = k.local_array(k.lanes)
    for first, count in k.blocks(0, filters, k.lanes):
        totals = {place: k.variable(k.vector(0)) for place in itertools.product(range(2), repeat=2)}
        is_filter, tap = k.first_lanes(count), k.variable(k.integer(0))
        with k.forever() as done:
            channel, row, column = tap.value // size**2, tap.value // size % size, tap.value % size
            start = weights + (channel * per_channel + row * per_line + column * per_pixel)
            for lane in k.range(0, count):
                (gathered + lane).store_float(k.broadcast(start + (first + lane) * per_filter))
            for (i, j), total in totals.items():
                pixel = patch.word((row + i) * (size + 1) + column + j).load_int().to_pointer()
                total.value += k.broadcast(pixel + channel) * k.load(gathered, is_filter)
            has_number = functools.reduce(
                operator.or_, (each.value == each.value for each in totals.values())
            )
            tap.value += 1
            # NaN is final. Stopping there keeps a network that has diverged from crawling.
            k.jump_if((tap.value == channels * size**2) | ~(has_number & is_filter).any(), done)
        for pixel_number, total in enumerate(totals.values()):
            k.store(block + (first + pixel_number * pitch), total.value)


INTEGER_FACTOR = 4
"""Transformed 3x3 filters hold quarters, so integer ones are this many times too large."""
_MOST_PATCHES = 54
"""Patches that a task transforms and multiplies at once."""
_SKEW = 16
"""Added to the distance between matrices, so that they do not compete for the same cache sets."""


def _input_transform(*line: Any) -> Sequence[Any]:
    if len(line) == 3:
        a, b, c = line
        return a - b, b, c - b
    a, b, c, d = line
    return a - c, b + c, c - b, b - d


def _filter_transform(*line: Any) -> Sequence[Any]:
    if len(line) == 2:
        a, b = line
        return a, a + b, b
    a, b, c = line
    return a, (a + c + b) * 0.5, (a + c - b) * 0.5, c


def _output_transform(*line: Any) -> Sequence[Any]:
    if len(line) == 3:
        a, b, c = line
        return a + b, b + c
    a, b, c, d = line
    return a + b + c, b - c - d


def _in_both_directions(transform: Callable[..., Sequence[Any]], square: Sequence[Any]) -> list[Any]:
    side = math.isqrt(len(square))
    rows = [transform(*square[start : start + side]) for start in range(0, len(square), side)]
    columns = [transform(*column) for column in zip(*rows, strict=True)]
    return [value for row in zip(*columns, strict=True) for value in row]


@kernel
def transform_filters(
    k: Builder,
    source: Pointer,
    target: Pointer,
    depth: Int,
    taps: Int,
    columns: Int,
    panels: Int,
    rest: Arguments,
    *,
    size: int,
) -> None:
    """From the listed taps of (depth, taps, columns) to packed panels with one gate per point."""
    chosen, panel = [rest.integer() for _ in range(size**2)], Panel(k, k.task, panels, columns)
    source, target = source + panel.first_column, target + panel.first_column * depth * (size + 1) ** 2
    for row in k.range(0, depth):
        for column, mask in k.short_spans(0, panel.columns):
            square = [k.load(source + ((row * taps + tap) * columns + column), mask) for tap in chosen]
            for point, value in enumerate(_in_both_directions(_filter_transform, square)):
                k.store(target + ((depth * point + row) * panel.padded_columns + column), value)


@kernel
def convolve_patches(
    k: Builder,
    image: Pointer,
    padding: Pointer,
    filters: Pointer,
    scratch: Pointer,
    rest: Arguments,
    *,
    side: int,
    arithmetic: Arithmetic,
    epilogue: Expression,
    spread: tuple[bool, ...],
    elements: tuple[str, ...],
) -> None:
    height, width, channels, top, left, out_height, out_width, columns = (rest.integer() for _ in range(8))
    patches, patch_tasks, panels, panel_tasks, scratch_size = (rest.integer() for _ in range(5))
    image, padding = image.of(elements[0]), padding.of(elements[0])
    operands = [(rest.pointer().of(each), [rest.integer() for _ in range(3)]) for each in elements[1:]]
    constants = [rest.vector() for _ in range(epilogue.count("constant"))]
    if arithmetic == FLOATS:
        stored, stored_strides = rest.pointer(), [rest.integer() for _ in range(4)]

    points, depth = side**2, (channels + arithmetic.run - 1) // arithmetic.run
    first, end = share(patches, k.task % patch_tasks, patch_tasks)
    count, down, across = end - first, (out_height + 1) // 2, (out_width + 1) // 2
    pitch = ((depth + k.lanes - 1) // k.lanes * k.lanes + _SKEW) * arithmetic.run
    sums_pitch = max_width(k.target) * k.lanes
    plane, sums_plane = pitch * _MOST_PATCHES + _SKEW * arithmetic.run, sums_pitch * _MOST_PATCHES + _SKEW
    sums = scratch + k.thread * scratch_size
    transformed = (sums + points * sums_plane).of(arithmetic.left)
    row_offsets, block = k.local_array(2 * MAX_HEIGHT), k.local_array(4 * sums_pitch)
    for line in range(MAX_HEIGHT):
        row_offsets.word(line).store_int(pitch * line)

    def corner(patch: Int) -> tuple[Int, Int, Int]:
        number = first + patch
        return number // (down * across), number // across % down * 2, number % across * 2

    def pixels_of(patch: Int) -> list[Pointer]:
        n, y, x = corner(patch)
        pixels = []
        for row, column in itertools.product(
            [y - top + i for i in range(side)], [x - left + j for j in range(side)]
        ):
            pixel = image + ((n * height + row) * width + column) * channels
            pixels.append((row.is_within(height) & column.is_within(width)).select(pixel, padding))
        return pixels

    def transform_patch(patch: Int) -> None:
        pixels = pixels_of(patch)
        for channel, mask in k.short_spans(0, channels):
            square = [k.load(pixel + channel, mask) for pixel in pixels]
            for point, value in enumerate(_in_both_directions(_input_transform, square)):
                k.store(transformed + (plane * point + patch * pitch + channel), value)

    def multiply(panel: Panel, point: Int) -> None:
        weights = filters + (panel.first_column * points + point * panel.padded_columns) * depth
        tiles = (count + MAX_HEIGHT - 1) // MAX_HEIGHT
        step = (panel.padded_columns + tiles - 1) // tiles
        remaining = panel.columns_onward * points - point * panel.padded_columns
        for tile in k.range(0, tiles):
            low, high = share(count, tile, tiles)
            lines = transformed + (point * plane + low * pitch), row_offsets, row_offsets
            into = sums + (point * sums_plane + low * sums_pitch)
            ahead = weights + depth * (panel.padded_columns + tile * step).at_most(remaining - step)
            sizes = high - low, panel.width, depth
            streams = *Stream.idle(k, weights), *Stream.of(ahead, step)
            gemm_microkernel(
                k, *sizes, *lines, weights, into, 0, *streams, gathers=False, arithmetic=arithmetic
            )

    def block_of(products: Sequence[Vector]) -> list[Vector]:
        if arithmetic == FLOATS:
            return _in_both_directions(_output_transform, products)
        exact = _in_both_directions(_output_transform, [product.reinterpret() for product in products])
        return [total.to_float() * (1 / INTEGER_FACTOR) for total in exact]

    def sum_directly(patch: Int, panel: Panel) -> None:
        addresses = k.local_array(2 * points)
        for point, pixel in enumerate(pixels_of(patch)):
            k.code.store(pixel.ir, addresses.word(point).ir)
        weights = stored + panel.first_column * stored_strides[0]
        _direct_block(k, addresses, channels, panel.columns, block, weights, *stored_strides, size=side - 1)

    def finish_patch(patch: Int, panel: Panel) -> None:
        checksum = k.variable(k.vector(0))
        for column in k.range(0, panel.padded_columns, k.lanes):
            products = [
                k.load(sums + (patch * sums_pitch + column + point * sums_plane)) for point in range(points)
            ]
            a, b, c, d = values = block_of(products)
            for pixel, value in enumerate(values):
                k.store(block + (column + pixel * sums_pitch), value)
            checksum.value += (a + b) + (c + d)
        if arithmetic == FLOATS:
            with k.when((checksum.value * 0 != 0).any()):
                sum_directly(patch, panel)
        n, y, x = corner(patch)
        for i in k.range(0, (out_height - y).at_most(2)):
            for j in k.range(0, (out_width - x).at_most(2)):
                pointers = [
                    start
                    + (
                        n * per_image
                        + (y + i) * per_line
                        + (x + j) * per_pixel
                        + (panel.first_column if wide else 0)
                    )
                    for (start, (per_image, per_line, per_pixel)), wide in zip(operands, spread, strict=True)
                ]
                pixel_sums = block + (2 * i + j) * sums_pitch
                Row(k, epilogue, constants, [pixel_sums, *pointers], [True, *spread]).emit(0, panel.columns)

    for patch in k.range(0, count):
        transform_patch(patch)
    for index in k.range(*share(panels, k.task // patch_tasks, panel_tasks)):
        panel = Panel(k, index, panels, columns)
        for point in k.range(0, points):
            multiply(panel, point)
        for patch in k.range(0, count):
            finish_patch(patch, panel)


def _patches(image: View, axes: Sequence[Axis]) -> int:
    return image.shape[0] * ceil_div(axes[1].windows, 2) * ceil_div(axes[2].windows, 2)


def is_profitable(
    program: ProgramBuilder, image: View, axes: Sequence[Axis], filters: int, itemsize: int = 4
) -> bool:
    """Whether the method applies, and its transforms cost clearly less than it saves.

    `itemsize` is that of a transformed weight.
    """
    deep, down, across = axes
    size = len(down.taps)
    is_flat = image.shape[1] == deep.windows == len(deep.taps) == 1 and deep.start == 0
    if (
        not is_flat
        or size not in (2, 3)
        or any((len(a.taps), a.stride, abs(a.step)) != (size, 1, 1) for a in axes[1:])
    ):
        return False
    channels, patches = image.shape[4], _patches(image, axes)
    # In multiply-adds. Filters are read from memory, and in training also transformed, on every run.
    reading = 3 * itemsize if program.stable else 50
    per_point = channels * filters * (patches + reading) + 9.4 * patches * (channels + filters)
    direct = size**2 * image.shape[0] * down.windows * across.windows * channels * filters
    return (size + 1) ** 2 * per_point < 0.85 * direct


def transformed_filters(
    program: ProgramBuilder,
    weights: View,
    geometry: Geometry,
    windows: Sequence[Sequence[Axis]],
    transposed: bool,
) -> list[tuple[Weights, _StoredFilters]]:
    """For each set of windows, the taps that it meets: transformed, and as they are stored."""
    first, second = weights.type.shape[:2]
    channels, columns = (first, second) if transposed else (second, first)
    taps, sizes = math.prod(geometry.kernel), [len(axes[1].taps) for axes in windows]
    matrices = [Weights(weights.address, channels, columns, False, (size + 1) ** 2, True) for size in sizes]
    starts = [0, *itertools.accumulate(matrix.packed_size for matrix in matrices)]
    chosen = [
        [
            (z * geometry.kernel[1] + y) * geometry.kernel[2] + x
            for z, y, x in itertools.product(*(a.taps[:: 1 if a.step > 0 else -1] for a in axes))
        ]
        for axes in windows
    ]

    def fill(program: ProgramBuilder, source: Address, destination: Address) -> None:
        by_tap = program.scratch(weights.type.size)
        launch_transposes(
            program,
            source,
            by_tap,
            *((channels, columns, taps) if transposed else (1, columns, channels * taps)),
        )
        for matrix, size, start, indices in zip(matrices, sizes, starts, chosen, strict=False):
            arguments: list[Argument] = [
                by_tap,
                destination + start,
                channels,
                taps,
                columns,
                matrix.panels,
                *indices,
            ]
            program.launch(
                transform_filters.variant(size=size),
                *arguments,
                tasks=matrix.panels,
                work=matrix.packed_size / 2,
            )

    key = "winograd", current_target().name, matrices[0].panels, weights.type, transposed, repr(chosen)
    packed = program.derive(weights.address, key, starts[-1], fill)
    strides = (taps, columns * taps) if transposed else (channels * taps, taps)
    return [
        (
            matrix._replace(address=packed + start),
            _StoredFilters(weights.address + tap[0], *strides, tap[size] - tap[0], tap[1] - tap[0]),
        )
        for matrix, start, size, tap in zip(matrices, starts, sizes, chosen, strict=False)
    ]


def transformed_integers(weights: Array) -> Array:
    """From (filters, channels, 3, 3) to (points, filters, channels)."""
    taps = np.moveaxis(weights.reshape(*weights.shape[:2], 9), 2, 0).astype(np.float32) * INTEGER_FACTOR
    return np.stack(_in_both_directions(_filter_transform, list(taps))).astype(np.int16)


def launch_winograd(
    program: ProgramBuilder,
    image: View,
    axes: Sequence[Axis],
    filters: Weights,
    stored: _StoredFilters | None,
    epilogue: Formula,
    operands: Sequence[View],
) -> None:
    """`image` is contiguous. `operands` are the epilogue's reads and writes, with a pixel for each window.

    Integers are always finite, and need no `stored` filters.
    """
    patches, threads, lanes = _patches(image, axes), thread_count(), current_target().lanes
    # With few patches, threads share the filters instead, so that each is read only once.
    patch_tasks = ceil_div(patches, _MOST_PATCHES)
    panel_tasks = if_less(patch_tasks, threads, least(filters.panels, threads), 1)
    patch_tasks = if_less(
        panel_tasks, threads, least(patches, ceil_div(patch_tasks, threads) * threads), patch_tasks
    )
    row = ceil_div(filters.depth, lanes) * lanes + _SKEW + max_width(current_target()) * lanes
    scratch = filters.gates * (row * _MOST_PATCHES + 2 * _SKEW)
    top, left = (-axis.reach[0] for axis in axes[1:])
    zeros = program.constant(np.zeros(image.shape[4], np.float32))
    arguments: list[Argument] = [image.address, zeros, filters.address, program.scratch(threads * scratch)]
    arguments += *image.shape[2:], top, left, axes[1].windows, axes[2].windows, filters.columns
    arguments += patches, patch_tasks, filters.panels, panel_tasks, scratch
    for operand in operands:
        arguments += operand.address, operand.strides[0], *operand.strides[2:4]
    variant = convolve_patches.variant(
        side=math.isqrt(filters.gates),
        arithmetic=filters.arithmetic,
        epilogue=epilogue.expression,
        spread=tuple(operand.strides[4] == 1 or filters.columns == 1 for operand in operands),
        elements=elements_of([image, *operands]),
    )
    tasks, work = patch_tasks * panel_tasks, patches * filters.packed_size / 32
    program.launch(variant, *arguments, *epilogue.constants, *(stored or ()), tasks=tasks, work=work)
