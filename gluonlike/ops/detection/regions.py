"""Pooling regions of images to one size.

A region is a row of `rois`: the number of its image, then its corners, which `spatial_scale` turns into
pixels of `data`. A negative number marks padding, which gives zeros. Regions have a gradient of zero.
"""

from typing import Any

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops import images
from gluonlike.ops.detection.geometry import require_axes, require_floats
from gluonlike.ops.detection.region_averages import RegionAverage
from gluonlike.ops.detection.region_maxima import RegionMax
from gluonlike.ops.primitives import Permute, view


class RegionPooling(Op):
    inputs = ("data", "rois")
    pooled_size: Shape
    spatial_scale: float

    def infer(self, data: ArrayType, rois: ArrayType) -> ArrayType:
        require_floats(data, rois)
        images.require_image(data, 2)
        if not data.size:
            raise ShapeError(f"expects images of at least one pixel, but got shape {data.shape}.")
        require_axes("rois", rois, "regions", 5)
        if len(self.pooled_size) != 2 or min(self.pooled_size) < 1:
            raise ArgumentError(
                f"expects pooled_size to be 2 sizes of 1 or more, but got {self.pooled_size}."
            )
        if not self.spatial_scale >= 0:
            raise ArgumentError(f"expects a spatial_scale of 0 or more, but got {self.spatial_scale}.")
        return data.with_shape(rois.shape[0], data.shape[1], *self.pooled_size)


class RoiPooling(RegionPooling, name="ROIPooling"):
    """The maximum in each bin of each region: (regions, channels, *pooled_size).

    Corners are rounded to pixels, which both belong to the region. A bin takes every pixel that it touches,
    and is 0 if it lies outside the image.
    """

    def expand(self, data: Operand, rois: Operand) -> Any:
        pooled = RegionMax(self.pooled_size, self.spatial_scale)(images.to_channels_last(data), rois)
        return images.from_channels_last(pooled)


class RoiAlign(RegionPooling, name="_contrib_ROIAlign"):
    """The average of bilinear samples in each bin of each region: (regions, channels, *pooled_size).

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
        image = self._tiled(data) if self.position_sensitive else images.to_channels_last(data)
        settings = (
            self.pooled_size,
            self.spatial_scale,
            self.sample_ratio,
            self.aligned,
            self.position_sensitive,
        )
        return images.from_channels_last(RegionAverage(*settings)(image, rois))

    def _tiled(self, data: Operand) -> Any:
        """Channels-last images, in which the bins' channels lie side by side as the bins do."""
        (batch, channels, height, width), (rows, columns) = data.shape, self.pooled_size
        channels //= rows * columns
        tiles = Permute((0, 2, 4, 3, 5, 1))(view(data, (batch, channels, rows, columns, height, width)))
        return view(tiles, (batch, rows * height, columns * width, channels))
