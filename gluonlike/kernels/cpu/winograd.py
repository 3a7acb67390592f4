"""3x3 convolution of stride 1 by Winograd's F(2x2, 3x3), with 16 multiplications where 36 would do.

Each 4x4 patch of the image and each filter is transformed by sums, 16 matrix products combine them, and
more sums give a 2x2 block of the result. Larger blocks would save more, but lose a digit and let a NaN
spread beyond its windows. An infinite input can give NaN here where a direct sum gives infinity.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from gluonlike.kernels.binding import ceil_div
from gluonlike.kernels.cpu.panels import Panel, Weights
from gluonlike.kernels.cpu.product import share
from gluonlike.kernels.cpu.rows import Row, elements_of
from gluonlike.kernels.cpu.tile import MAX_HEIGHT, max_width, multiply_tile
from gluonlike.kernels.cpu.transpose import launch_transposes
from gluonlike.kernels.expression import Expression
from gluonlike.kernels.geometry import Geometry, as_image
from gluonlike.kernels.jit.buffers import Address
from gluonlike.kernels.jit.builder import Builder
from gluonlike.kernels.jit.function import Arguments, kernel
from gluonlike.kernels.jit.program import Argument, Located, ProgramBuilder
from gluonlike.kernels.jit.target import current_target
from gluonlike.kernels.jit.threads import thread_count
from gluonlike.kernels.jit.values import Int, Pointer, Vector
from gluonlike.kernels.producers import Epilogue
from gluonlike.kernels.strided import Strided

_POINTS = 16
_MOST_PATCHES = 54
"""Patches that a task transforms and multiplies at once."""
_SKEW = 16
"""Added to the distance between matrices, so that they do not compete for the same cache sets."""


def _of_patch(a: Vector, b: Vector, c: Vector, d: Vector) -> Sequence[Vector]:
    return a - c, b + c, c - b, b - d


def _of_filter(a: Vector, b: Vector, c: Vector) -> Sequence[Vector]:
    return a, (a + c + b) * 0.5, (a + c - b) * 0.5, c


def _of_products(a: Vector, b: Vector, c: Vector, d: Vector) -> Sequence[Vector]:
    return a + b + c, b - c - d


def _in_both_directions(
    transform: Callable[..., Sequence[Vector]], square: Sequence[Vector], side: int
) -> list[Vector]:
    rows = [transform(*square[start : start + side]) for start in range(0, len(square), side)]
    columns = [transform(*column) for column in zip(*rows, strict=True)]
    return [value for row in zip(*columns, strict=True) for value in row]


@kernel
def transform_filters(
    k: Builder, source: Pointer, target: Pointer, depth: Int, columns: Int, panels: Int, *, flipped: bool
) -> None:
    """From (depth, 9, columns) to packed panels with one gate per point."""
    panel = Panel(k, k.task, panels, columns)
    source, target = source + panel.first_column, target + panel.first_column * depth * _POINTS
    for row in k.range(0, depth):
        for column, mask in k.short_spans(0, panel.columns):
            taps = [k.load(source + ((row * 9 + tap) * columns + column), mask) for tap in range(9)]
            for point, value in enumerate(_in_both_directions(_of_filter, taps[:: -1 if flipped else 1], 3)):
                k.store(target + ((depth * point + row) * panel.padded_columns + column), value)


@kernel
def convolve_patches(
    k: Builder,
    image: Pointer,
    zeros: Pointer,
    filters: Pointer,
    scratch: Pointer,
    rest: Arguments,
    *,
    epilogue: Expression,
    spread: tuple[bool, ...],
    elements: tuple[str, ...],
) -> None:
    height, width, channels, top, left, out_height, out_width, columns = (rest.integer() for _ in range(8))
    patches, patch_tasks, panels, panel_tasks, scratch_size = (rest.integer() for _ in range(5))
    operands = [
        (rest.pointer().of(each), rest.integer(), wide) for each, wide in zip(elements, spread, strict=True)
    ]
    constants = [rest.vector() for _ in range(epilogue.count("constant"))]

    first, end = share(patches, k.task % patch_tasks, patch_tasks)
    count, down, across = end - first, (out_height + 1) // 2, (out_width + 1) // 2
    pitch, sums_pitch = (channels + k.lanes - 1) // k.lanes * k.lanes + _SKEW, max_width(k.target) * k.lanes
    plane, sums_plane = pitch * _MOST_PATCHES + _SKEW, sums_pitch * _MOST_PATCHES + _SKEW
    sums = scratch + k.thread * scratch_size
    transformed = sums + _POINTS * sums_plane
    row_offsets, block = k.local_array(2 * MAX_HEIGHT), k.local_array(4 * sums_pitch)
    for line in range(MAX_HEIGHT):
        row_offsets.word(line).store_int(pitch * line)

    def corner(patch: Int) -> tuple[Int, Int, Int]:
        number = first + patch
        return number // (down * across), number // across % down * 2, number % across * 2

    def transform_patch(patch: Int) -> None:
        n, y, x = corner(patch)
        pixels = []
        for row, column in itertools.product(
            [y - top + i for i in range(4)], [x - left + j for j in range(4)]
        ):
            pixel = image + ((n * height + row) * width + column) * channels
            pixels.append((row.is_within(height) & column.is_within(width)).select(pixel, zeros))
        for channel, mask in k.short_spans(0, channels):
            square = [k.load(pixel + channel, mask) for pixel in pixels]
            for point, value in enumerate(_in_both_directions(_of_patch, square, 4)):
                k.store(transformed + (plane * point + patch * pitch + channel), value)

    def multiply(panel: Panel, point: Int) -> None:
        weights = filters + (panel.first_column * _POINTS + point * panel.padded_columns) * channels
        tiles = (count + MAX_HEIGHT - 1) // MAX_HEIGHT
        step = (panel.padded_columns + tiles - 1) // tiles
        for tile in k.range(0, tiles):
            low, high = share(count, tile, tiles)
            lines = transformed + (point * plane + low * pitch), row_offsets, row_offsets
            into, ahead = (
                sums + (point * sums_plane + low * sums_pitch),
                weights + channels * (panel.padded_columns + tile * step),
            )
            multiply_tile(
                k, high - low, panel.width, channels, *lines, weights, into, 0, ahead, step, gathers=False
            )

    def finish_patch(patch: Int, panel: Panel) -> None:
        for column in k.range(0, panel.padded_columns, k.lanes):
            products = [
                k.load(sums + (patch * sums_pitch + column + point * sums_plane)) for point in range(_POINTS)
            ]
            for pixel, value in enumerate(_in_both_directions(_of_products, products, 4)):
                k.store(block + (column + pixel * sums_pitch), value)
        n, y, x = corner(patch)
        for i in k.range(0, (out_height - y).at_most(2)):
            for j in k.range(0, (out_width - x).at_most(2)):
                place = (n * out_height + y + i) * out_width + x + j
                pointers = [
                    p + (place * stride + (panel.first_column if wide else 0)) for p, stride, wide in operands
                ]
                Row(
                    k, epilogue, constants, [block + (2 * i + j) * sums_pitch, *pointers], [True, *spread]
                ).emit(0, panel.columns)

    for patch in k.range(0, count):
        transform_patch(patch)
    for index in k.range(*share(panels, k.task // patch_tasks, panel_tasks)):
        panel = Panel(k, index, panels, columns)
        for point in k.range(0, _POINTS):
            multiply(panel, point)
        for patch in k.range(0, count):
            finish_patch(patch, panel)


def _patches(result: Strided) -> int:
    batch, _, height, width, _ = result.shape
    return batch * ceil_div(height, 2) * ceil_div(width, 2)


def pays(program: ProgramBuilder, image: Strided, geometry: Geometry, epilogue: Epilogue) -> bool:
    """Whether the method applies, and its transforms cost clearly less than it saves."""
    if geometry[:3] != ((1, 3, 3), (1, 1, 1), (1, 1, 1)) or image.shape[1] != 1 or geometry.pad[0]:
        return False
    result = as_image(epilogue.writes[0], epilogue.domain)
    batch, _, height, width, filters = result.shape
    channels, patches = image.shape[4], _patches(result)
    # In multiply-adds. Filters are read from memory, and in training also transformed, on every run.
    per_weight = _POINTS * (patches + (12 if program.stable else 50))
    cost = channels * filters * per_weight + 150 * patches * (channels + filters)
    return cost < 0.85 * 9 * batch * height * width * channels * filters


def launch_winograd(
    program: ProgramBuilder,
    image: Strided,
    weights: Located,
    geometry: Geometry,
    epilogue: Epilogue,
    transposed: bool,
) -> None:
    """A transposed convolution of stride 1 is a plain one, with flipped filters and other padding."""
    result = as_image(epilogue.writes[0], epilogue.domain)
    channels, columns, patches, threads = image.shape[4], result.shape[4], _patches(result), thread_count()
    matrix = Weights(weights.address, channels, columns, transposed=False, gates=_POINTS)

    def fill(program: ProgramBuilder, source: Address, destination: Address) -> None:
        taps = program.scratch(weights.type.size)
        launch_transposes(
            program, source, taps, *((channels, columns, 9) if transposed else (1, columns, channels * 9))
        )
        variant, sizes = transform_filters.variant(flipped=transposed), (channels, columns, matrix.panels)
        program.launch(variant, taps, destination, *sizes, tasks=matrix.panels, work=matrix.packed_size / 2)

    key = "winograd", current_target().name, weights.type, transposed
    filters = program.derive(weights.address, key, matrix.packed_size, fill)

    # With few patches, threads share the filters instead, so that each is read only once.
    patch_tasks = ceil_div(patches, _MOST_PATCHES)
    panel_tasks = min(matrix.panels, threads) if patch_tasks < threads else 1
    if panel_tasks < threads:
        patch_tasks = min(patches, ceil_div(patch_tasks, threads) * threads)
    lanes = current_target().lanes
    row = ceil_div(channels, lanes) * lanes + _SKEW + max_width(current_target()) * lanes
    scratch = _POINTS * (row * _MOST_PATCHES + 2 * _SKEW)
    top, left = (2 - pad if transposed else pad for pad in geometry.pad[1:])
    arguments: list[Argument] = [image.address, program.constant(np.zeros(channels, np.float32)), filters]
    arguments += program.scratch(threads * scratch), *image.shape[2:], top, left, *result.shape[2:]
    arguments += patches, patch_tasks, matrix.panels, panel_tasks, scratch
    spread = []
    for operand in itertools.chain(*epilogue.matrices()):
        arguments += operand.address, operand.strides[0]
        spread.append(operand.strides[1] == 1 or columns == 1)
    expression, constants = epilogue.formula
    variant = convolve_patches.variant(
        epilogue=expression, spread=tuple(spread), elements=elements_of([*epilogue.reads, *epilogue.writes])
    )
    program.launch(
        variant,
        *arguments,
        *constants,
        tasks=patch_tasks * panel_tasks,
        work=patches * matrix.packed_size / 32,
    )
