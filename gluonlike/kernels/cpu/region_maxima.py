"""Kernels for `ROIPooling` and its gradient."""

import math
from collections.abc import Iterator, Sequence

from gluonlike.kernels.binding import implements
from gluonlike.kernels.cpu.regions import (
    EAGER_FROM,
    Bin,
    Regions,
    ceiling,
    fill,
    greater,
    launch_over_regions,
)
from gluonlike.kernels.jit.builder import Builder
from gluonlike.kernels.jit.function import Arguments, kernel
from gluonlike.kernels.jit.program import ProgramBuilder
from gluonlike.kernels.jit.values import Int, Pointer, Vector
from gluonlike.kernels.strided import View
from gluonlike.ops.detection.region_maxima import RegionMax, RegionMaxGradient


def _rounded(x: Vector) -> Int:
    """Halves go away from zero."""
    whole = x.to_int()
    return whole + (2 * (x - whole.to_vector(x.lanes))).to_int()


def _window(k: Builder, regions: Regions, bin: Bin) -> list[tuple[Int, Int]]:
    """The ranges of rows and of columns that a bin touches. They are empty if it has no image."""
    ranges = []
    for (low, high), place, bins, size in zip(
        bin.extents, bin.place, regions.bins, (regions.height, regions.width), strict=True
    ):
        first, limit = _rounded(low), bin.has_image.select(size, 0)
        length = (_rounded(high) - first + 1).at_least(1).to_vector(k.lanes) / bins.to_vector(k.lanes)
        start, stop = ((number.to_vector(k.lanes) * length) for number in (place, place + 1))
        ranges.append(((first + start.to_int()).at_least(0), (first + ceiling(stop)).at_most(limit)))
    return ranges


def _pixels(k: Builder, regions: Regions, bin: Bin, window: Sequence[tuple[Int, Int]]) -> Iterator[Int]:
    for y in k.range(*window[0]):
        for x in k.range(*window[1]):
            yield regions.pixel(bin, y, x)


@kernel
def region_maxima(k: Builder, images: Pointer, pooled: Pointer, description: Arguments) -> None:
    regions = Regions(k, description)
    for bin in regions.each_bin(k.task):
        (top, bottom), (left, right) = window = _window(k, regions, bin)
        out, has_pixels = pooled + bin.start, (top < bottom) & (left < right)
        fill(k, out, regions.channels, has_pixels.select(k.vector(-math.inf), 0))
        for pixel in _pixels(k, regions, bin, window):
            for channel, mask in k.spans(0, regions.channels):
                best = greater(k.load(images + (pixel + channel), mask), k.load(out + channel, mask))
                k.store(out + channel, best, mask)


@implements(RegionMax, on="cpu", eager_from=EAGER_FROM)
def bind_region_maxima(
    program: ProgramBuilder, op: RegionMax, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (images, rois), (pooled,) = inputs, outputs
    launch_over_regions(
        program, region_maxima.variant(), [images.address, pooled.address], rois, images.type.shape, op
    )


@kernel
def route_to_region_maxima(
    k: Builder, images: Pointer, grad: Pointer, totals: Pointer, description: Arguments
) -> None:
    regions = Regions(k, description)
    for region in k.range(0, regions.count):
        for bin in regions.each_bin(region):
            window = _window(k, regions, bin)
            for channel, mask in k.spans(*regions.own_channels()):
                lowest = k.vector(-math.inf)
                best, unspent = k.variable(lowest), k.variable(k.load(grad + (bin.start + channel), mask))
                for pixel in _pixels(k, regions, bin, window):
                    best.value = greater(k.load(images + (pixel + channel), mask), best.value)
                for pixel in _pixels(k, regions, bin, window):
                    wins = greater(k.load(images + (pixel + channel), mask), lowest) == best.value
                    total = totals + (pixel + channel)
                    k.store(total, k.load(total, mask) + wins.select(unspent.value, 0), mask)
                    unspent.value = wins.select(0, unspent.value)


@implements(RegionMaxGradient, on="cpu", eager_from=EAGER_FROM)
def bind_region_maxima_gradient(
    program: ProgramBuilder, op: RegionMaxGradient, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (images, rois, grad), (totals,) = inputs, outputs
    program.backend.fill(program, 0, View.contiguous(totals.address, totals.type.size))
    addresses = images.address, grad.address, totals.address
    launch_over_regions(
        program, route_to_region_maxima.variant(), addresses, rois, images.type.shape, op, by_channel=True
    )
