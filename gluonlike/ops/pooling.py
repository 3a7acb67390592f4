"""Pooling in one to three dimensions."""

import math
from typing import Any, Literal

from gluonlike.core import effects
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import FLOAT64, ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops import images, unary
from gluonlike.ops.casting import accumulating, cast
from gluonlike.ops.checks import require_float
from gluonlike.ops.images import Layout
from gluonlike.ops.pooling_primitives import MaxPool, SumPool
from gluonlike.ops.primitives import SumOver, filled, view
from gluonlike.ops.reduction import ExtremeOver


class Pooling(Op, name="Pooling"):
    """The maximum, average, sum or `sum(x ** p_value) ** (1 / p_value)` of each window, channel by channel.

    A spatial size `n` becomes `(n + 2 * pad - kernel) / stride + 1`, rounded down in the convention "valid"
    and up in "full". In "same" it becomes `n / stride`, rounded up. Windows may then overhang the end.
    An average counts padding unless `count_include_pad=False`, and never counts the overhang.
    With `global_pool`, the whole image is one window.
    """

    kernel: Shape = ()
    pool_type: Literal["avg", "lp", "max", "sum"] = "max"
    global_pool: bool = False
    cudnn_off: bool = False
    pooling_convention: Literal["full", "same", "valid"] = "valid"
    stride: Shape = ()
    pad: Shape = ()
    p_value: int | None = None
    count_include_pad: bool | None = None
    layout: Layout | None = None

    def infer(self, data: ArrayType) -> ArrayType:
        require_float(data)
        if self.pool_type == "lp" and self.p_value not in (1, 2, 3):
            raise ArgumentError(f"expects p_value to be 1, 2 or 3 for 'lp' pooling, but got {self.p_value}.")
        if not self.global_pool:
            images.check_kernel(self.kernel, self.layout)
            images.require_image(data, len(self.kernel), self.layout)
        elif self.layout:
            images.require_image(data, len(self.layout) - 2, self.layout)
        if not min(images.space_of(data, self.layout), default=0):
            raise ShapeError(f"expects images of at least one pixel, but got shape {data.shape}.")
        channels, space = data.shape[images.channel_axis(self.layout)], self._windows(data).space
        return data.with_shape(*images.arrange(data.shape[0], channels, space, self.layout))

    def expand(self, data: Operand) -> Any:
        image, windows = images.to_channels_last(data, self.layout), self._windows(data.type)
        if self.pool_type != "max":
            pooled = cast(self._sums(cast(image, accumulating(data.type.dtype)), windows), data.type.dtype)
        elif self.global_pool:
            pooled = _global_maximum(image)
        else:
            pooled = MaxPool(*windows.geometry, windows.space)(image)
        return images.from_channels_last(pooled, self.layout)

    def _windows(self, data: ArrayType) -> SumPool:
        given = images.space_of(data, self.layout)
        rank, convention = len(given), self.pooling_convention
        if self.global_pool:
            return SumPool(given, (1,) * rank, (0,) * rank, (1,) * rank)
        stride = images.per_axis("stride", self.stride, rank, least=1)
        if convention == "same":
            if any(self.pad):
                raise ArgumentError(f"takes no padding in the convention 'same', but got {self.pad}.")
            space = tuple(math.ceil(size / step) for size, step in zip(given, stride, strict=True))
            return SumPool(self.kernel, stride, (0,) * rank, space)
        pad = images.per_axis("pad", self.pad, rank, least=0)
        slack = [size + 2 * edge - width for size, edge, width in zip(given, pad, self.kernel, strict=True)]
        if min(slack) < 0:
            raise images.misfit(self.kernel, data)
        rounded = math.ceil if convention == "full" else math.floor
        space = tuple(rounded(room / step) + 1 for room, step in zip(slack, stride, strict=True))
        return SumPool(self.kernel, stride, pad, space)

    def _sums(self, image: Operand, windows: SumPool) -> Any:
        """The kinds of pooling that add up each window."""
        add_up = SumOver(tuple(range(1, image.ndim - 1))) if self.global_pool else windows
        if self.pool_type == "avg":
            return add_up(image) * _averaging_factor(image, windows, self.count_include_pad is not False)
        if self.pool_type == "sum" or self.p_value == 1:
            return add_up(image)
        total = add_up(cast(image, FLOAT64) ** self.p_value)  # Powers need the range.
        is_zero = total == 0  # The root is infinitely steep there, but a window of zeros has no gradient.
        return (unary.sqrt if self.p_value == 2 else unary.cbrt)(total + is_zero) - is_zero


def _averaging_factor(image: Operand, windows: SumPool, counts_padding: bool) -> Any:
    """One over the number of pixels in each window: a scalar if all have the same."""
    counted = image.shape[1:-1]
    if counts_padding:
        counted = tuple(size + 2 * pad for size, pad in zip(counted, windows.pad, strict=True))
        windows = SumPool(windows.kernel, windows.stride, (0,) * len(counted), windows.space)
    axes = zip(counted, windows.space, *windows.geometry, strict=True)
    if all(pad == 0 and (count - 1) * stride + width <= size for size, count, width, stride, pad in axes):
        return 1 / math.prod(windows.kernel)
    counts = windows(filled(image, 1, image.type.with_shape(1, *counted, 1)))
    return 1 / (counts + (counts == 0))


def _global_maximum(image: Operand) -> Any:
    batch, *space, channels = image.shape
    line = view(image, (batch, math.prod(space), channels))
    # `ExtremeOver` would give the gradient to every maximum, but pooling gives it to the first.
    if effects.is_recording():
        maximum = MaxPool((math.prod(space),), (1,), (0,), (1,))(line)
    else:
        maximum = ExtremeOver((1,), largest=True)(line)
    return view(maximum, (batch, *(1 for _ in space), channels))
