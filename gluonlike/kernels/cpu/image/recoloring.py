"""Changes of colour, straight from uint8 or float32 pixels to the same."""

from collections.abc import Callable, Iterator, Sequence

from gluonlike.core.op import Op
from gluonlike.core.types import UINT8, ArrayType
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.cpu.image.pixels import (
    EAGER_FROM,
    Pixels,
    deinterleaved,
    has_pixels,
    interleaved,
    pixel_options,
)
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Kernel, kernel
from gluonlike.kernels.cpu.llvm.values import Int, Pointer, Vector
from gluonlike.kernels.cpu.llvm.vector_math import clamp, floor
from gluonlike.kernels.program import Argument, ProgramBuilder
from gluonlike.kernels.registry import ceil_div, implements
from gluonlike.kernels.view import View
from gluonlike.ops.image.recoloring import LUMA, BlendColors, ScaleColors, ShiftColors, TurnHue

_PER_TASK = 1 << 12
"""Pixels. With blocks of a fixed size, their mean is the same for any number of threads."""


def _own_pixels(k: Builder, channels: int, pixels: Int) -> Iterator[Pixels]:
    return Pixels.spans(k, channels, k.task * _PER_TASK, ((k.task + 1) * _PER_TASK).at_most(pixels))


def _storable(levels: Vector, element: str) -> Vector:
    return clamp(levels, 0, 255) if element == "uint8" else levels


def _map_pixels(
    k: Builder,
    image: Pointer,
    out: Pointer,
    pixels: Int,
    element: str,
    channels: int,
    change: Callable[[list[Vector]], list[Vector]],
) -> None:
    for span in _own_pixels(k, channels, pixels):
        span.store(
            out.of(element), [_storable(each, element) for each in change(span.load(image.of(element)))]
        )


def _launch(program: ProgramBuilder, function: Kernel, image: View, *arguments: Argument) -> None:
    pixels = image.shape[0] * image.shape[1]
    variant, tasks = function.variant(**pixel_options(image)), ceil_div(pixels, _PER_TASK)
    program.launch(variant, image.address, pixels, *arguments, tasks=tasks, work=image.type.size / 2)


@kernel
def scale_colors(
    k: Builder, image: Pointer, pixels: Int, amounts: Pointer, out: Pointer, *, element: str, channels: int
) -> None:
    factor = k.broadcast(amounts)
    _map_pixels(k, image, out, pixels, element, channels, lambda vectors: [each * factor for each in vectors])


@kernel
def shift_colors(
    k: Builder, image: Pointer, pixels: Int, amounts: Pointer, out: Pointer, *, element: str, channels: int
) -> None:
    color = interleaved([k.broadcast(amounts + channel) for channel in range(channels)])
    _map_pixels(
        k, image, out, pixels, element, channels, lambda vectors: list(map(Vector.__add__, vectors, color))
    )


@kernel
def turn_hue(
    k: Builder, image: Pointer, pixels: Int, amounts: Pointer, out: Pointer, *, element: str, channels: int
) -> None:
    sixths = k.broadcast(amounts) * 6

    def turned(vectors: list[Vector]) -> list[Vector]:
        red, green, blue = deinterleaved(vectors)
        high = low = red
        for plane in green, blue:
            high, low = (plane > high).select(plane, high), (plane < low).select(plane, low)
        chroma = high - low
        difference = (red == high).select(green - blue, (green == high).select(blue - red, red - green))
        sector = (red == high).select(0, (green == high).select(k.vector(2), 4))
        hue = difference / (chroma == 0).select(1, chroma) + sector + sixths
        distances = ((away - floor(away / 6 + 0.5) * 6).call("fabs") for away in (hue, hue - 2, hue - 4))
        return interleaved([high - chroma * clamp(distance - 1, 0, 1) for distance in distances])

    _map_pixels(k, image, out, pixels, element, channels, turned)


_KERNELS: dict[type[Op], Kernel] = {ScaleColors: scale_colors, ShiftColors: shift_colors, TurnHue: turn_hue}


def _is_recolored_whole(op: Op, types: Sequence[ArrayType], backend: Backend) -> bool:
    """The hue of floats has a gradient, which only its expansion gives."""
    return has_pixels(op, types, backend) and (types[0].dtype == UINT8 or not isinstance(op, TurnHue))


@implements(*_KERNELS, on="cpu", when=_is_recolored_whole, eager_from=EAGER_FROM)
def bind_recoloring(program: ProgramBuilder, op: Op, inputs: Sequence[View], outputs: Sequence[View]) -> None:
    (image, amounts), (out,) = inputs, outputs
    _launch(program, _KERNELS[type(op)], image, amounts.address, out.address)


def _grey(planes: Sequence[Vector]) -> Vector:
    return planes[0] if len(planes) == 1 else planes[0] * LUMA[0] + planes[1] * LUMA[1] + planes[2] * LUMA[2]


@kernel
def sum_grey(
    k: Builder, image: Pointer, pixels: Int, amounts: Pointer, sums: Pointer, *, element: str, channels: int
) -> None:
    """Each task's share of the mean, or 0 where the contrast stays as it is."""
    weights = interleaved([k.vector(weight / _PER_TASK) for weight in (LUMA if channels == 3 else [1])])
    totals = [k.variable(k.vector(0)) for _ in weights]
    with k.when((k.broadcast(amounts + 1) != 1).any()):
        for span in _own_pixels(k, channels, pixels):
            for total, levels, weight in zip(totals, span.load(image.of(element)), weights, strict=True):
                total.value = levels.multiply_add(weight, total.value)
    (sums + k.task).store_float(sum((total.value for total in totals), k.vector(0)).fold(Vector.__add__))


@kernel
def blend_colors(
    k: Builder,
    image: Pointer,
    pixels: Int,
    amounts: Pointer,
    sums: Pointer,
    out: Pointer,
    *,
    element: str,
    channels: int,
) -> None:
    brightness, contrast, saturation = (k.broadcast(amounts + index) for index in range(3))
    total = k.variable(k.vector(0).to_double())
    for block, mask in k.spans(0, (pixels + (_PER_TASK - 1)) // _PER_TASK):
        total.value += k.load(sums + block, mask).to_double()
    mean = (total.value.fold(Vector.__add__) * _PER_TASK / pixels.to_vector(k.lanes).to_double()).to_single()
    scale, level = brightness * contrast * saturation, mean * (1 - contrast)

    def saturated(vectors: list[Vector]) -> list[Vector]:
        bases = interleaved([_grey(deinterleaved(vectors)) * (1 - saturation) + level] * channels)
        return [each * scale + base for each, base in zip(vectors, bases, strict=True)]

    needs_grey = (saturation != 1).any()
    with k.when(needs_grey):
        _map_pixels(k, image, out, pixels, element, channels, saturated)
    with k.when(~needs_grey):
        _map_pixels(
            k, image, out, pixels, element, channels, lambda vectors: [v * scale + level for v in vectors]
        )


@implements(BlendColors, on="cpu", when=has_pixels, eager_from=EAGER_FROM)
def bind_blend_colors(
    program: ProgramBuilder, op: Op, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (image, amounts), (out,) = inputs, outputs
    sums = program.scratch(ceil_div(image.shape[0] * image.shape[1], _PER_TASK))
    for first in range(0, amounts.type.size, 3):
        _launch(program, sum_grey, image, amounts.address + first, sums)
        _launch(program, blend_colors, image, amounts.address + first, sums, out.address)
        image = out
