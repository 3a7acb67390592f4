"""Convolution and its transpose, in one to three dimensions."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

from gluonlike.core.op import REQUIRED, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops import images
from gluonlike.ops.checks import require_float, require_shape, same_dtype
from gluonlike.ops.convolution_primitives import Convolve, ConvolveDataGradient
from gluonlike.ops.images import Layout
from gluonlike.ops.reordering import move_axis


class Convolution(Op, name="Convolution"):
    """The cross-correlation of `data` with `num_filter` filters, plus `bias`.

    `data` is (batch, channels, *space) and `weight` (num_filter, channels / num_group, *kernel), unless
    `layout` puts the channels of both last. Each group of filters sees only its own group of channels.
    """

    inputs = ("data", "weight", "bias")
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
        weight = images.arrange(self.num_filter, channels // self.num_group, self.kernel, self.layout)
        return {"weight": weight, "bias": (self.num_filter,)}

    def infer(self, data: ArrayType, weight: ArrayType, *bias: ArrayType) -> ArrayType:
        shapes = self.parameter_shapes(data)
        if weight.ndim == data.ndim:
            _require_channels(self, data, weight.shape[images.channel_axis(self.layout)] * self.num_group)
        _check_parameters(data, (weight, *bias), shapes)
        space = sliding_of(self).output_space(images.space_of(data, self.layout), self.kernel)
        if min(space) < 1:
            raise images.misfit(self.kernel, data)
        return data.with_shape(*images.arrange(data.shape[0], self.num_filter, space, self.layout))

    def expand(self, data: Operand, weight: Operand, *bias: Operand) -> Any:
        return _apply(sliding_of(self), self.layout, data, weight, *bias)


class Deconvolution(Op, name="Deconvolution"):
    """The transpose of `Convolution`: each pixel of `data` adds a weighted kernel to the result.

    `data` is (batch, channels, *space) and `weight` (channels, num_filter / num_group, *kernel), unless
    `layout` puts the second axis of both last. Each spatial size `n` becomes
    `(n - 1) * stride + dilate * (kernel - 1) + 1 - 2 * pad + adj`. A `target_shape` replaces `pad` and
    `adj` by those that give it. There is no bias unless `no_bias=False`.
    """

    inputs = ("data", "weight", "bias")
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
        weight = images.arrange(channels, self.num_filter // self.num_group, self.kernel, self.layout)
        return {"weight": weight, "bias": (self.num_filter,)}

    def infer(self, data: ArrayType, weight: ArrayType, *bias: ArrayType) -> ArrayType:
        shapes = self.parameter_shapes(data)
        if weight.ndim == data.ndim:
            _require_channels(self, data, weight.shape[0])
        _check_parameters(data, (weight, *bias), shapes)
        space = self._transpose(data).space
        return data.with_shape(*images.arrange(data.shape[0], self.num_filter, space, self.layout))

    def expand(self, data: Operand, weight: Operand, *bias: Operand) -> Any:
        return _apply(self._transpose(data.type), self.layout, data, weight, *bias)

    def _transpose(self, data: ArrayType) -> ConvolveDataGradient:
        stride, dilate, pad, groups = sliding_of(self).geometry
        given = images.space_of(data, self.layout)
        reach = tuple(
            (size - 1) * step + gap * (width - 1) + 1
            for size, step, gap, width in zip(given, stride, dilate, self.kernel, strict=True)
        )
        if any(self.target_shape):
            pad, adj = self._margins_for_target(reach, stride)
        else:
            adj = images.per_axis("adj", self.adj, len(stride), least=0)
            if any(extra >= step for extra, step in zip(adj, stride, strict=True)):
                raise ArgumentError(f"expects output padding (adj) below stride {stride}, but got {adj}.")
        space = tuple(size - 2 * cut + extra for size, cut, extra in zip(reach, pad, adj, strict=True))
        if min(space + given) < 1:
            raise ShapeError(
                f"leaves no output from input of shape {data.shape} with kernel {self.kernel} and padding "
                f"{pad}. Use a larger input or less padding."
            )
        return ConvolveDataGradient(stride, dilate, pad, groups, space)

    def _margins_for_target(self, reach: Shape, stride: Shape) -> tuple[Shape, Shape]:
        """The `pad` and `adj` that cut `reach` down to `target_shape`."""
        target = images.per_axis("target_shape", self.target_shape, len(reach), least=1)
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
        images.per_axis("stride", op.stride, rank, least=1),
        images.per_axis("dilate", op.dilate, rank, least=1),
        images.per_axis("pad", op.pad, rank, least=0),
        op.num_group,
    )


def _apply(primitive: Op, layout: Layout | None, data: Operand, weight: Operand, *bias: Operand) -> Any:
    filters = move_axis(weight, images.channel_axis(layout), 1)
    result = primitive(images.to_channels_last(data, layout), filters)
    return images.from_channels_last(result + bias[0] if bias else result, layout)


def _input_channels(op: _Either, data: ArrayType) -> int:
    """The number of channels in `data`, once it is known to suit the attributes."""
    images.check_kernel(op.kernel, op.layout)
    if min(op.num_filter, op.num_group) < 1:
        raise ArgumentError(
            f"expects positive num_filter and num_group, but got {op.num_filter} and {op.num_group}."
        )
    images.require_image(data, len(op.kernel), op.layout)
    channels = data.shape[images.channel_axis(op.layout)]
    if channels % op.num_group or op.num_filter % op.num_group:
        raise ShapeError(
            f"cannot divide {channels} channels and {op.num_filter} filters into {op.num_group} groups."
        )
    return channels


def _require_channels(op: _Either, data: ArrayType, expected: int) -> None:
    if (given := data.shape[images.channel_axis(op.layout)]) != expected:
        raise ShapeError(f"expects {expected} channels, but got {given} in input of shape {data.shape}.")


def _check_parameters(data: ArrayType, parameters: Sequence[ArrayType], shapes: Mapping[str, Shape]) -> None:
    require_float(data)
    for name, given in zip(shapes, parameters, strict=False):
        require_shape(name, given, shapes[name])
    same_dtype(data, *parameters)
