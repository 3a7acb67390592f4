"""Operators that move or drop the pixels of images of shape (batch, channels, height, width)."""

from typing import Any

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops import images
from gluonlike.ops.primitives import Narrow, Permute, view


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
            images.require_image(image.type, 2)
        space = like[0].shape[2:] if like else images.per_axis("h_w", self.h_w, 2, least=1)
        slack = [given - wanted for given, wanted in zip(data.shape[2:], space, strict=True)]
        offset = images.per_axis("offset", self.offset, 2, least=0)
        if self.center_crop:
            offset = tuple(max(room, 0) // 2 for room in slack)
        if any(start > room for start, room in zip(offset, slack, strict=True)):
            raise ShapeError(f"cannot take size {space} at offset {offset} from shape {data.shape}.")
        return Narrow(3, offset[1], space[1])(Narrow(2, offset[0], space[0])(data))


def _checked_block(data: ArrayType, block_size: int) -> int:
    images.require_image(data, 2)
    if block_size < 1:
        raise ArgumentError(f"expects a block_size of 1 or more, but got {block_size}.")
    return block_size
