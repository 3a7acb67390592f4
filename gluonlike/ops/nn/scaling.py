"""Repeating, interpolating and averaging pixels: fused composites whose kernels take either layout."""

from typing import Any

from gluonlike.core import dispatch
from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.sizes import as_float
from gluonlike.core.types import FLOAT64, INT64, ArrayType, Shape
from gluonlike.ops.math import unary
from gluonlike.ops.math.casting import cast
from gluonlike.ops.math.selection import Clip
from gluonlike.ops.math.weighting import weigh
from gluonlike.ops.nn import layouts
from gluonlike.ops.primitives import Broadcast, SumOver, view
from gluonlike.ops.tensor.creation import Arange
from gluonlike.ops.tensor.gather import ResolveIndices, take_entries


class Scaling(Op):
    """A batch of images at the size `space`: (height, width)."""

    space: Shape
    channels_last: bool

    @property
    def axis(self) -> int:
        """That of the height."""
        return 1 if self.channels_last else 2

    def space_of(self, data: ArrayType) -> Shape:
        return data.shape[self.axis : self.axis + 2]

    def infer(self, data: ArrayType) -> ArrayType:
        return data.with_shape(*data.shape[: self.axis], *self.space, *data.shape[self.axis + 2 :])

    def before_permuting(self, axes: Shape) -> Op | None:
        if self.channels_last or axes != (0, 3, 1, 2):
            return None
        kind, (space, _, *options) = self.deconstruct()
        return kind(space, True, *options)


class RepeatPixels(Scaling, name="_repeat_pixels", in_mxnet=False):
    """Enlarging by whole factors."""

    def expand(self, data: Operand) -> Any:
        image = data if self.channels_last else layouts.to_channels_last(data)
        (batch, height, width, channels), (rows, columns) = image.shape, self.space
        pixels = view(image, (batch, height, 1, width, 1, channels))
        copies = Broadcast((batch, height, rows // height, width, columns // width, channels))(pixels)
        image = view(copies, (batch, rows, columns, channels))
        return image if self.channels_last else layouts.from_channels_last(image)

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return SumBlocks(self.space_of(data.type), self.channels_last)(grad)


class SumBlocks(Scaling, name="_sum_blocks", in_mxnet=False):
    """Shrinking by whole factors: each new pixel is the sum of a block."""

    def expand(self, data: Operand) -> Any:
        axis, (height, width), (rows, columns) = self.axis, self.space_of(data.type), self.space
        blocks = *data.shape[:axis], rows, height // rows, columns, width // columns, *data.shape[axis + 2 :]
        return view(SumOver((axis + 1, axis + 3))(view(data, blocks)), self.infer(data.type).shape)

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return RepeatPixels(self.space_of(data.type), self.channels_last)(grad)


class Interpolate(Scaling, name="_interpolate", in_mxnet=False):
    """Bilinear interpolation. With `align_corners`, the corner pixels stay as they are."""

    align_corners: bool

    def expand(self, data: Operand) -> Any:
        for axis, size in enumerate(self.space, start=self.axis):
            if size != data.shape[axis]:
                data = self._along(data, axis, size)
        return data

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return InterpolateGradient(self.space_of(data.type), self.channels_last, self.align_corners)(grad)

    def _along(self, image: Operand, axis: int, size: int) -> Any:
        given, steps = image.shape[axis], count_up(size, image)
        if self.align_corners:
            positions = steps * (given - 1) / max(size - 1, 1)
        else:
            positions = Clip(0.0, given - 1.0)((steps + 0.5) * given / size - 0.5)
        below, above = unary.floor(positions), unary.ceil(positions)
        share = view(cast(positions - below, image.type.dtype), (size,) + (1,) * (image.ndim - 1 - axis))
        lower, upper = (take_entries(image, axis, cast(indices, INT64)) for indices in (below, above))
        return weigh(lower, 1 - share) + weigh(upper, share)


class InterpolateGradient(Scaling, name="_interpolate_gradient", in_mxnet=False):
    """The gradient of `Interpolate` for images of size `space`. It runs only as a kernel."""

    align_corners: bool


class AverageWindows(Scaling, name="_average_windows", in_mxnet=False):
    """Adaptive average pooling: each new pixel is the mean of all those that it overlaps."""

    def expand(self, data: Operand) -> Any:
        image = data if self.channels_last else layouts.to_channels_last(data)
        image = _averaged(_averaged(image, 1, self.space[0]), 2, self.space[1])
        return image if self.channels_last else layouts.from_channels_last(image)

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return AverageWindowsGradient(self.space_of(data.type), self.channels_last)(grad)


class AverageWindowsGradient(Scaling, name="_average_windows_gradient", in_mxnet=False):
    """The gradient of `AverageWindows` for images of size `space`. It runs only as a kernel."""


def _averaged(image: Operand, axis: int, size: int) -> Any:
    """The means of `size` windows along an axis. Shorter ones are filled up with pixels of weight zero."""
    given, after = image.shape[axis], image.shape[axis + 1 :]
    longest = max(-(-(i + 1) * given // size) - i * given // size for i in range(size))
    windows = view(count_up(size, image), (size, 1))
    start, stop = unary.floor(windows * given / size), unary.ceil((windows + 1) * given / size)
    places = start + count_up(longest, image)
    weights = view(cast((places < stop) / (stop - start), image.type.dtype), places.shape + (1,) * len(after))
    pixels = take_entries(image, axis, ResolveIndices(given, "clip")(places))
    return view(SumOver((axis + 1,))(weigh(pixels, weights)), (*image.shape[:axis], size, *after))


def count_up(count: int, beside: Operand) -> Any:
    return dispatch.create_like(Arange(0.0, as_float(count), dtype=FLOAT64), beside)
