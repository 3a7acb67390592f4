"""What the kernels that pool regions share. Their vectors run along the channels.

Going forward, a task takes one region. For gradients it takes some channels of all regions, so that
overlapping ones add up in order and without locks.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from gluonlike.core.types import FLOAT32, Shape
from gluonlike.kernels.binding import ceil_div
from gluonlike.kernels.cpu.lookup import launch_range_check
from gluonlike.kernels.jit.builder import Builder
from gluonlike.kernels.jit.function import Arguments
from gluonlike.kernels.jit.program import Argument, ProgramBuilder
from gluonlike.kernels.jit.threads import thread_count
from gluonlike.kernels.jit.values import Bool, Int, Pointer, Vector
from gluonlike.kernels.strided import View
from gluonlike.ops.detection.region_averages import SampledBins
from gluonlike.ops.detection.region_maxima import FARTHEST, RegionMax, RegionMaxGradient, image_range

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
    """The run-time description of a launch, as `launch_over_regions` passes it."""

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
            clamped(k.broadcast(roi + field) * self._scale, -FARTHEST, FARTHEST) for field in range(1, 5)
        )
        extents = [(top, bottom), (left, right)]
        for row in k.range(0, rows):
            for column in k.range(0, columns):
                start = ((region * rows + row) * columns + column) * self.channels
                yield Bin((row, column), extents, image, image.is_within(self._batch), start)

    def pixel(self, bin: Bin, y: Int, x: Int) -> Int:
        return ((bin.image * self.height + y) * self.width + x) * self.channels


def launch_over_regions(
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


def clamped(x: Vector, low: Vector | float, high: Vector | float) -> Vector:
    """NaN becomes `low`."""
    x = (x > low).select(x, low)
    return (x < high).select(x, high)


def ceiling(x: Vector) -> Int:
    whole = x.to_int()
    return (whole.to_vector(x.lanes) < x).any().select(whole + 1, whole)


def fill(k: Builder, start: Pointer, count: Int, value: Vector) -> None:
    for element, mask in k.spans(0, count):
        k.store(start + element, value, mask)


def greater(value: Vector, best: Vector) -> Vector:
    """`best` if `value` is NaN."""
    return (value > best).select(value, best)
