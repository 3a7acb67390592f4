"""`PSROIPooling`, the position-sensitive pooling of R-FCN, and its gradient. `roi.py` describes regions."""

import itertools
from collections.abc import Iterator
from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.detection.geometry import widened
from gluonlike.ops.detection.roi import image_numbers, require_regions, rounded_corners, skipping_zero_weights

_LEAST_EXTENT = 0.1
"""In pixels, of a region whose corners are in the wrong order."""


class PositionSensitiveBins(Op):
    """A bin is a rectangle, so a pixel's weight in it is the product of its row's and its column's."""

    saves = ("rois",)
    spatial_scale: float
    output_dim: int
    pooled_size: int
    group_size: int = 0

    @property
    def settings(self) -> tuple[float, int, int, int]:
        return self.spatial_scale, self.output_dim, self.pooled_size, self.group_size

    @property
    def groups(self) -> int:
        return self.group_size or self.pooled_size

    def _bins(self, xp: Any, rois: Array, shape: Shape) -> Iterator[tuple[int, int, slice, Array, Array]]:
        """Each bin's row, column and channels, with its weights for all images' rows and for the columns."""
        batch, _, height, width = shape
        corners, (numbers, exists) = rounded_corners(xp, rois, 1), image_numbers(xp, rois, batch)
        is_own = (numbers[:, None] == xp.arange(batch)) & exists[:, None]
        rows = self._along_axis(xp, corners[:, 1::2], height)[:, :, None] * is_own[:, None, :, None]
        rows = rows.reshape(len(rois), self.pooled_size, batch * height)
        columns = self._along_axis(xp, corners[:, 0::2], width)
        count = self.groups**2
        for y, x in itertools.product(range(self.pooled_size), repeat=2):
            group = y * self.groups // self.pooled_size * self.groups + x * self.groups // self.pooled_size
            yield y, x, slice(group, self.output_dim * count, count), rows[:, y], columns[:, x, None]

    def _along_axis(self, xp: Any, ends: Array, size: int) -> Array:
        """From each region's first and last pixel along an axis, the weights (regions, bins, pixels)."""
        start, stop = ends[:, :1] * self.spatial_scale, (ends[:, 1:] + 1) * self.spatial_scale
        length = xp.maximum(stop - start, _LEAST_EXTENT) / self.pooled_size
        edges = (xp.arange(self.pooled_size + 1, dtype=ends.dtype) * length + start)[..., None]
        pixels = xp.arange(size)
        inside = ((pixels >= xp.floor(edges[:, :-1])) & (pixels < xp.ceil(edges[:, 1:]))).astype(ends.dtype)
        return inside / xp.maximum(inside.sum(axis=2, keepdims=True), 1)


class PositionSensitivePooling(PositionSensitiveBins, name="_contrib_PSROIPooling"):
    """The mean of each bin of each region: (regions, output_dim, pooled_size, pooled_size).

    A region is also cut into `group_size` groups each way, by default one per bin. In group g, the result's
    channel c reads channel `c * group_size ** 2 + g`. Corners are rounded before they are scaled.
    A bin takes every pixel that it touches, and is 0 if it lies outside the image.
    """

    inputs = ("data", "rois")

    def infer(self, data: ArrayType, rois: ArrayType) -> ArrayType:
        require_regions(data, rois, self.spatial_scale)
        if min(self.output_dim, self.pooled_size, self.groups) < 1:
            raise ArgumentError(
                "expects an output_dim, a pooled_size and a group_size of 1 or more, "
                f"but got {self.output_dim}, {self.pooled_size} and {self.groups}."
            )
        if data.shape[1] < (needed := self.output_dim * self.groups**2):
            raise ShapeError(
                f"expects output_dim * group_size ** 2 = {needed} channels, but got shape {data.shape}."
            )
        return data.with_shape(rois.shape[0], self.output_dim, self.pooled_size, self.pooled_size)

    def forward(self, xp: Any, data: Array, rois: Array) -> Array:
        batch, _, height, width = data.shape
        size = len(rois), self.output_dim

        def average(images: Array) -> Array:
            pooled = xp.zeros((*size, self.pooled_size, self.pooled_size), images.dtype)
            for y, x, channels, rows, columns in self._bins(xp, rois, data.shape):
                lines = images[:, channels].swapaxes(1, 2).reshape(batch * height, -1)
                pooled[:, :, y, x] = ((rows @ lines).reshape(*size, width) * columns).sum(axis=2)
            return pooled

        return skipping_zero_weights(xp, average, widened(data))

    def backward(self, grad: Operand, out: Operand, data: Operand, rois: Operand) -> Gradients:
        return lambda: PositionSensitiveGradient(*self.settings, data.shape)(grad, rois), None


class PositionSensitiveGradient(PositionSensitiveBins, name="_position_sensitive_gradient", in_mxnet=False):
    """Images of `shape`, in which each bin's entry of `grad` is shared among that bin's pixels."""

    inputs = ("grad", "rois")
    shape: Shape = ()

    def infer(self, grad: ArrayType, rois: ArrayType) -> ArrayType:
        return grad.with_shape(*self.shape)

    def forward(self, xp: Any, grad: Array, rois: Array) -> Array:
        batch, _, height, width = self.shape

        def spread(pooled: Array) -> Array:
            images = xp.zeros(self.shape, pooled.dtype)
            for y, x, channels, rows, columns in self._bins(xp, rois, self.shape):
                lines = (pooled[:, :, y, x, None] * columns).reshape(len(rois), self.output_dim * width)
                images[:, channels] += (rows.T @ lines).reshape(batch, height, -1, width).swapaxes(1, 2)
            return images

        return skipping_zero_weights(xp, spread, widened(grad))

    def backward(self, grad: Operand, out: Operand, pooled: Operand, rois: Operand) -> Gradients:
        return lambda: PositionSensitivePooling(*self.settings)(grad, rois), None
