"""Operators that move an image's pixels: resizing, cropping, flipping and borders."""

from typing import Any

import numpy as np

from gluonlike.core import dispatch, effects
from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import INT64, Array, ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.image.common import require_image
from gluonlike.ops.image.interpolation import Method, Resample, ResampleTransposed, saturated
from gluonlike.ops.math.casting import cast
from gluonlike.ops.math.selection import Select
from gluonlike.ops.primitives import Join, Narrow, Widen, filled
from gluonlike.ops.tensor.gather import take_entries
from gluonlike.ops.tensor.shape import Reverse

_BORDER_MODES = {1: "edge", 2: "symmetric", 3: "wrap", 4: "reflect"}
"""NumPy's names for OpenCV's border types. Type 0 is a constant."""


class Resize(Op, name="_image_resize"):
    """An image (height, width, channels), or a batch of them, at `size`: (width, height) or one number.

    With `keep_ratio`, one number is the new length of the shorter side. `interp` is 0 for nearest, 1 for
    bilinear, 2 for bicubic, 3 for the average over each pixel's area and 4 for Lanczos, as in OpenCV.
    """

    size: Shape = ()
    keep_ratio: bool = False
    interp: int = 1

    def expand(self, data: Operand) -> Any:
        require_image(data.type, or_batch=True)
        if len(self.size) not in (1, 2) or min(self.size) < 1:
            raise ArgumentError(f"expects a size of one or two positive numbers, but got {self.size}.")
        if self.interp not in list(Method):
            choices = ", ".join(f"{method.value} ({method.name.lower()})" for method in Method)
            raise ArgumentError(f"expects interp to be one of {choices}, but got {self.interp}.")
        width, height = self.size[0], self.size[-1]
        if self.keep_ratio and len(self.size) == 1:
            height, width = with_short_side(data.shape[-3:-1], width)
        return Resample(height, width, self.interp)(data)


class ResizeTo(Op, name="_cvimresize"):
    """`image.resize` to `w` by `h` pixels."""

    inputs = ("src",)
    w: int
    h: int
    interp: int = 1

    def expand(self, src: Operand) -> Any:
        return Resize((self.w, self.h), interp=self.interp).expand(src)


class Crop(Op, name="_image_crop"):
    """The `width` by `height` pixels from column `x` and row `y` on, of an image or a batch of them."""

    x: int
    y: int
    width: int
    height: int

    def infer(self, data: ArrayType) -> ArrayType:
        require_image(data, or_batch=True)
        rows, columns = data.shape[-3:-1]
        if not (0 <= self.x < self.x + self.width <= columns and 0 <= self.y < self.y + self.height <= rows):
            raise ShapeError(
                f"cannot take {self.width} by {self.height} pixels at x={self.x}, y={self.y} "
                f"from an image {columns} wide and {rows} high."
            )
        return data.with_shape(*data.shape[:-3], self.height, self.width, data.shape[-1])

    def expand(self, data: Operand) -> Any:
        band = Narrow(data.ndim - 3, self.y, self.height)(data)
        return Narrow(data.ndim - 2, self.x, self.width)(band)


class ResizedCrop(Op, name="_resized_crop", in_mxnet=False):
    """`Crop` to `box` (x, y, width, height) and then `Resize` to `size`, without a copy between."""

    box: Shape
    size: Shape
    interp: int

    @property
    def resampling(self) -> Resample:
        return Resample(self.size[1], self.size[0], self.interp)

    def infer(self, data: ArrayType) -> ArrayType:
        return self.resampling.infer(Crop(*self.box).infer(data))

    def expand(self, data: Operand) -> Any:
        return Resize(self.size, interp=self.interp)(Crop(*self.box)(data))

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        x, y, width, height = self.box
        part = ResampleTransposed(height, width, self.interp)(grad)
        return Widen(data.ndim - 3, y, data.shape[-3])(Widen(data.ndim - 2, x, data.shape[-2])(part))


class FlipLeftRight(Op, name="_image_flip_left_right"):
    """An image (height, width, channels), or a batch of them, with its columns in the opposite order."""

    def expand(self, data: Operand) -> Any:
        require_image(data.type, or_batch=True)
        return Reverse((data.ndim - 2,))(data)


class FlipTopBottom(Op, name="_image_flip_top_bottom"):
    """An image (height, width, channels), or a batch of them, with its rows in the opposite order."""

    def expand(self, data: Operand) -> Any:
        require_image(data.type, or_batch=True)
        return Reverse((data.ndim - 3,))(data)


class SeededFlip(Op, name="_seeded_flip", in_mxnet=False):
    """One image, with axis 0 or 1 reversed if the key is odd."""

    inputs = ("data", "seed")
    saves = ("seed",)
    axis: int

    def infer(self, data: ArrayType, seed: ArrayType) -> ArrayType:
        return data

    def expand(self, data: Operand, seed: Operand) -> Any:
        return Select()(cast(seed % 2, data.type.dtype), Reverse((self.axis,))(data), data)

    def backward(self, grad: Operand, out: Operand, data: Operand, seed: Operand) -> Gradients:
        return self(grad, seed), None


class RandomFlipLeftRight(Op, name="_image_random_flip_left_right"):
    """`flip_left_right` of one image, half of the time."""

    def expand(self, data: Operand) -> Any:
        return _flip_half_of_the_time(data, 1)


class RandomFlipTopBottom(Op, name="_image_random_flip_top_bottom"):
    """`flip_top_bottom` of one image, half of the time."""

    def expand(self, data: Operand) -> Any:
        return _flip_half_of_the_time(data, 0)


class BorderSources(Op, name="_border_sources", in_mxnet=False):
    """For each entry of a padded axis, the one of the `size` original entries that it repeats."""

    inputs = ()
    size: int
    before: int
    after: int
    mode: str

    def infer(self) -> ArrayType:
        return ArrayType((self.before + self.size + self.after,), INT64)

    def forward(self, xp: Any) -> Array:
        return xp.pad(xp.arange(self.size), (self.before, self.after), self.mode)


class MakeBorder(Op, name="_cvcopyMakeBorder"):
    """An image (height, width, channels) with `top`, `bot`, `left` and `right` more pixels at its sides.

    `type` says what continues the row `abc`: 0 a constant, 1 `abc|cc`, 2 `abc|cb`, 3 `abc|ab`, 4 `abc|ba`.
    The constant is `values`, one for each channel and 0 for those left out, or else `value` for all.
    """

    inputs = ("src",)
    top: int
    bot: int
    left: int
    right: int
    type: int = 0
    value: float = 0.0
    values: tuple[float, ...] = ()

    def expand(self, src: Operand) -> Any:
        require_image(src.type)
        margins = (self.top, self.bot), (self.left, self.right)
        if min(*margins[0], *margins[1]) < 0:
            raise ArgumentError(f"expects borders of 0 pixels or more, but got {margins}.")
        if self.type and self.type not in _BORDER_MODES:
            raise ArgumentError(f"expects a border type from 0 to 4, but got {self.type}.")
        for axis, (before, after) in enumerate(margins):
            if self.type:
                sources = BorderSources(src.shape[axis], before, after, _BORDER_MODES[self.type])
                src = take_entries(src, axis, dispatch.create_like(sources, src))
            else:
                first, last = ([self._band(src, axis, size)] if size else [] for size in (before, after))
                src = Join(axis)(*first, src, *last)
        return src

    def _band(self, src: Operand, axis: int, thickness: int) -> Any:
        height, width, channels = src.shape
        color = np.array((self.values or (self.value,) * channels) + (0.0,) * channels)[:channels]
        if not src.type.is_float:
            color = saturated(np, np.rint(color), src.type.dtype)
        plane = src.type.with_shape(*((height, thickness) if axis else (thickness, width)), 1)
        return Join(2)(*(filled(src, level, plane) for level in color))


def with_short_side(space: Shape, size: int) -> tuple[int, int]:
    """(height, width) scaled so that the shorter is `size`. The longer is rounded down."""
    return size * space[0] // min(space), size * space[1] // min(space)


def _flip_half_of_the_time(data: Operand, axis: int) -> Any:
    require_image(data.type)
    return SeededFlip(axis)(data, effects.draw_seed(data))
