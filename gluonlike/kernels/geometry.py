"""Sliding-window geometry on channels-last images. Kernels see every image with three spatial axes."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gluonlike.core.types import Shape
from gluonlike.kernels.view import View


class Axis(NamedTuple):
    """Along one axis, window j covers the pixels `j * stride + start + tap * step`."""

    windows: int
    stride: int
    start: int
    step: int
    taps: range
    """The entries of the weights that the window's pixels meet, in order."""

    @property
    def reach(self) -> tuple[int, int]:
        """The lowest and the highest pixel that any window covers."""
        ends = self.start, self.start + max(len(self.taps) - 1, 0) * self.step
        return min(ends), max(ends) + (self.windows - 1) * self.stride


class Phase(NamedTuple):
    """A sub-pixel phase of a transposed convolution: every `stride`th pixel, all with the same taps."""

    first: Shape
    axes: Sequence[Axis]
    """Where they gather from, in the operation's result."""


class Geometry(NamedTuple):
    kernel: Shape
    stride: Shape
    dilate: Shape
    pad: Shape

    @classmethod
    def of(cls, kernel: Shape, stride: Shape, pad: Shape, dilate: Shape = ()) -> "Geometry":
        return cls(_as_3d(kernel), _as_3d(stride), _as_3d(dilate), _as_3d(pad, 0))

    def windows(self, result: View) -> list[Axis]:
        axes = zip(result.shape[1:4], *self, strict=True)
        return [Axis(count, stride, -pad, dilate, range(size)) for count, size, stride, dilate, pad in axes]

    def phases(self, image: View) -> Iterator[Phase]:
        """The transpose as several gathers of stride 1, which multiply by no inserted zeros."""
        per_axis = [list(_axis_phases(*axis)) for axis in zip(image.shape[1:4], *self, strict=True)]
        for choice in itertools.product(*per_axis):
            yield Phase(tuple(first for first, _ in choice), [axis for _, axis in choice])

    def pixels_of(self, phase: Phase, image: View) -> View:
        for axis, (first, step) in enumerate(zip(phase.first, self.stride, strict=True), 1):
            image = image.narrow(axis, first, phase.axes[axis - 1].windows, step)
        return image


def _axis_phases(length: int, size: int, stride: int, dilate: int, pad: int) -> Iterator[tuple[int, Axis]]:
    common = math.gcd(stride, dilate)
    for first in range(min(stride, length)):
        tap = next((tap for tap in range(size) if (first + pad - tap * dilate) % stride == 0), size)
        start = (first + pad - tap * dilate) // stride if tap < size else 0
        count = (length - first + stride - 1) // stride
        yield first, Axis(count, 1, start, -dilate // common, range(tap, size, stride // common))


def _as_3d(sizes: Shape, filler: int = 1) -> Shape:
    return (filler,) * (3 - len(sizes)) + sizes


def as_image(array: View, domain: Shape = ()) -> View:
    """With axes (batch, depth, height, width, channels), after broadcasting to `domain` if there is one."""
    shape = domain or array.shape
    strides = array.strides_in(shape) if domain else array.strides
    return View(
        array.address,
        (shape[0], *_as_3d(shape[1:-1]), shape[-1]),
        (strides[0], *_as_3d(strides[1:-1], 0), strides[-1]),
    )
