"""Kernels for `ROIAlign` and its gradient."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gluonlike.kernels.binding import implements
from gluonlike.kernels.cpu.regions import (
    EAGER_FROM,
    Bin,
    Regions,
    ceiling,
    clamped,
    fill,
    greater,
    launch_over_regions,
)
from gluonlike.kernels.jit.builder import Builder
from gluonlike.kernels.jit.function import Arguments, kernel
from gluonlike.kernels.jit.program import ProgramBuilder
from gluonlike.kernels.jit.values import Int, Pointer, Vector
from gluonlike.kernels.strided import View
from gluonlike.ops.detection.region_averages import RegionAverage, RegionAverageGradient, SampledBins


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
        length = (high - low if self.aligned else greater(high - low, k.vector(1))) / bins.to_vector(k.lanes)
        start = low + place.to_vector(k.lanes) * length
        first, stop, count = k.integer(0), samples, samples.to_vector(k.lanes)
        if self.adaptive:
            # As in the reference, only those samples are visited that can meet the image.
            count = (samples := ceiling(length)).to_vector(k.lanes)
            first = ((-2 - start) * count / length).to_int().at_most(samples).at_least(0)
            stop = samples.at_most(first + 2 * size + 8)
        for sample in k.range(first, stop):
            position = start + (sample.to_vector(k.lanes) + 0.5) * length / count
            with k.when(((position >= -1) & (position <= size.to_vector(k.lanes))).any()):
                position = clamped(position, 0, (size - 1).to_vector(k.lanes))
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
        fill(k, out, regions.channels, k.vector(0))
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
    launch_over_regions(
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
    launch_over_regions(
        program, variant, [grad.address, totals.address, op.samples], rois, op.shape, op, by_channel=True
    )
