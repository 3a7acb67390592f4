"""Pooling and its gradients. Images are (batch, *space, channels)."""

import itertools
from collections.abc import Iterator
from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType, Shape
from gluonlike.ops.casting import accumulating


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
        return self._gather(xp, data, data, xp.finfo(data.dtype).min)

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
