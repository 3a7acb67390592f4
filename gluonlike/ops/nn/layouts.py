"""The layouts and window settings that operators on images share. Messages continue the operator's name."""

from typing import Any, Literal, TypeAlias

from gluonlike.core.operand import Operand
from gluonlike.core.types import ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.tensor.shape import move_axis

Layout: TypeAlias = Literal["NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"]
"""The order of an image's axes: batch (N), channels (C), depth, height and width. None means NC first."""

_CHANNELS_FIRST = {1: "NCW", 2: "NCHW", 3: "NCDHW"}


def channel_axis(layout: Layout | None) -> int:
    return layout.index("C") if layout else 1


def space_of(image: ArrayType, layout: Layout | None = None) -> Shape:
    return image.shape[2:] if channel_axis(layout) == 1 else image.shape[1:-1]


def arrange(count: int, channels: int, space: Shape, layout: Layout | None) -> Shape:
    return (count, channels, *space) if channel_axis(layout) == 1 else (count, *space, channels)


def to_channels_last(image: Operand, layout: Layout | None = None) -> Any:
    return move_axis(image, channel_axis(layout), image.ndim - 1)


def from_channels_last(image: Operand, layout: Layout | None = None) -> Any:
    return move_axis(image, image.ndim - 1, channel_axis(layout))


def require_image(data: ArrayType, rank: int, layout: Layout | None = None) -> None:
    """Check that `data` has a batch axis, a channel axis and `rank` spatial ones."""
    if data.ndim != rank + 2:
        raise ShapeError(
            f"expects input in layout {layout or _CHANNELS_FIRST[rank]}, but got shape {data.shape}."
        )


def check_kernel(kernel: Shape, layout: Layout | None) -> None:
    if len(kernel) not in _CHANNELS_FIRST:
        raise ArgumentError(f"expects a kernel of 1 to 3 dimensions, but got {kernel}.")
    if layout and len(layout) != len(kernel) + 2:
        raise ArgumentError(f"cannot use kernel {kernel} in layout {layout}.")
    per_axis("kernel", kernel, len(kernel), least=1)


def per_axis(name: str, sizes: Shape, rank: int, least: int) -> Shape:
    """`sizes`, checked to hold one per spatial axis. An empty tuple stands for `least` on every axis."""
    if sizes and (len(sizes) != rank or min(sizes) < least):
        raise ArgumentError(f"expects {name} to be {rank} sizes of {least} or more, but got {sizes}.")
    return sizes or (least,) * rank


def misfit(kernel: Shape, data: ArrayType) -> ShapeError:
    return ShapeError(
        f"cannot fit kernel {kernel} into input of shape {data.shape}. Use a larger input or more padding."
    )
