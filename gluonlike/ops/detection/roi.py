"""`ROIPooling` and `ROIAlign`, with their gradients. The primitives take channels-last images.

A region is a row of `rois`: the number of its image, then its corners, which `spatial_scale` turns into
pixels of `data`. A negative number marks padding, which gives zeros. Regions have a gradient of zero.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.ranges import DeferredCheck, Range
from gluonlike.core.types import INT32, INT64, Array, ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.detection.geometry import require_axes, require_floats, widened
from gluonlike.ops.nn import layouts
from gluonlike.ops.primitives import Permute, view
from gluonlike.ops.tensor.gather import summed_at

FARTHEST = float(1 << 22)
"""Corners are held within this many pixels of the origin, where float32 still counts in halves."""


def image_range(batch: int) -> Range:
    """The numbers of the images, and the negative ones, which pad."""
    text = "A region names an image beyond the batch of {}. Its image's number comes before its corners."
    return Range(-math.inf, batch - 1, DeferredCheck(ArgumentError, text, sizes=(batch,)))


def image_numbers(xp: Any, rois: Array, batch: int) -> tuple[Array, Array]:
    """Each region's image, which is 0 where there is none, and whether there is one."""
    image_range(batch).check(rois[:, 0])
    exists = (rois[:, 0] > -1) & (rois[:, 0] < batch)
    return xp.where(exists, rois[:, 0], 0).astype(INT64), exists


def scaled_corners(xp: Any, rois: Array, scale: float) -> Array:
    """Corners in pixels. NaN counts as the lowest."""
    return xp.fmin(xp.fmax(widened(rois[:, 1:]) * scale, -FARTHEST), FARTHEST)


def rounded_corners(xp: Any, rois: Array, scale: float) -> Array:
    """Corners in whole pixels. Halves round outward."""
    corners = scaled_corners(xp, rois, scale)
    return xp.trunc(corners) + xp.trunc(2 * (corners - xp.trunc(corners)))


def require_regions(data: ArrayType, rois: ArrayType, scale: float) -> None:
    require_floats(data, rois)
    layouts.require_image(data, 2)
    if not data.size:
        raise ShapeError(f"expects images of at least one pixel, but got shape {data.shape}.")
    require_axes("rois", rois, "regions", 5)
    if not scale >= 0:
        raise ArgumentError(f"expects a spatial_scale of 0 or more, but got {scale}.")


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
        corners = rounded_corners(xp, rois, self.scale)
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


_ELEMENTS_AT_ONCE = 1 << 24


def skipping_zero_weights(xp: Any, product: Callable[[Array], Array], values: Array) -> Array:
    """`product(values)` for weights of 0 or more, where NaN and infinity pass only through positive ones."""
    is_finite = xp.isfinite(values)
    if xp is np and is_finite.all():  # Checking on a GPU would force a synchronization.
        return product(values)
    result = product(xp.where(is_finite, values, 0))
    for infinity in np.inf, -np.inf:  # NaN counts as both.
        is_reached = product((~is_finite & (values != -infinity)).astype(values.dtype)) > 0
        result = xp.where(is_reached, result + infinity, result)
    return result


class SampledBins(Op):
    """Bins of `samples` points each way, or if that is not positive, of their size rounded up.

    If `tiled`, an image is a grid of tiles, and each bin samples the tile in its own position.
    The samples form a grid, so a pixel's weight in a bin is the product of its row's and its column's.
    """

    saves = ("rois",)
    bins: Shape
    scale: float
    samples: int
    aligned: bool
    tiled: bool

    @property
    def settings(self) -> tuple[Shape, float, int, bool, bool]:
        return self.bins, self.scale, self.samples, self.aligned, self.tiled

    def tile_size(self, images: Shape) -> Shape:
        """The height and width of what a bin samples."""
        return tuple(
            size // (bins if self.tiled else 1) for size, bins in zip(images[1:3], self.bins, strict=True)
        )

    def _weights(self, xp: Any, rois: Array, images: Shape) -> Iterator[tuple[slice, Array, Array]]:
        """Some regions at a time, with their bins' weights for all images' rows, and for the columns."""
        batch, height, width, channels = images
        corners = scaled_corners(xp, rois, self.scale) - (0.5 if self.aligned else 0)
        numbers, exists = image_numbers(xp, rois, batch)
        is_own = ((numbers[:, None] == xp.arange(batch)) & exists[:, None])[:, None, :, None]
        rows, columns = (
            self._along_axis(xp, corners[:, 1 - axis :: 2], self.bins[axis], size)
            for axis, size in enumerate(self.tile_size(images))
        )
        step = max(1, _ELEMENTS_AT_ONCE // (self.bins[0] * width * channels))
        for start in range(0, len(rois), step):
            some = slice(start, start + step)
            in_batch = xp.where(is_own[some], rows[some, :, None], 0)
            yield some, in_batch.reshape(-1, batch * height), columns[some, None]

    def _along_axis(self, xp: Any, ends: Array, bins: int, size: int) -> Array:
        """From each region's two ends along an axis, the weights (regions, bins, pixels)."""
        low, high = ends[:, :1, None], ends[:, 1:, None]
        length = (high - low if self.aligned else xp.maximum(high - low, 1)) / bins
        number = xp.arange(bins)[:, None]
        start = low + number.astype(ends.dtype) * length
        if self.samples > 0:
            count, sample = self.samples, xp.arange(self.samples, dtype=ends.dtype)
        else:
            # These are over half a pixel apart, which limits how many can meet the image.
            count = xp.ceil(length)
            skipped = xp.fmax(xp.floor((-2 - start) * count / length), 0)
            sample = skipped + xp.arange(2 * size + 8, dtype=ends.dtype)
        position = start + (sample + 0.5) * length / count
        is_inside = (sample < count) & (position >= -1) & (position <= size)
        position = xp.where(is_inside, xp.minimum(xp.maximum(position, 0), size - 1), 0)
        before, fraction = position.astype(INT64), position - xp.floor(position)
        pixels = xp.stack([before, xp.minimum(before + 1, size - 1)]) + (number * size if self.tiled else 0)
        weights = xp.where(is_inside, xp.stack([1 - fraction, fraction]) / count, 0)
        shape = len(ends), bins, size * bins if self.tiled else size
        return summed_at(xp, shape, (xp.arange(len(ends))[:, None, None], number, pixels), weights)


class RegionAverage(SampledBins, name="_region_average", in_mxnet=False):
    """The average of each bin's samples. Those over a pixel outside the image count as 0."""

    inputs = ("data", "rois")

    def infer(self, data: ArrayType, rois: ArrayType) -> ArrayType:
        return data.with_shape(rois.shape[0], *self.bins, data.shape[3])

    def forward(self, xp: Any, data: Array, rois: Array) -> Array:
        batch, height, width, channels = data.shape

        def average(lines: Array) -> Array:
            pooled = xp.zeros((len(rois), *self.bins, channels), lines.dtype)
            for some, rows, columns in self._weights(xp, rois, data.shape):
                pooled[some] = columns @ (rows @ lines).reshape(-1, self.bins[0], width, channels)
            return pooled

        return skipping_zero_weights(xp, average, widened(data).reshape(batch * height, width * channels))

    def backward(self, grad: Operand, out: Operand, data: Operand, rois: Operand) -> Gradients:
        return lambda: RegionAverageGradient(*self.settings, data.shape)(grad, rois), None


class RegionAverageGradient(SampledBins, name="_region_average_gradient", in_mxnet=False):
    """Images of `shape`, over which each bin's entry of `grad` is spread by that bin's weights."""

    inputs = ("grad", "rois")
    shape: Shape

    def infer(self, grad: ArrayType, rois: ArrayType) -> ArrayType:
        return grad.with_shape(*self.shape)

    def forward(self, xp: Any, grad: Array, rois: Array) -> Array:
        batch, height, width, channels = self.shape

        def spread(pooled: Array) -> Array:
            lines = xp.zeros((batch * height, width * channels), pooled.dtype)
            for some, rows, columns in self._weights(xp, rois, self.shape):
                lines += rows.T @ (columns.swapaxes(2, 3) @ pooled[some]).reshape(-1, width * channels)
            return lines

        return skipping_zero_weights(xp, spread, widened(grad))

    def backward(self, grad: Operand, out: Operand, pooled: Operand, rois: Operand) -> Gradients:
        return lambda: RegionAverage(*self.settings)(grad, rois), None


class RegionPooling(Op):
    inputs = ("data", "rois")
    pooled_size: Shape
    spatial_scale: float

    def infer(self, data: ArrayType, rois: ArrayType) -> ArrayType:
        require_regions(data, rois, self.spatial_scale)
        if len(self.pooled_size) != 2 or min(self.pooled_size) < 1:
            raise ArgumentError(
                f"expects pooled_size to be 2 sizes of 1 or more, but got {self.pooled_size}."
            )
        return data.with_shape(rois.shape[0], data.shape[1], *self.pooled_size)


class RoiPooling(RegionPooling, name="ROIPooling"):
    """ROI pooling: the maximum in each bin of each region: (regions, channels, *pooled_size).

    Corners are rounded to pixels, which both belong to the region. A bin takes every pixel that it touches,
    and is 0 if it lies outside the image.
    """

    def expand(self, data: Operand, rois: Operand) -> Any:
        pooled = RegionMax(self.pooled_size, self.spatial_scale)(layouts.to_channels_last(data), rois)
        return layouts.from_channels_last(pooled)


class RoiAlign(RegionPooling, name="_contrib_ROIAlign"):
    """ROI align: the mean of bilinear samples in each region's bins, as (regions, channels, *pooled_size).

    A bin has `sample_ratio` samples each way, or by default its size rounded up. With `aligned`, corners
    move back by half a pixel, and otherwise a region is at least one pixel each way.
    With `position_sensitive`, bin b of the result's channel c reads channel `c * bins + b`.
    """

    sample_ratio: int = -1
    position_sensitive: bool = False
    aligned: bool = False

    def infer(self, data: ArrayType, rois: ArrayType) -> ArrayType:
        count, channels, rows, columns = super().infer(data, rois).shape
        bins = rows * columns if self.position_sensitive else 1
        if channels % bins:
            raise ShapeError(f"expects channels in multiples of its {bins} bins, but got shape {data.shape}.")
        return data.with_shape(count, channels // bins, rows, columns)

    def expand(self, data: Operand, rois: Operand) -> Any:
        image = self._tiled(data) if self.position_sensitive else layouts.to_channels_last(data)
        settings = (
            self.pooled_size,
            self.spatial_scale,
            self.sample_ratio,
            self.aligned,
            self.position_sensitive,
        )
        return layouts.from_channels_last(RegionAverage(*settings)(image, rois))

    def _tiled(self, data: Operand) -> Any:
        """Channels-last images, in which the bins' channels lie side by side as the bins do."""
        (batch, channels, height, width), (rows, columns) = data.shape, self.pooled_size
        channels //= rows * columns
        tiles = Permute((0, 2, 4, 3, 5, 1))(view(data, (batch, channels, rows, columns, height, width)))
        return view(tiles, (batch, rows * height, columns * width, channels))
