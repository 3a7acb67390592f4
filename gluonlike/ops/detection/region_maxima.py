"""Maxima over the bins of regions, and their gradients. Images are (batch, height, width, channels)."""

import math
from collections.abc import Iterator
from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.ranges import DeferredCheck, Range
from gluonlike.core.types import INT32, INT64, Array, ArrayType, Shape
from gluonlike.errors import ArgumentError
from gluonlike.ops.detection.geometry import widened
from gluonlike.ops.scattering import summed_at

FARTHEST = float(1 << 22)
"""Corners are held within this many pixels of the origin, where float32 still counts in halves."""


def image_range(batch: int) -> Range:
    """The numbers of the images, and the negative ones, which pad."""
    text = (
        f"A region names an image beyond the batch of {batch}. Its image's number comes before its corners."
    )
    return Range(-math.inf, batch - 1, DeferredCheck(ArgumentError, text))


def image_numbers(xp: Any, rois: Array, batch: int) -> tuple[Array, Array]:
    """Each region's image, which is 0 where there is none, and whether there is one."""
    image_range(batch).check(rois[:, 0])
    exists = (rois[:, 0] > -1) & (rois[:, 0] < batch)
    return xp.where(exists, rois[:, 0], 0).astype(INT64), exists


def scaled_corners(xp: Any, rois: Array, scale: float) -> Array:
    """Corners in pixels. NaN counts as the lowest."""
    return xp.fmin(xp.fmax(widened(rois[:, 1:]) * scale, -FARTHEST), FARTHEST)


class AtRegionMaxima(Op):
    """Acts on the first maximum of each bin of `data`. NaN counts as minus infinity."""

    saves = ("data", "rois")
    bins: Shape
    scale: float

    def infer(self, data: ArrayType, rois: ArrayType, *others: ArrayType) -> ArrayType:
        return data.with_shape(rois.shape[0], *self.bins, data.shape[3])

    def _winners(self, xp: Any, data: Array, rois: Array) -> tuple[Array, Array]:
        """For each result, where in the flattened `data` it lies, and whether its bin has any pixels.

        Bins differ in size, which the host must not read. So for every power of two each way, this finds
        the best rank in all windows of that size, four of which cover any bin that is below twice as large.
        """
        batch, height, width, channels = data.shape
        best_first = xp.argsort(-xp.fmax(data, -xp.inf).reshape(batch, -1, channels), 1, kind="stable")
        ranks = xp.argsort(best_first, 1).astype(INT32).reshape(data.shape)
        images, exists = (column[:, None, None] for column in image_numbers(xp, rois, batch))
        corners = scaled_corners(xp, rois, self.scale)
        corners = xp.trunc(corners) + xp.trunc(2 * (corners - xp.trunc(corners)))  # Halves round outward.
        top, bottom = (edge[:, :, None] for edge in _bin_edges(xp, corners[:, 1::2], self.bins[0], height))
        left, right = (edge[:, None] for edge in _bin_edges(xp, corners[:, 0::2], self.bins[1], width))
        best = xp.zeros((len(rois), *self.bins, channels), INT32)
        for tall, strips in _window_minima(xp, ranks, 1):
            for wide, windows in _window_minima(xp, strips, 2):
                fits = (bottom - top >= tall) & (right - left >= wide)
                rows, columns = (
                    [xp.where(fits, start, 0) for start in starts]
                    for starts in ((top, bottom - tall), (left, right - wide))
                )
                upper, lower = (xp.minimum(*(windows[images, y, x] for x in columns)) for y in rows)
                best = xp.where(fits[..., None], xp.minimum(upper, lower), best)
        images, channel = images[..., None], xp.arange(channels)
        places = (images * height * width + best_first[images, best, channel]) * channels + channel
        return places, (exists & (bottom > top) & (right > left))[..., None]

    def _gather(self, xp: Any, data: Array, rois: Array, values: Array) -> Array:
        places, has_pixels = self._winners(xp, data, rois)
        return xp.where(has_pixels, values.reshape(-1)[places], 0)


def _bin_edges(xp: Any, ends: Array, bins: int, size: int) -> list[Array]:
    """From each region's first and last pixel along an axis, where each of its bins starts and stops."""
    first, last = ends[:, :1], ends[:, 1:]
    edges = xp.arange(bins + 1, dtype=ends.dtype) * (xp.maximum(last - first + 1, 1) / bins)
    rounded = xp.floor(edges[:, :-1]), xp.ceil(edges[:, 1:])
    return [xp.minimum(xp.maximum(first + edge, 0), size).astype(INT64) for edge in rounded]


def _window_minima(xp: Any, values: Array, axis: int) -> Iterator[tuple[int, Array]]:
    """Each power of two, with the minimum of every window of that length along `axis`."""
    length, size, before = 1, values.shape[axis], (slice(None),) * axis
    while length <= size:
        yield length, values
        values = xp.minimum(values[*before, :-length], values[*before, length:])
        length *= 2


class RegionMax(AtRegionMaxima, name="_region_max", in_mxnet=False):
    """The maximum of each bin, or 0 if it has no pixels."""

    inputs = ("data", "rois")

    def forward(self, xp: Any, data: Array, rois: Array) -> Array:
        return self._gather(xp, data, rois, xp.fmax(data, -xp.inf))

    def backward(self, grad: Operand, out: Operand, data: Operand, rois: Operand) -> Gradients:
        return lambda: RegionMaxGradient(self.bins, self.scale)(data, rois, grad), None


class RegionMaxGradient(AtRegionMaxima, name="_region_max_gradient", in_mxnet=False):
    """An image like `data`, in which each bin's entry of `grad` is added at that bin's maximum."""

    inputs = ("data", "rois", "grad")

    def infer(self, data: ArrayType, rois: ArrayType, *others: ArrayType) -> ArrayType:
        return data

    def forward(self, xp: Any, data: Array, rois: Array, grad: Array) -> Array:
        places, has_pixels = self._winners(xp, data, rois)
        return summed_at(xp, (data.size,), places, xp.where(has_pixels, widened(grad), 0))

    def backward(self, grad: Operand, out: Operand, data: Operand, rois: Operand, _: Operand) -> Gradients:
        return None, None, lambda: RegionMaxGather(self.bins, self.scale)(data, rois, grad)


class RegionMaxGather(AtRegionMaxima, name="_region_max_gather", in_mxnet=False):
    """For each bin, the entry of the image `values` at the place where `data` has its maximum."""

    inputs = ("data", "rois", "values")

    def forward(self, xp: Any, data: Array, rois: Array, values: Array) -> Array:
        return self._gather(xp, data, rois, values)

    def backward(self, grad: Operand, out: Operand, data: Operand, rois: Operand, _: Operand) -> Gradients:
        return None, None, lambda: RegionMaxGradient(self.bins, self.scale)(data, rois, grad)
