"""Convolution and its transpose, in one to three dimensions.

The primitives are convolution and its two gradients, which differentiate into each other. Their images are
(batch, *space, channels), and their weights (filters, channels per group, *kernel).
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from gluonlike.core.op import REQUIRED, Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.sizes import least
from gluonlike.core.types import Array, ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_float, require_shape, same_dtype
from gluonlike.ops.math.casting import accumulating
from gluonlike.ops.nn import layouts
from gluonlike.ops.nn.layouts import Layout
from gluonlike.ops.tensor.shape import move_axis


class Sliding(Op):
    """The base of sliding-window primitives. The references make one GEMM per kernel element."""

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


class Convolution(Op, name="Convolution"):
    """The cross-correlation of `data` with `num_filter` filters, plus `bias`.

    `data` is (batch, channels, *space) and `weight` (num_filter, channels / num_group, *kernel), unless
    `layout` puts the channels of both last. Each group of filters sees only its own group of channels.
    """

    inputs = ("data", "weight", "bias")
    compiles_alone = True
    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()
    num_filter: int = REQUIRED
    num_group: int = 1
    workspace: int = 1024
    no_bias: bool = False
    cudnn_tune: Literal["fastest", "limited_workspace", "off"] | None = None
    cudnn_off: bool = False
    layout: Layout | None = None

    def input_names(self) -> tuple[str, ...]:
        return self.inputs[:2] if self.no_bias else self.inputs

    def parameter_shapes(self, data: ArrayType, *parameters: ArrayType | None) -> Mapping[str, Shape]:
        channels = _input_channels(self, data)
        weight = layouts.arrange(self.num_filter, channels // self.num_group, self.kernel, self.layout)
        return {"weight": weight, "bias": (self.num_filter,)}

    def infer(self, data: ArrayType, weight: ArrayType, *bias: ArrayType) -> ArrayType:
        shapes = self.parameter_shapes(data)
        if weight.ndim == data.ndim:
            _require_channels(self, data, weight.shape[layouts.channel_axis(self.layout)] * self.num_group)
        _check_parameters(data, (weight, *bias), shapes)
        space = sliding_of(self).output_space(layouts.space_of(data, self.layout), self.kernel)
        if least(*space) < 1:
            raise layouts.misfit(self.kernel, data)
        return data.with_shape(*layouts.arrange(data.shape[0], self.num_filter, space, self.layout))

    def expand(self, data: Operand, weight: Operand, *bias: Operand) -> Any:
        return _apply(sliding_of(self), self.layout, data, weight, *bias)


class Deconvolution(Op, name="Deconvolution"):
    """Transposed convolution: each pixel of `data` adds a weighted kernel to the result.

    `data` is (batch, channels, *space) and `weight` (channels, num_filter / num_group, *kernel), unless
    `layout` puts the second axis of both last. Each spatial size `n` becomes
    `(n - 1) * stride + dilate * (kernel - 1) + 1 - 2 * pad + adj`. A `target_shape` replaces `pad` and
    `adj` by those that give it. There is no bias unless `no_bias=False`.
    """

    inputs = ("data", "weight", "bias")
    compiles_alone = True
    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()
    adj: Shape = ()
    target_shape: Shape = ()
    num_filter: int = REQUIRED
    num_group: int = 1
    workspace: int = 512
    no_bias: bool = True
    cudnn_tune: Literal["fastest", "limited_workspace", "off"] | None = None
    cudnn_off: bool = False
    layout: Layout | None = None

    def input_names(self) -> tuple[str, ...]:
        return self.inputs[:2] if self.no_bias else self.inputs

    def parameter_shapes(self, data: ArrayType, *parameters: ArrayType | None) -> Mapping[str, Shape]:
        channels = _input_channels(self, data)
        weight = layouts.arrange(channels, self.num_filter // self.num_group, self.kernel, self.layout)
        return {"weight": weight, "bias": (self.num_filter,)}

    def infer(self, data: ArrayType, weight: ArrayType, *bias: ArrayType) -> ArrayType:
        shapes = self.parameter_shapes(data)
        if weight.ndim == data.ndim:
            _require_channels(self, data, weight.shape[0])
        _check_parameters(data, (weight, *bias), shapes)
        space = self._transpose(data).space
        return data.with_shape(*layouts.arrange(data.shape[0], self.num_filter, space, self.layout))

    def expand(self, data: Operand, weight: Operand, *bias: Operand) -> Any:
        return _apply(self._transpose(data.type), self.layout, data, weight, *bias)

    def _transpose(self, data: ArrayType) -> ConvolveDataGradient:
        stride, dilate, pad, groups = sliding_of(self).geometry
        given = layouts.space_of(data, self.layout)
        reach = tuple(
            (size - 1) * step + gap * (width - 1) + 1
            for size, step, gap, width in zip(given, stride, dilate, self.kernel, strict=True)
        )
        if any(self.target_shape):
            pad, adj = self._margins_for_target(reach, stride)
        else:
            adj = layouts.per_axis("adj", self.adj, len(stride), least=0)
            if any(extra >= step for extra, step in zip(adj, stride, strict=True)):
                raise ArgumentError(f"expects output padding (adj) below stride {stride}, but got {adj}.")
        space = tuple(size - 2 * cut + extra for size, cut, extra in zip(reach, pad, adj, strict=True))
        if least(*space, *given) < 1:
            raise ShapeError(
                f"leaves no output from input of shape {data.shape} with kernel {self.kernel} and padding "
                f"{pad}. Use a larger input or less padding."
            )
        return ConvolveDataGradient(stride, dilate, pad, groups, space)

    def _margins_for_target(self, reach: Shape, stride: Shape) -> tuple[Shape, Shape]:
        """The `pad` and `adj` that cut `reach` down to `target_shape`."""
        target = layouts.per_axis("target_shape", self.target_shape, len(reach), least=1)
        excess = [size - wanted for size, wanted in zip(reach, target, strict=True)]
        if any(cut < 0 or cut % 2 >= step for cut, step in zip(excess, stride, strict=True)):
            raise ShapeError(
                f"cannot cut an output of size {reach} to target_shape {target}. It can only shrink, "
                "and at stride 1 only by an even amount."
            )
        return tuple((cut + 1) // 2 for cut in excess), tuple(cut % 2 for cut in excess)


_Either: TypeAlias = Convolution | Deconvolution


def sliding_of(op: _Either) -> Convolve:
    rank = len(op.kernel)
    return Convolve(
        layouts.per_axis("stride", op.stride, rank, least=1),
        layouts.per_axis("dilate", op.dilate, rank, least=1),
        layouts.per_axis("pad", op.pad, rank, least=0),
        op.num_group,
    )


def _apply(primitive: Op, layout: Layout | None, data: Operand, weight: Operand, *bias: Operand) -> Any:
    filters = move_axis(weight, layouts.channel_axis(layout), 1)
    result = primitive(layouts.to_channels_last(data, layout), filters)
    return layouts.from_channels_last(result + bias[0] if bias else result, layout)


def _input_channels(op: _Either, data: ArrayType) -> int:
    """The number of channels in `data`, once it is known to suit the attributes."""
    layouts.check_kernel(op.kernel, op.layout)
    if min(op.num_filter, op.num_group) < 1:
        raise ArgumentError(
            f"expects positive num_filter and num_group, but got {op.num_filter} and {op.num_group}."
        )
    layouts.require_image(data, len(op.kernel), op.layout)
    channels = data.shape[layouts.channel_axis(op.layout)]
    if channels % op.num_group or op.num_filter % op.num_group:
        raise ShapeError(
            f"cannot divide {channels} channels and {op.num_filter} filters into {op.num_group} groups."
        )
    return channels


def _require_channels(op: _Either, data: ArrayType, expected: int) -> None:
    if (given := data.shape[layouts.channel_axis(op.layout)]) != expected:
        raise ShapeError(f"expects {expected} channels, but got {given} in input of shape {data.shape}.")


def _check_parameters(data: ArrayType, parameters: Sequence[ArrayType], shapes: Mapping[str, Shape]) -> None:
    require_float(data)
    for name, given in zip(shapes, parameters, strict=False):
        require_shape(name, given, shapes[name])
    same_dtype(data, *parameters)
