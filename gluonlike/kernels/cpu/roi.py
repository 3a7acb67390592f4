"""Kernels for `ROIPooling`, `ROIAlign` and their gradients. Vectors run along the channels.

Going forward, a task takes one region. For gradients it takes some channels of all regions, so that
overlapping ones add up in order and without locks.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from gluonlike.core.types import FLOAT32, Shape
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, kernel
from gluonlike.kernels.cpu.llvm.values import Bool, Int, Pointer, Vector
from gluonlike.kernels.cpu.lookup import launch_range_check
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.kernels.program import Argument, ProgramBuilder
from gluonlike.kernels.registry import ceil_div, implements
from gluonlike.kernels.view import View
from gluonlike.ops.detection.roi import (
    FARTHEST,
    RegionAverage,
    RegionAverageGradient,
    RegionMax,
    RegionMaxGradient,
    SampledBins,
    image_range,
)

EAGER_FROM = 1 << 10
_CACHE_LINE = 16
"""In floats. Tasks share out whole ones."""


class Bin(NamedTuple):
    place: tuple[Int, Int]
    """Its row and column in the region."""
    extents: list[tuple[Vector, Vector]]
    """The region's top and bottom, and its left and right, in pixels."""
    image: Int
    has_image: Bool
    start: Int
    """Where its channels are in the pooled array."""


class Regions:
    """The run-time description of a launch, as `_launch_over_regions` passes it."""

    def __init__(self, k: Builder, arguments: Arguments) -> None:
        self._k, self._rois, self._scale = k, arguments.pointer(), arguments.vector()
        self.count, self._batch, self.height, self.width, self.channels = (
            arguments.integer() for _ in range(5)
        )
        self.bins, self._share = (arguments.integer(), arguments.integer()), arguments.integer()

    def own_channels(self) -> tuple[Int, Int]:
        first = self._k.task * self._share
        return first, (first + self._share).at_most(self.channels)

    def each_bin(self, region: Int) -> Iterator[Bin]:
        k, roi, (rows, columns) = self._k, self._rois + region * 5, self.bins
        image = roi.load_index(k.integer(0), FLOAT32)
        left, top, right, bottom = (
            _clamped(k.broadcast(roi + field) * self._scale, -FARTHEST, FARTHEST) for field in range(1, 5)
        )
        extents = [(top, bottom), (left, right)]
        for row in k.range(0, rows):
            for column in k.range(0, columns):
                start = ((region * rows + row) * columns + column) * self.channels
                yield Bin((row, column), extents, image, image.is_within(self._batch), start)

    def pixel(self, bin: Bin, y: Int, x: Int) -> Int:
        return ((bin.image * self.height + y) * self.width + x) * self.channels


def _launch_over_regions(
    program: ProgramBuilder,
    variant: Any,
    arguments: Sequence[Argument],
    rois: View,
    images: Shape,
    op: RegionMax | RegionMaxGradient | SampledBins,
    by_channel: bool = False,
) -> None:
    count, channels = rois.type.shape[0], images[3]
    share = ceil_div(channels, _CACHE_LINE * thread_count()) * _CACHE_LINE
    description: Sequence[Argument] = rois.address, float(op.scale), count, *images, *op.bins, share
    tasks = ceil_div(channels, share) if by_channel else count
    work = count * op.bins[0] * op.bins[1] * (channels + 100)
    if not by_channel:
        launch_range_check(program, rois, image_range(images[0]), step=5)
    program.launch(variant, *arguments, *description, tasks=tasks, work=work)


def _clamped(x: Vector, low: Vector | float, high: Vector | float) -> Vector:
    """NaN becomes `low`."""
    x = (x > low).select(x, low)
    return (x < high).select(x, high)


def _ceiling(x: Vector) -> Int:
    whole = x.to_int()
    return (whole.to_vector(x.lanes) < x).any().select(whole + 1, whole)


def _fill(k: Builder, start: Pointer, count: Int, value: Vector) -> None:
    for element, mask in k.spans(0, count):
        k.store(start + element, value, mask)


def _greater(value: Vector, best: Vector) -> Vector:
    """`best` if `value` is NaN."""
    return (value > best).select(value, best)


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
        ranges.append(((first + start.to_int()).at_least(0), (first + _ceiling(stop)).at_most(limit)))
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
        _fill(k, out, regions.channels, has_pixels.select(k.vector(-math.inf), 0))
        for pixel in _pixels(k, regions, bin, window):
            for channel, mask in k.spans(0, regions.channels):
                best = _greater(k.load(images + (pixel + channel), mask), k.load(out + channel, mask))
                k.store(out + channel, best, mask)


@implements(RegionMax, on="cpu", eager_from=EAGER_FROM)
def bind_region_maxima(
    program: ProgramBuilder, op: RegionMax, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (images, rois), (pooled,) = inputs, outputs
    _launch_over_regions(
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
                    best.value = _greater(k.load(images + (pixel + channel), mask), best.value)
                for pixel in _pixels(k, regions, bin, window):
                    wins = _greater(k.load(images + (pixel + channel), mask), lowest) == best.value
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
    _launch_over_regions(
        program, route_to_region_maxima.variant(), addresses, rois, images.type.shape, op, by_channel=True
    )


class _Sampling(NamedTuple):
    """What a kernel for averages is generated for."""

    adaptive: bool
    aligned: bool
    tiled: bool

    @classmethod
    def of(cls, op: SampledBins) -> "_Sampling":
        return cls(op.samples <= 0, op.aligned, op.tiled)

    def taps(
        self, k: Builder, regions: Regions, bin: Bin, samples: Int
    ) -> Iterator[list[tuple[Int, Vector]]]:
        """A loop over a bin's samples, each as four pixels and their weights."""
        rows, columns = (self._along_axis(k, regions, bin, samples, axis) for axis in range(2))
        with k.when(bin.has_image):
            for ys in rows:
                for xs in columns:
                    yield [(regions.pixel(bin, y, x), up * across) for y, up in ys for x, across in xs]

    def _along_axis(
        self, k: Builder, regions: Regions, bin: Bin, samples: Int, axis: int
    ) -> Iterator[list[tuple[Int, Vector]]]:
        bins, place, size = regions.bins[axis], bin.place[axis], (regions.height, regions.width)[axis]
        size, origin = (size // bins, size // bins * place) if self.tiled else (size, k.integer(0))
        low, high = (end - 0.5 if self.aligned else end for end in bin.extents[axis])
        length = (high - low if self.aligned else _greater(high - low, k.vector(1))) / bins.to_vector(k.lanes)
        start = low + place.to_vector(k.lanes) * length
        first, stop, count = k.integer(0), samples, samples.to_vector(k.lanes)
        if self.adaptive:
            # As in the reference, only those samples are visited that can meet the image.
            count = (samples := _ceiling(length)).to_vector(k.lanes)
            first = ((-2 - start) * count / length).to_int().at_most(samples).at_least(0)
            stop = samples.at_most(first + 2 * size + 8)
        for sample in k.range(first, stop):
            position = start + (sample.to_vector(k.lanes) + 0.5) * length / count
            with k.when(((position >= -1) & (position <= size.to_vector(k.lanes))).any()):
                position = _clamped(position, 0, (size - 1).to_vector(k.lanes))
                before = position.to_int().at_most(size - 1)
                fraction, after = position - before.to_vector(k.lanes), (before + 1).at_most(size - 1)
                # On a pixel, take two halves of it: zero times an infinite neighbour would be NaN.
                is_between = fraction > 0
                fraction, after = is_between.select(fraction, 0.5), is_between.any().select(after, before)
                yield [(origin + before, (1 - fraction) / count), (origin + after, fraction / count)]


@kernel
def region_averages(
    k: Builder, images: Pointer, pooled: Pointer, samples: Int, description: Arguments, *, sampling: _Sampling
) -> None:
    regions = Regions(k, description)
    for bin in regions.each_bin(k.task):
        out = pooled + bin.start
        _fill(k, out, regions.channels, k.vector(0))
        for taps in sampling.taps(k, regions, bin, samples):
            for channel, mask in k.spans(0, regions.channels):
                total = k.load(out + channel, mask)
                for pixel, weight in taps:
                    total = k.load(images + (pixel + channel), mask).multiply_add(weight, total)
                k.store(out + channel, total, mask)


@implements(RegionAverage, on="cpu", eager_from=EAGER_FROM)
def bind_region_averages(
    program: ProgramBuilder, op: RegionAverage, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (images, rois), (pooled,) = inputs, outputs
    variant = region_averages.variant(sampling=_Sampling.of(op))
    _launch_over_regions(
        program, variant, [images.address, pooled.address, op.samples], rois, images.type.shape, op
    )


@kernel
def spread_over_regions(
    k: Builder, grad: Pointer, totals: Pointer, samples: Int, description: Arguments, *, sampling: _Sampling
) -> None:
    regions = Regions(k, description)
    for region in k.range(0, regions.count):
        for bin in regions.each_bin(region):
            for taps in sampling.taps(k, regions, bin, samples):
                for channel, mask in k.spans(*regions.own_channels()):
                    value = k.load(grad + (bin.start + channel), mask)
                    for pixel, weight in taps:
                        total = totals + (pixel + channel)
                        k.store(total, value.multiply_add(weight, k.load(total, mask)), mask)


@implements(RegionAverageGradient, on="cpu", eager_from=EAGER_FROM)
def bind_region_averages_gradient(
    program: ProgramBuilder, op: RegionAverageGradient, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (grad, rois), (totals,) = inputs, outputs
    program.backend.fill(program, 0, View.contiguous(totals.address, totals.type.size))
    variant = spread_over_regions.variant(sampling=_Sampling.of(op))
    _launch_over_regions(
        program, variant, [grad.address, totals.address, op.samples], rois, op.shape, op, by_channel=True
    )
