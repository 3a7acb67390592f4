"""Averages of bilinear samples over the bins of regions. Images are (batch, height, width, channels).

The samples form a grid, so a pixel's weight in a bin is the product of its row's and its column's.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import INT64, Array, ArrayType, Shape
from gluonlike.ops.detection.geometry import widened
from gluonlike.ops.detection.region_maxima import image_numbers, scaled_corners
from gluonlike.ops.scattering import summed_at

_ELEMENTS_AT_ONCE = 1 << 24


def _skipping_zero_weights(xp: Any, product: Callable[[Array], Array], values: Array) -> Array:
    """`product(values)` for weights of 0 or more, where NaN and infinity pass only through positive ones."""
    is_finite = xp.isfinite(values)
    if xp is np and is_finite.all():  # A GPU would have to be waited for.
        return product(values)
    result = product(xp.where(is_finite, values, 0))
    for infinity in np.inf, -np.inf:  # NaN counts as both.
        is_reached = product((~is_finite & (values != -infinity)).astype(values.dtype)) > 0
        result = xp.where(is_reached, result + infinity, result)
    return result


class SampledBins(Op):
    """Bins of `samples` points each way, or if that is not positive, of their size rounded up.

    If `tiled`, an image is a grid of tiles, and each bin samples the tile in its own position.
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

        return _skipping_zero_weights(xp, average, widened(data).reshape(batch * height, width * channels))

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

        return _skipping_zero_weights(xp, spread, widened(grad))

    def backward(self, grad: Operand, out: Operand, pooled: Operand, rois: Operand) -> Gradients:
        return lambda: RegionAverage(*self.settings)(grad, rois), None
