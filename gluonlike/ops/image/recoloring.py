"""Changes of colour by given amounts, as fused composites. Integers are clipped, then truncated."""

from typing import Any

import numpy as np

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import FLOAT32, ArrayType
from gluonlike.ops.image.common import per_channel
from gluonlike.ops.math import unary
from gluonlike.ops.math.binary import maximum, minimum
from gluonlike.ops.math.casting import cast
from gluonlike.ops.math.magnitudes import mean_over
from gluonlike.ops.math.selection import Clip, Select
from gluonlike.ops.math.weighting import weigh
from gluonlike.ops.primitives import SumOver, divide_axis, view
from gluonlike.ops.tensor.shape import move_axis

LUMA = 0.299, 0.587, 0.114
"""How much red, green and blue add to brightness, by ITU-R BT.601."""


class Recoloring(Op):
    """An image (height, width, channels) in other colours. The amounts are floats, and get no gradient."""

    inputs = ("data", "amounts")

    def recolor(self, planes: Operand, amounts: Operand) -> Any:
        """The change, on floating-point planes of shape (channels, height, width)."""
        raise NotImplementedError

    def transposed(self, grad: Operand, amounts: Operand) -> Any:
        """The gradient of `recolor`, for a change that a kernel makes to floats."""
        raise NotImplementedError

    def infer(self, data: ArrayType, amounts: ArrayType) -> ArrayType:
        return data

    def expand(self, data: Operand, amounts: Operand) -> Any:
        dtype = data.type.dtype
        planes = cast(move_axis(data, 2, 0), np.promote_types(dtype, FLOAT32))
        for step in self._steps(amounts):
            planes = self.recolor(planes, step)
            if not data.type.is_float:
                planes = unary.trunc(Clip(float(np.iinfo(dtype).min), float(np.iinfo(dtype).max))(planes))
        return move_axis(cast(planes, dtype), 0, 2)

    def backward(self, grad: Operand, out: Operand, data: Operand, amounts: Operand) -> Gradients:
        if not data.type.is_float:
            return None
        planes = move_axis(grad, 2, 0)
        for step in reversed(self._steps(amounts)):
            planes = self.transposed(planes, step)
        return move_axis(planes, 0, 2), None

    def _steps(self, amounts: Operand) -> list[Any]:
        return [amounts]


class ScaleColors(Recoloring, name="_scale_colors", in_mxnet=False):
    """`data` times one factor."""

    def recolor(self, planes: Operand, amounts: Operand) -> Any:
        return planes * amounts

    def transposed(self, grad: Operand, amounts: Operand) -> Any:
        return grad * amounts


class ShiftColors(Recoloring, name="_shift_colors", in_mxnet=False):
    """An RGB image plus one colour."""

    def recolor(self, planes: Operand, amounts: Operand) -> Any:
        return planes + view(amounts, (3, 1, 1))

    def transposed(self, grad: Operand, amounts: Operand) -> Any:
        return grad


class BlendColors(Recoloring, name="_blend_colors", in_mxnet=False):
    """`b * c * s * data + (1 - s) * grey + (1 - c) * mean(grey)`, for an RGB or grey image.

    The amounts are the factors of brightness, contrast and saturation: `b`, `c` and `s`. Each further three
    make another such step.
    """

    def recolor(self, planes: Operand, amounts: Operand) -> Any:
        grey = planes
        if planes.shape[0] == 3:
            red, green, blue = divide_axis(planes, 0, [1, 1, 1])
            grey = red * LUMA[0] + green * LUMA[1] + blue * LUMA[2]
        scale, base = self._terms(grey, amounts)
        return planes * scale + base

    def transposed(self, grad: Operand, amounts: Operand) -> Any:
        scale, base = self._terms(SumOver((0,))(grad), amounts)
        return grad * scale + (base * per_channel(LUMA, grad) if grad.shape[0] == 3 else base)

    def _steps(self, amounts: Operand) -> list[Any]:
        return divide_axis(view(amounts, (amounts.size,)), 0, [3] * (amounts.size // 3))

    def _terms(self, grey: Operand, amounts: Operand) -> tuple[Any, Any]:
        brightness, contrast, saturation = divide_axis(amounts, 0, [1, 1, 1])
        base = weigh(grey, 1 - saturation) + weigh(mean_over(grey, (1, 2)), 1 - contrast)
        return brightness * contrast * saturation, base


class TurnHue(Recoloring, name="_turn_hue", in_mxnet=False):
    """An RGB image with its hues moved by a number of turns. Pixels keep their highest and lowest level."""

    def recolor(self, planes: Operand, amounts: Operand) -> Any:
        red, green, blue = divide_axis(planes, 0, [1, 1, 1])
        high = maximum(maximum(red, green), blue)
        chroma = high - minimum(minimum(red, green), blue)
        divisor, select = chroma + (chroma == 0), Select()
        # Hues count in sixths of a turn from red.
        not_red = select(green == high, (blue - red) / divisor + 2, (red - green) / divisor + 4)
        hue = select(red == high, (green - blue) / divisor, not_red) + amounts * 6
        # A channel is highest within a sixth of its own hue, and lowest from two sixths away.
        away = hue - per_channel((0, 2, 4), planes)
        distance = abs(away - unary.floor(away / 6 + 0.5) * 6)
        return high - chroma * Clip(0.0, 1.0)(distance - 1)
