"""Convolution in one to three dimensions."""

from collections.abc import Mapping
from typing import Any, Literal

from gluonlike.core.errors import ArgumentError, ShapeError
from gluonlike.core.op import REQUIRED, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import ArrayType, Shape
from gluonlike.ops.checks import require_float, require_shape, same_dtype
from gluonlike.ops.convolution_primitives import Convolve
from gluonlike.ops.reordering import move_axis

_CHANNELS_FIRST = {1: "NCW", 2: "NCHW", 3: "NCDHW"}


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
    layout: Literal["NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"] | None = None

    def input_names(self) -> tuple[str, ...]:
        return self.inputs[:2] if self.no_bias else self.inputs

    def parameter_shapes(self, data: ArrayType, *parameters: ArrayType | None) -> Mapping[str, Shape]:
        self._check_attributes()
        if data.ndim != len(self.kernel) + 2:
            layout = self.layout or _CHANNELS_FIRST[len(self.kernel)]
            raise ShapeError(f"expects input in layout {layout}, but got shape {data.shape}.")
        channels = data.shape[self._channel_axis]
        if channels % self.num_group or self.num_filter % self.num_group:
            raise ShapeError(
                f"cannot divide {channels} channels and {self.num_filter} filters "
                f"into {self.num_group} groups."
            )
        weight = self._arrange(self.num_filter, channels // self.num_group, self.kernel)
        return {"weight": weight, "bias": (self.num_filter,)}

    def infer(self, data: ArrayType, weight: ArrayType, *bias: ArrayType) -> ArrayType:
        require_float(data)
        shapes, axis = self.parameter_shapes(data), self._channel_axis
        if weight.ndim == data.ndim and (channels := weight.shape[axis] * self.num_group) != data.shape[axis]:
            raise ShapeError(
                f"expects {channels} channels, but got {data.shape[axis]} in input of shape {data.shape}."
            )
        for name, given in zip(shapes, (weight, *bias), strict=False):
            require_shape(name, given, shapes[name])
        space = self._convolve.output_space(data.shape[1:axis] + data.shape[axis + 1 :], self.kernel)
        if min(space) < 1:
            raise ShapeError(
                f"cannot fit kernel {self.kernel} into input of shape {data.shape}. "
                "Use a larger input or more padding."
            )
        return ArrayType(
            self._arrange(data.shape[0], self.num_filter, space), same_dtype(data, weight, *bias)
        )

    def expand(self, data: Operand, weight: Operand, *bias: Operand) -> Any:
        axis, last = self._channel_axis, data.ndim - 1
        result = self._convolve(move_axis(data, axis, last), move_axis(weight, axis, 1))
        for vector in bias:
            result = result + vector
        return move_axis(result, last, axis)

    @property
    def _channel_axis(self) -> int:
        return self.layout.index("C") if self.layout else 1

    @property
    def _convolve(self) -> Convolve:
        zeros, ones = (0,) * len(self.kernel), (1,) * len(self.kernel)
        return Convolve(self.stride or ones, self.dilate or ones, self.pad or zeros, self.num_group)

    def _arrange(self, count: int, channels: int, space: Shape) -> Shape:
        return (count, channels, *space) if self._channel_axis == 1 else (count, *space, channels)

    def _check_attributes(self) -> None:
        rank = len(self.kernel)
        if rank not in _CHANNELS_FIRST:
            raise ArgumentError(f"expects a kernel of 1 to 3 dimensions, but got {self.kernel}.")
        if self.layout and len(self.layout) != rank + 2:
            raise ArgumentError(f"cannot use kernel {self.kernel} in layout {self.layout}.")
        if min(self.num_filter, self.num_group) < 1:
            raise ArgumentError(
                f"expects positive num_filter and num_group, but got {self.num_filter} and {self.num_group}."
            )
        for name, least in ("kernel", 1), ("stride", 1), ("dilate", 1), ("pad", 0):
            if (sizes := getattr(self, name)) and (len(sizes) != rank or min(sizes) < least):
                raise ArgumentError(f"expects {name} to be {rank} sizes of {least} or more, but got {sizes}.")
