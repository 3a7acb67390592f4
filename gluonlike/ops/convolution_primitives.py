"""Convolution and its two gradients, which differentiate into each other.

Images are (batch, *space, channels), and weights (filters, channels per group, *kernel).
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType, Shape
from gluonlike.ops.casting import accumulating


class Sliding(Op):
    """How a kernel moves over an image. The references make one matrix product per kernel element."""

    stride: Shape
    dilate: Shape
    pad: Shape
    groups: int

    @property
    def geometry(self) -> tuple[Shape, Shape, Shape, int]:
        return self.stride, self.dilate, self.pad, self.groups

    def output_space(self, space: Shape, kernel: Shape) -> Shape:
        axes = zip(space, kernel, self.stride, self.dilate, self.pad, strict=True)
        return tuple(
            (size + 2 * pad - dilate * (width - 1) - 1) // stride + 1
            for size, width, stride, dilate, pad in axes
        )

    def _taps(self, kernel: Shape, output_space: Shape) -> Iterator[tuple[Any, Any]]:
        """For each kernel element, its index in the weights and what it meets of the padded image."""
        for tap in itertools.product(*map(range, kernel)):
            axes = zip(tap, output_space, self.stride, self.dilate, strict=True)
            window = (
                slice(offset * dilate, offset * dilate + count * stride, stride)
                for offset, count, stride, dilate in axes
            )
            yield (..., *tap), (slice(None), *window)

    def _padded(self, xp: Any, image: Array) -> Array:
        return xp.pad(image, [(0, 0), *((pad, pad) for pad in self.pad), (0, 0)])

    def _image_matrices(self, image: Array) -> Array:
        """As (groups, pixels, channels per group)."""
        *pixels, channels = image.shape
        matrices = image.reshape(math.prod(pixels), self.groups, channels // self.groups).swapaxes(0, 1)
        return matrices.astype(accumulating(image.dtype), order="C", copy=False)

    def _weight_matrices(self, tap: Array) -> Array:
        """As (groups, filters per group, channels per group)."""
        filters, channels = tap.shape
        return tap.reshape(self.groups, filters // self.groups, channels).astype(accumulating(tap.dtype))


class Convolve(Sliding, name="_convolve", in_mxnet=False):
    """The cross-correlation of `data` with each filter."""

    inputs = ("data", "weight")
    saves = inputs
    surplus: Shape = ()
    """How much more padding follows each axis than precedes it. Only the compiler sets this."""

    def infer(self, data: ArrayType, weight: ArrayType) -> ArrayType:
        return data.with_shape(data.shape[0], *self._result_space(data.shape, weight.shape), weight.shape[0])

    def _result_space(self, data: Shape, weight: Shape) -> Shape:
        sizes = itertools.zip_longest(data[1:-1], self.surplus, fillvalue=0)
        return self.output_space(tuple(map(sum, sizes)), weight[2:])

    def forward(self, xp: Any, data: Array, weight: Array) -> Array:
        image, kernel = self._padded(xp, data), weight.shape[2:]
        if self.surplus:
            image = xp.pad(image, [(0, 0), *((0, max(more, 0)) for more in self.surplus), (0, 0)])
        matrices: Array = sum(
            self._image_matrices(image[window]) @ self._weight_matrices(weight[tap]).swapaxes(1, 2)
            for tap, window in self._taps(kernel, self._result_space(data.shape, weight.shape))
        )
        return matrices.swapaxes(0, 1)

    def backward(self, grad: Operand, out: Operand, data: Operand, weight: Operand) -> Gradients:
        return (
            lambda: ConvolveDataGradient(*self.geometry, data.shape[1:-1])(grad, weight),
            lambda: ConvolveWeightGradient(*self.geometry, weight.shape[2:])(data, grad),
        )


class ConvolveDataGradient(Sliding, name="_convolve_data_gradient", in_mxnet=False):
    """The transposed convolution: from a gradient of the result to that of an image of size `space`.

    Pixels that no window reaches are zero.
    """

    inputs = ("result", "weight")
    saves = inputs
    space: Shape

    def infer(self, result: ArrayType, weight: ArrayType) -> ArrayType:
        return result.with_shape(result.shape[0], *self.space, weight.shape[1] * self.groups)

    def forward(self, xp: Any, result: Array, weight: Array) -> Array:
        channels = weight.shape[1] * self.groups
        matrices = self._image_matrices(result)
        image = self._padded(xp, xp.zeros((len(result), *self.space, channels), matrices.dtype))
        for tap, window in self._taps(weight.shape[2:], result.shape[1:-1]):
            share = matrices @ self._weight_matrices(weight[tap])
            image[window] += share.swapaxes(0, 1).reshape(*result.shape[:-1], channels)
        return image[:, *(slice(pad, pad + size) for pad, size in zip(self.pad, self.space, strict=True))]

    def backward(self, grad: Operand, out: Operand, result: Operand, weight: Operand) -> Gradients:
        return (
            lambda: Convolve(*self.geometry)(grad, weight),
            lambda: ConvolveWeightGradient(*self.geometry, weight.shape[2:])(grad, result),
        )


class ConvolveWeightGradient(Sliding, name="_convolve_weight_gradient", in_mxnet=False):
    """From the image and a gradient of the result to that of filters of size `kernel`."""

    inputs = ("data", "result")
    saves = inputs
    kernel: Shape

    def infer(self, data: ArrayType, result: ArrayType) -> ArrayType:
        return data.with_shape(result.shape[-1], data.shape[-1] // self.groups, *self.kernel)

    def forward(self, xp: Any, data: Array, result: Array) -> Array:
        image, matrices = self._padded(xp, data), self._image_matrices(result).swapaxes(1, 2)
        taps = [
            matrices @ self._image_matrices(image[window])
            for _, window in self._taps(self.kernel, result.shape[1:-1])
        ]
        return xp.stack(taps, -1)

    def backward(self, grad: Operand, out: Operand, data: Operand, result: Operand) -> Gradients:
        return (
            lambda: ConvolveDataGradient(*self.geometry, data.shape[1:-1])(result, grad),
            lambda: Convolve(*self.geometry)(data, grad),
        )
