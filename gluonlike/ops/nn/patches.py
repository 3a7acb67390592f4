"""im2col and col2im, patch correlation, depth-to-space and cropping."""

import functools
import itertools
import math
from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.sizes import least
from gluonlike.core.types import Array, ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_float, require_shape, same_dtype
from gluonlike.ops.math.casting import accumulating, cast
from gluonlike.ops.nn import layouts
from gluonlike.ops.nn.convolution import Sliding
from gluonlike.ops.nn.pooling import SumPool
from gluonlike.ops.primitives import Join, Narrow, Permute, SumOver, Widen, view


class Unfold(Sliding, name="_unfold", in_mxnet=False):
    """im2col: from (batch, *space, channels) to (batch, *windows, channels, *kernel)."""

    kernel: Shape

    def infer(self, image: ArrayType) -> ArrayType:
        batch, *space, channels = image.shape
        return image.with_shape(batch, *self.output_space(tuple(space), self.kernel), channels, *self.kernel)

    def forward(self, xp: Any, image: Array) -> Array:
        padded, windows = self._padded(xp, image), self.output_space(image.shape[1:-1], self.kernel)
        return xp.stack([padded[window] for _, window in self._taps(self.kernel, windows)], -1)

    def backward(self, grad: Operand, out: Operand, image: Operand) -> Gradients:
        return Fold(*self.geometry, image.shape[1:-1])(grad)


class Fold(Sliding, name="_fold", in_mxnet=False):
    """col2im, the transpose of `Unfold`: it adds the windows into an image of size `space`."""

    space: Shape

    def infer(self, windows: ArrayType) -> ArrayType:
        return windows.with_shape(windows.shape[0], *self.space, windows.shape[len(self.space) + 1])

    def forward(self, xp: Any, windows: Array) -> Array:
        rank, shape = len(self.space), self.infer(ArrayType(windows.shape)).shape
        image = self._padded(xp, xp.zeros(shape, accumulating(windows.dtype)))
        for tap, window in self._taps(windows.shape[-rank:], windows.shape[1 : rank + 1]):
            image[window] += windows[tap]
        return image[:, *(slice(pad, pad + size) for pad, size in zip(self.pad, self.space, strict=True))]

    def backward(self, grad: Operand, out: Operand, windows: Operand) -> Gradients:
        return Unfold(*self.geometry, windows.shape[-len(self.space) :])(grad)


class ImageToColumns(Op, name="im2col"):
    """im2col: each window of (batch, channels, *space) as a column of (batch, channels * taps, windows)."""

    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()

    def expand(self, data: Operand) -> Any:
        unfold, windows = _windows(self, data.shape[2:])
        rows = data.shape[0], math.prod(windows), data.shape[1] * math.prod(self.kernel)
        return layouts.from_channels_last(view(unfold(layouts.to_channels_last(data)), rows))


class ColumnsToImage(Op, name="col2im"):
    """The transpose of `im2col`: images of `output_size`, in which overlapping windows add up."""

    output_size: Shape
    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()

    def expand(self, data: Operand) -> Any:
        (unfold, windows), taps = _windows(self, self.output_size), math.prod(self.kernel)
        if data.ndim != 3 or data.shape[1] % taps or data.shape[2] != math.prod(windows):
            raise ShapeError(
                f"expects columns of shape (batch, channels * {taps}, {math.prod(windows)}), "
                f"but got {data.shape}."
            )
        unfolded = data.shape[0], *windows, data.shape[1] // taps, *self.kernel
        fold = Fold(*unfold.geometry, self.output_size)
        return layouts.from_channels_last(fold(view(layouts.to_channels_last(data), unfolded)))


def _windows(op: ImageToColumns | ColumnsToImage, space: Shape) -> tuple[Unfold, Shape]:
    """The primitive for these options, and the number of windows along each axis."""
    layouts.check_kernel(op.kernel, None)
    per_axis = functools.partial(layouts.per_axis, rank=len(op.kernel))
    stride, dilate = per_axis("stride", op.stride, least=1), per_axis("dilate", op.dilate, least=1)
    unfold = Unfold(stride, dilate, per_axis("pad", op.pad, least=0), 1, op.kernel)
    if len(space) != len(op.kernel) or least(*(windows := unfold.output_space(space, op.kernel))) < 1:
        raise ShapeError(f"cannot fit kernel {op.kernel} into images of size {space}.")
    return unfold, windows


class Correlation(Op, name="Correlation"):
    """How alike each patch of `data1` is to the patches around it in `data2`, as in FlowNet.

    Patches lie `stride1` apart in images padded by `pad_size`. There is a channel for each displacement, in
    steps of `stride2` up to `max_displacement`, y before x. It holds the mean product over the patch and the
    channels, or the mean absolute difference if not `is_multiply`.
    """

    inputs = ("data1", "data2")
    kernel_size: int = 1
    max_displacement: int = 1
    stride1: int = 1
    stride2: int = 1
    pad_size: int = 0
    is_multiply: bool = True

    def infer(self, first: ArrayType, second: ArrayType) -> ArrayType:
        require_float(first)
        layouts.require_image(first, 2)
        require_shape("data2", second, first.shape)
        if self.kernel_size < 1 or self.kernel_size % 2 == 0:
            raise ArgumentError(f"expects an odd kernel_size, but got {self.kernel_size}.")
        if min(self.stride1, self.stride2) < 1 or min(self.max_displacement, self.pad_size) < 0:
            raise ArgumentError("expects positive strides, and no negative max_displacement or pad_size.")
        border = 2 * (self.max_displacement - self.pad_size) + self.kernel_size - 1
        space = [math.ceil((size - border) / self.stride1) for size in first.shape[2:]]
        if least(*space) < 1:
            raise ShapeError(f"leaves no output from input of shape {first.shape}. Use a larger pad_size.")
        return ArrayType((first.shape[0], len(self._shifts) ** 2, *space), same_dtype(first, second))

    def expand(self, first: Operand, second: Operand) -> Any:
        space, size, dtype = self.infer(first.type, second.type).shape[2:], self.kernel_size, first.type.dtype
        height, width = ((count - 1) * self.stride1 + size for count in space)

        def region(image: Operand, down: int, right: int) -> Any:
            rows = Narrow(1, self.max_displacement + down, height)(image)
            return Narrow(2, self.max_displacement + right, width)(rows)

        fixed, moving = region(self._padded(first), 0, 0), self._padded(second)
        shifted = (region(moving, *shift) for shift in itertools.product(self._shifts, repeat=2))
        likeness = [
            SumOver((3,))(fixed * each if self.is_multiply else abs(fixed - each)) for each in shifted
        ]
        sums = SumPool((size, size), (self.stride1,) * 2, (0, 0), space)(Join(3)(*likeness))
        return cast(layouts.from_channels_last(sums / (size * size * first.shape[1])), dtype)

    @property
    def _shifts(self) -> range:
        farthest = self.max_displacement // self.stride2 * self.stride2
        return range(-farthest, farthest + 1, self.stride2)

    def _padded(self, data: Operand) -> Any:
        image = layouts.to_channels_last(cast(data, accumulating(data.type.dtype)))
        for axis in 1, 2:
            image = Widen(axis, self.pad_size, image.shape[axis] + 2 * self.pad_size)(image)
        return image


class DepthToSpace(Op, name="depth_to_space"):
    """From (batch, b * b * channels, height, width) to (batch, channels, height * b, width * b).

    `b` is `block_size`. Channel `(i * b + j) * channels + c` fills place (i, j) of the blocks of channel `c`.
    """

    block_size: int

    def expand(self, data: Operand) -> Any:
        block = _checked_block(data.type, self.block_size)
        batch, depth, height, width = data.shape
        channels, left_over = divmod(depth, block * block)
        if left_over:
            raise ShapeError(f"expects a multiple of {block * block} channels, but got shape {data.shape}.")
        blocks = Permute((0, 3, 4, 1, 5, 2))(view(data, (batch, block, block, channels, height, width)))
        return view(blocks, (batch, channels, height * block, width * block))


class SpaceToDepth(Op, name="space_to_depth"):
    """The inverse of `depth_to_space`: each square of `block_size` pixels a side becomes one pixel."""

    block_size: int

    def expand(self, data: Operand) -> Any:
        block = _checked_block(data.type, self.block_size)
        batch, channels, height, width = data.shape
        if height % block or width % block:
            raise ShapeError(f"expects a height and width that {block} divides, but got shape {data.shape}.")
        rows, columns = height // block, width // block
        planes = Permute((0, 3, 5, 1, 2, 4))(view(data, (batch, channels, rows, block, columns, block)))
        return view(planes, (batch, block * block * channels, rows, columns))


class Crop(Op, name="Crop"):
    """A part of each image, as large as the images of a second input, or else of size `h_w`.

    It starts at `offset`, or lies in the middle with `center_crop`.
    """

    inputs = ("*data",)
    num_args: int
    offset: Shape = (0, 0)
    h_w: Shape = (0, 0)
    center_crop: bool = False

    def expand(self, data: Operand, *like: Operand) -> Any:
        if len(like) > 1 or self.num_args != 1 + len(like):
            raise ArgumentError(
                f"expects 1 or 2 inputs, but got {1 + len(like)} and num_args={self.num_args}."
            )
        for image in data, *like:
            layouts.require_image(image.type, 2)
        space = like[0].shape[2:] if like else layouts.per_axis("h_w", self.h_w, 2, least=1)
        slack = [given - wanted for given, wanted in zip(data.shape[2:], space, strict=True)]
        offset = layouts.per_axis("offset", self.offset, 2, least=0)
        if self.center_crop:
            offset = tuple(max(room, 0) // 2 for room in slack)
        if any(start > room for start, room in zip(offset, slack, strict=True)):
            raise ShapeError(f"cannot take size {space} at offset {offset} from shape {data.shape}.")
        return Narrow(3, offset[1], space[1])(Narrow(2, offset[0], space[0])(data))


def _checked_block(data: ArrayType, block_size: int) -> int:
    layouts.require_image(data, 2)
    if block_size < 1:
        raise ArgumentError(f"expects a block_size of 1 or more, but got {block_size}.")
    return block_size
