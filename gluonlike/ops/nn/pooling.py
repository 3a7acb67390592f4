"""Pooling in one to three dimensions. The primitives take images of shape (batch, *space, channels)."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, Literal

from gluonlike.core import effects
from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.sizes import least
from gluonlike.core.types import FLOAT64, Array, ArrayType, DType, Shape, float_limits
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_float
from gluonlike.ops.math import unary
from gluonlike.ops.math.casting import accumulating, cast
from gluonlike.ops.math.reduction import ExtremeOver
from gluonlike.ops.nn import layouts
from gluonlike.ops.nn.layouts import Layout
from gluonlike.ops.primitives import SumOver, filled, view


class Windowed(Op):
    """Windows that start `pad` before the image and may overhang its end.

    `space` is the spatial shape of the pooled array, unless a subclass says otherwise.
    """

    kernel: Shape
    stride: Shape
    pad: Shape
    space: Shape

    @property
    def geometry(self) -> tuple[Shape, Shape, Shape]:
        return self.kernel, self.stride, self.pad

    def infer(self, data: ArrayType, *others: ArrayType) -> ArrayType:
        return data.with_shape(data.shape[0], *self.space, data.shape[-1])

    def _taps(self, pooled_space: Shape) -> Iterator[Any]:
        """For each position in a window, in row-major order, what it meets of the padded image."""
        for tap in itertools.product(*map(range, self.kernel)):
            axes = zip(tap, pooled_space, self.stride, strict=True)
            yield slice(None), *(slice(start, start + count * step, step) for start, count, step in axes)

    def _padded(self, xp: Any, image: Array, pooled_space: Shape, value: float = 0) -> Array:
        axes = zip(image.shape[1:-1], pooled_space, *self.geometry, strict=True)
        widths = [
            (pad, max(0, (count - 1) * stride + width - pad - size))
            for size, count, width, stride, pad in axes
        ]
        return xp.pad(image, [(0, 0), *widths, (0, 0)], constant_values=value)

    def _unpadded(self, image: Array, space: Shape) -> Array:
        return image[:, *(slice(pad, pad + size) for pad, size in zip(self.pad, space, strict=True))]


class AtMaxima(Windowed):
    """Acts on the first maximum of each window of `data`, or on its first NaN. Padding never wins."""

    def _winners(self, xp: Any, data: Array) -> Iterator[tuple[Any, Array]]:
        """Each tap, with a mask of the windows whose maximum lies there."""
        image, taps = self._padded(xp, data, self.space, -xp.inf), list(self._taps(self.space))
        is_inside = self._padded(xp, xp.ones((1, *data.shape[1:-1], 1), bool), self.space, False)
        maxima = image[taps[0]].copy()
        for tap in taps[1:]:
            xp.maximum(maxima, image[tap], out=maxima)
        is_open = xp.ones(maxima.shape, bool)
        for tap in taps:
            wins = is_open & is_inside[tap] & ((image[tap] == maxima) | xp.isnan(image[tap]))
            is_open &= ~wins
            yield tap, wins

    def _gather(self, xp: Any, data: Array, values: Array, otherwise: float) -> Array:
        image = self._padded(xp, values, self.space)
        result = xp.full((len(data), *self.space, data.shape[-1]), otherwise, values.dtype)
        for tap, wins in self._winners(xp, data):
            xp.copyto(result, image[tap], where=wins)
        return result


class MaxPool(AtMaxima, name="_max_pool", in_mxnet=False):
    """The maximum of each window: NaN if it holds one, and the lowest float if it lies wholly in padding."""

    saves = ("data",)

    def forward(self, xp: Any, data: Array) -> Array:
        return self._gather(xp, data, data, float_limits(data.dtype).min)

    def widened(self, dtype: DType) -> Op | None:
        """Not where a window may lie wholly in padding: the lowest float32 would narrow to infinity."""
        axes = zip(self.kernel, self.stride, self.pad, strict=True)
        return self if all(pad + stride <= size for size, stride, pad in axes) else None

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return MaxPoolGradient(*self.geometry, self.space)(data, grad)


class MaxPoolGradient(AtMaxima, name="_max_pool_gradient", in_mxnet=False):
    """An image like `data`, in which each window's entry of `grad` is added at that window's maximum."""

    inputs = ("data", "grad")
    saves = ("data",)

    def infer(self, data: ArrayType, *others: ArrayType) -> ArrayType:
        return data

    def forward(self, xp: Any, data: Array, grad: Array) -> Array:
        image = self._padded(xp, xp.zeros(data.shape, accumulating(data.dtype)), self.space)
        for tap, wins in self._winners(xp, data):
            image[tap] += xp.where(wins, grad, 0)
        return self._unpadded(image, data.shape[1:-1])

    def backward(self, grad: Operand, out: Operand, data: Operand, pooled: Operand) -> Gradients:
        return None, lambda: MaxPoolGather(*self.geometry, self.space)(data, grad)


class MaxPoolGather(AtMaxima, name="_max_pool_gather", in_mxnet=False):
    """For each window, the entry of the image `values` at the place where `data` has its maximum."""

    inputs = ("data", "values")
    saves = ("data",)

    def forward(self, xp: Any, data: Array, values: Array) -> Array:
        return self._gather(xp, data, values, 0)

    def backward(self, grad: Operand, out: Operand, data: Operand, values: Operand) -> Gradients:
        return None, lambda: MaxPoolGradient(*self.geometry, self.space)(data, grad)


class SumPool(Windowed, name="_sum_pool", in_mxnet=False):
    """The sum of each window."""

    def forward(self, xp: Any, data: Array) -> Array:
        image = self._padded(xp, data.astype(accumulating(data.dtype), copy=False), self.space)
        return sum(image[tap] for tap in self._taps(self.space))

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return SumPoolGradient(*self.geometry, data.shape[1:-1])(grad)


class SumPoolGradient(Windowed, name="_sum_pool_gradient", in_mxnet=False):
    """An image of size `space`, in which each entry of `grad` is added to all of its window."""

    inputs = ("grad",)

    def forward(self, xp: Any, grad: Array) -> Array:
        zeros = xp.zeros((len(grad), *self.space, grad.shape[-1]), accumulating(grad.dtype))
        image = self._padded(xp, zeros, grad.shape[1:-1])
        for tap in self._taps(grad.shape[1:-1]):
            image[tap] += grad
        return self._unpadded(image, self.space)

    def backward(self, grad: Operand, out: Operand, pooled: Operand) -> Gradients:
        return SumPool(*self.geometry, pooled.shape[1:-1])(grad)


class Pooling(Op, name="Pooling"):
    """The maximum, average, sum or `sum(x ** p_value) ** (1 / p_value)` of each window, channel by channel.

    A spatial size `n` becomes `(n + 2 * pad - kernel) / stride + 1`, rounded down in the convention "valid"
    and up in "full". In "same" it becomes `n / stride`, rounded up. Windows may then overhang the end.
    An average counts padding unless `count_include_pad=False`, and never counts the overhang.
    With `global_pool`, the whole image is one window.
    """

    compiles_alone = True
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
            layouts.check_kernel(self.kernel, self.layout)
            layouts.require_image(data, len(self.kernel), self.layout)
        elif self.layout:
            layouts.require_image(data, len(self.layout) - 2, self.layout)
        if not (space := layouts.space_of(data, self.layout)) or not all(space):
            raise ShapeError(f"expects images of at least one pixel, but got shape {data.shape}.")
        channels, space = data.shape[layouts.channel_axis(self.layout)], self._windows(data).space
        return data.with_shape(*layouts.arrange(data.shape[0], channels, space, self.layout))

    def expand(self, data: Operand) -> Any:
        image, windows = layouts.to_channels_last(data, self.layout), self._windows(data.type)
        if self.pool_type != "max":
            pooled = cast(self._sums(cast(image, accumulating(data.type.dtype)), windows), data.type.dtype)
        elif self.global_pool:
            pooled = _global_maximum(image)
        else:
            pooled = MaxPool(*windows.geometry, windows.space)(image)
        return layouts.from_channels_last(pooled, self.layout)

    def _windows(self, data: ArrayType) -> SumPool:
        given = layouts.space_of(data, self.layout)
        rank, convention = len(given), self.pooling_convention
        if self.global_pool:
            return SumPool(given, (1,) * rank, (0,) * rank, (1,) * rank)
        stride = layouts.per_axis("stride", self.stride, rank, least=1)
        if convention == "same":
            if any(self.pad):
                raise ArgumentError(f"takes no padding in the convention 'same', but got {self.pad}.")
            space = tuple(math.ceil(size / step) for size, step in zip(given, stride, strict=True))
            return SumPool(self.kernel, stride, (0,) * rank, space)
        pad = layouts.per_axis("pad", self.pad, rank, least=0)
        slack = [size + 2 * edge - width for size, edge, width in zip(given, pad, self.kernel, strict=True)]
        if least(*slack) < 0:
            raise layouts.misfit(self.kernel, data)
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
