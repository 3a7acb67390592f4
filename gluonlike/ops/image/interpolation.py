"""Resampling by OpenCV's conventions, which MXNet's pretrained models were evaluated with.

Pixels are sampled at their centres, edges are repeated, and only `AREA` filters before it shrinks.
"""

import enum
import functools
from typing import Any, NamedTuple

import numpy as np

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import FLOAT32, UINT8, Array, ArrayType, DType

WEIGHT_BITS = 11
"""For uint8 images, weights are rounded to this many binary places."""


class Method(enum.IntEnum):
    NEAREST = 0
    LINEAR = 1
    CUBIC = 2
    AREA = 3
    LANCZOS = 4


class Taps(NamedTuple):
    """Along one axis, result `i` is the sum over `t` of `weights[t, i] * pixels[sources[t, i]]`."""

    sources: Array
    weights: Array

    def apply(self, xp: Any, image: Array, axis: int) -> Array:
        """Resample axis -3 or -2. The result has the type of the weights."""
        sources, weights = self.sources, self.weights[:, :, None, None]
        *outer, height, width, channels = image.shape
        if axis == -2:  # As whole rows: NumPy is slow along an axis as short as the channels.
            sources = (sources[:, :, None] * channels + np.arange(channels)).reshape(len(sources), -1)
            weights = self.weights.repeat(channels, 1)
            image, axis = image.reshape(*outer, height, width * channels), -1
            width = self.sources.shape[1]
        else:
            height = self.sources.shape[1]

        def term(source: Array, weight: Array, on_host: Array) -> Array:
            pixels = xp.take(image, source, axis)
            if image.dtype.kind == "f" and not on_host.all():  # Zero times infinity would be NaN.
                pixels = xp.where(weight == 0, 0, pixels)
            return pixels * weight

        terms = map(term, xp.asarray(sources), xp.asarray(weights), weights)
        total = next(terms)
        for each in terms:
            total += each
        return total.reshape(*outer, height, width, channels)

    def in_type(self, dtype: Any) -> "Taps":
        """With weights of `dtype`. Integers hold them in fixed point."""
        is_fixed = np.dtype(dtype).kind == "i"
        weights = np.rint(self.weights * 2**WEIGHT_BITS) if is_fixed else self.weights
        return Taps(self.sources, weights.astype(dtype))

    def transposed(self, given: int) -> "Taps":
        """The taps that send each result back to the `given` pixels, by the same weights."""
        matrix = np.zeros((self.sources.shape[1], given))
        np.add.at(matrix, (np.arange(len(matrix)), self.sources), self.weights)
        sources = np.argsort(matrix == 0, 0, kind="stable")[: np.count_nonzero(matrix, 0).max()]
        return Taps(sources, np.take_along_axis(matrix, sources, 0))


class Resample(Op, name="_resample_image", in_mxnet=False):
    """Images of shape (..., height, width, channels) at another size. Integers are rounded and clipped."""

    height: int
    width: int
    method: int

    def infer(self, data: ArrayType) -> ArrayType:
        return data.with_shape(*data.shape[:-3], self.height, self.width, data.shape[-1])

    def view_offset(self, data: ArrayType) -> int | None:
        return 0 if self.infer(data) == data else None

    def is_fixed_point(self, dtype: DType, height: int, width: int) -> bool:
        """Whether OpenCV computes in integers for images of this type and size."""
        if dtype != UINT8 or self.method == Method.NEAREST:
            return False
        given = height, width
        averages = is_average(self.method, given, (self.height, self.width))
        return not averages or given == (2 * self.height, 2 * self.width)

    def forward(self, xp: Any, data: Array) -> Array:
        height, width = data.shape[-3:-1]
        rows, columns = taps_for(self.method, (height, width), (self.height, self.width))
        if self.method == Method.NEAREST:
            return xp.take(xp.take(data, xp.asarray(rows.sources[0]), -3), xp.asarray(columns.sources[0]), -2)
        if self.is_fixed_point(data.dtype, height, width):
            return _in_fixed_point(xp, data, rows.in_type(np.int32), columns.in_type(np.int32))
        dtype = np.promote_types(data.dtype, FLOAT32)
        result = columns.in_type(dtype).apply(xp, rows.in_type(dtype).apply(xp, data, -3), -2)
        return result if data.dtype.kind == "f" else saturated(xp, xp.rint(result), data.dtype)

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return ResampleTransposed(data.shape[-3], data.shape[-2], self.method)(grad)


class ResampleTransposed(Resample, name="_resample_image_transposed", in_mxnet=False):
    """The gradient of `Resample` for images of size `height` by `width`."""

    def forward(self, xp: Any, data: Array) -> Array:
        rows, columns = taps_for(self.method, (self.height, self.width), data.shape[-3:-1])
        return rows.transposed(self.height).apply(xp, columns.transposed(self.width).apply(xp, data, -2), -3)

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return Resample(data.shape[-3], data.shape[-2], self.method)(grad)


def saturated(xp: Any, values: Array, dtype: Any) -> Array:
    """`values`, clipped to the range of an integer or Boolean type."""
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return xp.minimum(xp.maximum(values, low), high)


def taps_for(method: int, given: tuple[int, int], wanted: tuple[int, int]) -> tuple[Taps, Taps]:
    """The taps of the rows and of the columns, between two sizes (height, width)."""
    averages = is_average(method, given, wanted)
    return axis_taps(method, averages, 0, given[0], wanted[0]), axis_taps(
        method, averages, 1, given[1], wanted[1]
    )


def axis_taps(method: int, averages: bool, axis: int, given: int, wanted: int) -> Taps:
    """Those of the rows (axis 0) or of the columns (axis 1)."""
    return (
        _averaging(given, wanted)
        if averages
        else _interpolating(method, given, wanted, merge_edges=axis == 1)
    )


def radius_of(method: int) -> int:
    """How many pixels on each side an interpolation reads."""
    return {Method.CUBIC.value: 2, Method.LANCZOS.value: 4}.get(method, 1)


def is_average(method: int, given: tuple[int, int], wanted: tuple[int, int]) -> bool:
    return method == Method.AREA and given[0] >= wanted[0] and given[1] >= wanted[1]


def _in_fixed_point(xp: Any, data: Array, rows: Taps, columns: Taps) -> Array:
    if len(rows.sources) > 2:
        total = columns.apply(xp, rows.apply(xp, data, -3), -2)
        return saturated(xp, (total + (1 << 2 * WEIGHT_BITS - 1)) >> 2 * WEIGHT_BITS, data.dtype)
    # With two taps, OpenCV drops low bits at these very steps. Doing the same gives its exact pixels.
    wide = columns.apply(xp, data, -2) >> 4
    upper, lower = (Taps(rows.sources[[t]], rows.weights[[t]]).apply(xp, wide, -3) >> 16 for t in (0, 1))
    return (upper + lower + 2) >> 2


@functools.lru_cache(maxsize=256)
def _averaging(given: int, wanted: int) -> Taps:
    """Each pixel counts by how much of it the new one covers."""
    edges = np.arange(wanted + 1) * given / wanted
    first = np.floor(edges[:-1]).astype(np.int64)
    sources = first + np.arange(max(2, int((np.ceil(edges[1:]) - first).max())))[:, None]
    covered = np.minimum(sources + 1, edges[1:]) - np.maximum(sources, edges[:-1])
    return Taps(sources.clip(max=given - 1), covered.clip(min=0) * wanted / given)


@functools.lru_cache(maxsize=256)
def _interpolating(method: int, given: int, wanted: int, merge_edges: bool) -> Taps:
    """With `merge_edges`, two taps on the same edge pixel become one, which matters once they are rounded."""
    steps, zoom = np.arange(wanted), wanted / given
    starts = np.floor(steps * (1 / zoom))
    if method == Method.NEAREST:
        return Taps(starts.astype(np.int64).clip(max=given - 1)[None], np.ones((1, wanted)))
    if method == Method.AREA:
        overhang = (steps + 1 - (starts + 1) * zoom).astype(FLOAT32)
        below, share = starts, np.where(overhang > 0, overhang % 1, 0)
    else:
        below, share = np.divmod(((steps + 0.5) * (1 / zoom) - 0.5).astype(FLOAT32), 1)
    radius = radius_of(method)
    if radius == 1 and merge_edges:
        share = np.where((below < 0) | (below >= given - 1), np.round(share), share)
    offsets = np.arange(1 - radius, radius + 1)[:, None]
    weights = _filter(radius, np.abs(offsets - share))
    return Taps((below.astype(np.int64) + offsets).clip(0, given - 1), weights / weights.sum(0))


def _filter(radius: int, distance: Array) -> Array:
    if radius == 1:
        return 1 - distance
    if radius == 2:  # Keys' cubic, with a = -0.75.
        near = (1.25 * distance - 2.25) * distance**2 + 1
        return np.where(distance <= 1, near, -0.75 * (distance - 1) * (distance - 2) ** 2)
    return np.where(distance % 1 == 0, distance == 0, np.sinc(distance) * np.sinc(distance / radius))
