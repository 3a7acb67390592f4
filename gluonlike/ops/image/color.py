"""Operators that change the colours of one RGB or grey image. Integers are clipped, then truncated."""

import math
from typing import Any

import numpy as np

from gluonlike.core import effects
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import FLOAT32, Array, ArrayType, DType, kind_of
from gluonlike.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.ops.image.common import per_channel, require_image
from gluonlike.ops.math import unary
from gluonlike.ops.math.binary import maximum, minimum
from gluonlike.ops.math.casting import cast
from gluonlike.ops.math.magnitudes import mean_over
from gluonlike.ops.math.selection import Clip, Select
from gluonlike.ops.primitives import divide_axis, view
from gluonlike.ops.random.sampling import SeededNormal, SeededUniform, generator
from gluonlike.ops.tensor.shape import move_axis

LUMA = 0.299, 0.587, 0.114
"""How much red, green and blue add to brightness, by ITU-R BT.601."""

EIGENVALUES = 55.46, 4.794, 1.148
EIGENVECTORS = (-0.5675, 0.7192, 0.4009), (-0.5808, -0.0045, -0.814), (-0.5836, -0.6948, 0.4203)
"""The principal components of ImageNet's colours on a scale to 255, as columns."""

_COMPONENTS = np.multiply(EIGENVECTORS, EIGENVALUES)


class ColorAdjustment(Op):
    """A change of colours, computed on floating-point planes of shape (channels, height, width)."""

    def adjust(self, planes: Operand, dtype: DType) -> Any:
        """The new planes. `dtype` is that of the image."""
        raise NotImplementedError

    def expand(self, data: Operand) -> Any:
        require_image(data.type)
        if (dtype := data.type.dtype).kind == "b":
            raise DTypeError("expects numbers, but got bool. Convert it with astype().")
        planes = cast(move_axis(data, 2, 0), np.promote_types(dtype, FLOAT32))
        return move_axis(cast(_clipped(self.adjust(planes, dtype), dtype), dtype), 0, 2)


class RandomFactor(ColorAdjustment):
    min_factor: float
    max_factor: float

    def draw(self, planes: Operand) -> Any:
        _require_amounts(min_factor=self.min_factor, max_factor=self.max_factor)
        sampler = SeededUniform((1,), planes.type.dtype, self.min_factor, self.max_factor)
        return sampler(effects.draw_seed(planes))


class RandomBrightness(RandomFactor, name="_image_random_brightness"):
    """`f * data` for an image (height, width, channels), with `f` drawn evenly between the two factors."""

    def adjust(self, planes: Operand, dtype: DType) -> Any:
        return planes * self.draw(planes)


class RandomContrast(RandomFactor, name="_image_random_contrast"):
    """`f * data + (1 - f) * mean(grey)`, with `f` drawn evenly between the two factors."""

    def adjust(self, planes: Operand, dtype: DType) -> Any:
        factor = self.draw(planes)
        return planes * factor + mean_over(_grey(planes), (1, 2)) * (1 - factor)


class RandomSaturation(RandomFactor, name="_image_random_saturation"):
    """`f * data + (1 - f) * grey`, with `f` drawn evenly between the two factors."""

    def adjust(self, planes: Operand, dtype: DType) -> Any:
        factor = self.draw(planes)
        return planes if _is_grey(planes) else planes * factor + _grey(planes) * (1 - factor)


class RandomHue(RandomFactor, name="_image_random_hue"):
    """Every hue moved round the colour wheel by a number of turns drawn evenly between the two factors."""

    def adjust(self, planes: Operand, dtype: DType) -> Any:
        return _turn_hue(planes, self.draw(planes))


class SeededJitter(Op, name="_seeded_jitter", in_mxnet=False):
    """The factors of colour jitter: brightness, contrast and saturation in a random order, without branches.

    Each row of the result is a step, with a factor for each of the three, of which two at least are 1.
    Each change falls in one of `rounds` rounds of three steps, and is as likely to come before as after
    another, or a fourth change that is made between two rounds.
    """

    inputs = ("seed",)
    strengths: tuple[float, ...]
    rounds: int
    dtype: DType

    def infer(self, seed: ArrayType) -> ArrayType:
        return ArrayType((3 * self.rounds, 3), self.dtype)

    def forward(self, xp: Any, seed: Array) -> Array:
        amounts, times = generator(xp, seed).random((2, 4))
        steps = xp.argsort(xp.argsort(times[:3])) + (times[:3] > times[3]) * (3 * (self.rounds - 1))
        changes = (2 * amounts[:3] - 1) * xp.asarray(np.array(self.strengths))
        return 1 + changes * (xp.arange(3 * self.rounds)[:, None] == steps)


class RandomColorJitter(ColorAdjustment, name="_image_random_color_jitter"):
    """The four random changes in a random order: factors within `1 ± strength`, and up to `±hue` turns."""

    brightness: float
    contrast: float
    saturation: float
    hue: float

    def adjust(self, planes: Operand, dtype: DType) -> Any:
        _require_amounts(**self.attributes)
        strengths = self.brightness, self.contrast, 0.0 if _is_grey(planes) else self.saturation
        rounds, working = 2 if self.hue else 1, planes.type.dtype
        table = SeededJitter(strengths, rounds, working)(effects.draw_seed(planes))
        factors = divide_axis(view(table, (table.size,)), 0, [1] * table.size)
        for step in range(3 * rounds):
            if step == 3:
                turns = SeededUniform((1,), working, -self.hue, self.hue)(effects.draw_seed(planes))
                planes = _as_stored(_turn_hue(planes, turns), dtype)
            brightness, contrast, saturation = factors[3 * step : 3 * step + 3]
            grey = _grey(planes)
            base = grey * (1 - saturation) + mean_over(grey, (1, 2)) * (1 - contrast)
            planes = _as_stored(planes * (brightness * contrast * saturation) + base, dtype)
        return planes


class AdjustLighting(ColorAdjustment, name="_image_adjust_lighting"):
    """An RGB image on a scale to 255, plus `alpha[i]` times principal component `i` of ImageNet's colours."""

    alpha: tuple[float, ...]

    def adjust(self, planes: Operand, dtype: DType) -> Any:
        if len(self.alpha) != 3:
            raise ArgumentError(f"expects three values of alpha, but got {self.alpha}.")
        return (
            planes if _is_grey(planes) else planes + per_channel((_COMPONENTS @ self.alpha).tolist(), planes)
        )


class RandomLighting(ColorAdjustment, name="_image_random_lighting"):
    """`adjust_lighting`, with `alpha` drawn from a normal distribution of deviation `alpha_std`."""

    alpha_std: float = 0.05

    def adjust(self, planes: Operand, dtype: DType) -> Any:
        _require_amounts(alpha_std=self.alpha_std)
        if _is_grey(planes):
            return planes
        alpha = SeededNormal((3,), planes.type.dtype, 0.0, self.alpha_std)(effects.draw_seed(planes))
        pairs = zip(divide_axis(alpha, 0, [1, 1, 1]), _COMPONENTS.T.tolist(), strict=True)
        return planes + sum(weight * per_channel(component, planes) for weight, component in pairs)


def _require_amounts(**amounts: float) -> None:
    for name, amount in amounts.items():
        if not 0 <= amount < math.inf:
            raise ArgumentError(f"expects {name} to be finite and not negative, but got {amount}.")


def _is_grey(planes: Operand) -> bool:
    if (channels := planes.shape[0]) not in (1, 3):
        raise ShapeError(
            f"expects 1 or 3 channels on the last axis, but got {(*planes.shape[1:], channels)}."
        )
    return channels == 1


def _grey(planes: Operand) -> Any:
    if _is_grey(planes):
        return planes
    red, green, blue = divide_axis(planes, 0, [1, 1, 1])
    return red * LUMA[0] + green * LUMA[1] + blue * LUMA[2]


def _turn_hue(planes: Operand, turns: Operand) -> Any:
    """Each pixel keeps its highest and lowest level. Hues count in sixths of a turn from red."""
    if _is_grey(planes):
        return planes
    red, green, blue = divide_axis(planes, 0, [1, 1, 1])
    high = maximum(maximum(red, green), blue)
    chroma = high - minimum(minimum(red, green), blue)
    divisor, select = chroma + (chroma == 0), Select()
    not_red = select(green == high, (blue - red) / divisor + 2, (red - green) / divisor + 4)
    hue = select(red == high, (green - blue) / divisor, not_red) + turns * 6
    # A channel is highest within a sixth of its own hue, and lowest from two sixths away.
    away = hue - per_channel((0, 2, 4), planes)
    distance = abs(away - unary.floor(away / 6 + 0.5) * 6)
    return high - chroma * Clip(0.0, 1.0)(distance - 1)


def _clipped(planes: Operand, dtype: DType) -> Any:
    if kind_of(dtype) == "f":
        return planes
    return Clip(float(np.iinfo(dtype).min), float(np.iinfo(dtype).max))(planes)


def _as_stored(planes: Operand, dtype: DType) -> Any:
    return planes if kind_of(dtype) == "f" else unary.trunc(_clipped(planes, dtype))
