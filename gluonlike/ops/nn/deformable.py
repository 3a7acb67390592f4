"""Convolutions whose kernel elements move by learned offsets (Dai et al., 2017; Zhu et al., 2019)."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from gluonlike.core.op import REQUIRED, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_shape, same_dtype
from gluonlike.ops.math.casting import accumulating, cast
from gluonlike.ops.math.selection import Keep
from gluonlike.ops.nn import layouts
from gluonlike.ops.nn.convolution import Convolution, Convolve
from gluonlike.ops.nn.warping import interpolate
from gluonlike.ops.primitives import Narrow, Permute, view
from gluonlike.ops.tensor.creation import positions


class Deformable(Op):
    """A deformable im2col, followed by a 1x1 convolution of the columns."""

    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()
    num_filter: int = REQUIRED
    num_group: int = 1
    num_deformable_group: int = 1
    workspace: int = 1024
    no_bias: bool = False

    def read(self, image: Operand, y: Any, x: Any) -> Any:
        return interpolate(image, y, x)

    def input_names(self) -> tuple[str, ...]:
        return self.inputs[:-1] if self.no_bias else self.inputs

    def parameter_shapes(self, data: ArrayType, *others: ArrayType | None) -> Mapping[str, Shape]:
        return self._rigid.parameter_shapes(data)

    def infer(self, *types: ArrayType) -> ArrayType:
        if len(self.kernel) != 2:
            raise ArgumentError(f"expects a kernel of 2 dimensions, but got {self.kernel}.")
        given, groups = dict(zip(self.input_names(), types, strict=True)), self.num_deformable_group
        result = self._rigid.infer(given["data"], *types[self.inputs.index("weight") :])
        if groups < 1 or given["data"].shape[1] % groups:
            raise ShapeError(
                f"cannot divide {given['data'].shape[1]} channels into {groups} deformable groups."
            )
        batch, _, *space = result.shape
        for name, per_tap in ("offset", 2), ("mask", 1):
            if name in given:
                require_shape(name, given[name], (batch, groups * math.prod(self.kernel) * per_tap, *space))
        same_dtype(*types)
        return result

    def expand(self, *operands: Operand) -> Any:
        dtype = operands[0].type.dtype
        given = {
            name: cast(operand, accumulating(dtype))
            for name, operand in zip(self.input_names(), operands, strict=True)
        }
        (batch, channels, *space), output_space = given["data"].shape, given["offset"].shape[2:]
        groups, taps = self.num_deformable_group, math.prod(self.kernel)
        image = layouts.to_channels_last(view(given["data"], (batch * groups, channels // groups, *space)))
        values = self.read(image, *(self._positions(given["offset"], axis) for axis in range(2)))
        if "mask" in given:
            values = values * view(given["mask"], (*values.shape[:2], 1))
        values = view(values, (batch, groups, taps, math.prod(output_space), channels // groups))
        columns = view(Permute((0, 3, 1, 4, 2))(values), (batch, *output_space, channels * taps))
        weight = view(given["weight"], (self.num_filter, channels // self.num_group * taps, 1, 1))
        result = Convolve((1, 1), (1, 1), (0, 0), self.num_group)(columns, weight)
        return cast(layouts.from_channels_last(result if self.no_bias else result + given["bias"]), dtype)

    @property
    def _rigid(self) -> Convolution:
        return Convolution(self.kernel, self.stride, self.dilate, self.pad, self.num_filter, self.num_group)

    def _positions(self, offset: Operand, axis: int) -> Any:
        """Where each kernel element reads along an axis, as (batch * groups, taps * pixels)."""
        stride, dilate = ((sizes or (1, 1))[axis] for sizes in (self.stride, self.dilate))
        count, space = offset.shape[0] * self.num_deformable_group, offset.shape[2:]
        taps = positions(offset, self.kernel[axis], 4 - axis) * dilate
        corners = positions(offset, space[axis], 1 - axis) * stride - (self.pad or (0, 0))[axis]
        moves = Narrow(3, axis, 1)(view(offset, (count, *self.kernel, 2, *space)))
        return view(moves + cast(taps + corners, offset.type.dtype), (count, math.prod(self.kernel + space)))


class DeformableConvolution(Deformable, name="_contrib_DeformableConvolution"):
    """A 2-D `Convolution` in which each kernel element reads the image bilinearly, at its own offset.

    `offset` is (batch, num_deformable_group * taps * 2, *output), with y before x for each kernel element.
    The image is zero before its first pixel, and its last pixel reaches to the end of the axis.
    """

    inputs = ("data", "offset", "weight", "bias")
    layout: Literal["NCHW"] | None = None

    def read(self, image: Operand, y: Any, x: Any) -> Any:
        height, width = image.shape[1:3]
        is_inside = (y < 0) + (y >= height) + (x < 0) + (x >= width) == 0
        y, x = (Keep(size - 1)(1 - (at >= size - 1), at) for at, size in ((y, height), (x, width)))
        return Keep()(view(is_inside, (*y.shape, 1)), interpolate(image, y, x))


class ModulatedDeformableConvolution(Deformable, name="_contrib_ModulatedDeformableConvolution"):
    """`DeformableConvolution`, with each reading times `mask`, of shape (batch, groups * taps, *output).

    The image fades to zero within one pixel of every border.
    """

    inputs = ("data", "offset", "mask", "weight", "bias")
    im2col_step: int = 64
    layout: Literal["NCHW"] | None = None
