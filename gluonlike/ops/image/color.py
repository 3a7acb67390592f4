"""Operators that change the colours of one RGB or grey image. Integers are clipped, then truncated."""

import math
from typing import Any

import numpy as np

from gluonlike.core import effects
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import FLOAT32, Array, ArrayType, DType
from gluonlike.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.ops.image.common import per_channel, require_image
from gluonlike.ops.image.recoloring import BlendColors, ScaleColors, ShiftColors, TurnHue
from gluonlike.ops.math.casting import cast
from gluonlike.ops.primitives import Join, divide_axis, filled
from gluonlike.ops.random.sampling import Seeded, SeededUniform, generator

EIGENVALUES = 55.46, 4.794, 1.148
EIGENVECTORS = (-0.5675, 0.7192, 0.4009), (-0.5808, -0.0045, -0.814), (-0.5836, -0.6948, 0.4203)
"""The principal components of ImageNet's colours on a scale to 255, as columns."""

_COMPONENTS = np.multiply(EIGENVECTORS, EIGENVALUES)


class ColorAdjustment(Op):
    def adjust(self, image: Operand, working: DType) -> Any:
        """The new image. `working` is the floating-point type in which to compute it."""
        raise NotImplementedError

    def expand(self, data: Operand) -> Any:
        require_image(data.type)
        if (dtype := data.type.dtype).kind == "b":
            raise DTypeError("expects numbers, but got bool. Convert it with astype().")
        working = np.promote_types(dtype, FLOAT32)
        return cast(self.adjust(cast(data, working) if data.type.is_float else data, working), dtype)


class RandomFactor(ColorAdjustment):
    min_factor: float
    max_factor: float

    def draw(self, image: Operand, working: DType) -> Any:
        _require_amounts(min_factor=self.min_factor, max_factor=self.max_factor)
        return SeededUniform((1,), working, self.min_factor, self.max_factor)(effects.draw_seed(image))


class RandomBrightness(RandomFactor, name="_image_random_brightness"):
    """`f * data` for an image (height, width, channels), with `f` drawn evenly between the two factors."""

    def adjust(self, image: Operand, working: DType) -> Any:
        return ScaleColors()(image, self.draw(image, working))


class RandomContrast(RandomFactor, name="_image_random_contrast"):
    """`f * data + (1 - f) * mean(grey)`, with `f` drawn evenly between the two factors."""

    def adjust(self, image: Operand, working: DType) -> Any:
        _require_grey_or_rgb(image)
        one = filled(factor := self.draw(image, working), 1)
        return BlendColors()(image, Join(0)(one, factor, one))


class RandomSaturation(RandomFactor, name="_image_random_saturation"):
    """`f * data + (1 - f) * grey`, with `f` drawn evenly between the two factors."""

    def adjust(self, image: Operand, working: DType) -> Any:
        one = filled(factor := self.draw(image, working), 1)
        return image if _is_grey(image) else BlendColors()(image, Join(0)(one, one, factor))


class RandomHue(RandomFactor, name="_image_random_hue"):
    """Every hue moved round the colour wheel by a number of turns drawn evenly between the two factors."""

    def adjust(self, image: Operand, working: DType) -> Any:
        turns = self.draw(image, working)
        return image if _is_grey(image) else TurnHue()(image, turns)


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

    def adjust(self, image: Operand, working: DType) -> Any:
        _require_amounts(**self.attributes)
        strengths = self.brightness, self.contrast, 0.0 if _is_grey(image) else self.saturation
        table = SeededJitter(strengths, 2 if self.hue else 1, working)(effects.draw_seed(image))
        if not self.hue:
            return BlendColors()(image, table)
        before, after = divide_axis(table, 0, [3, 3])
        turns = SeededUniform((1,), working, -self.hue, self.hue)(effects.draw_seed(image))
        image = BlendColors()(image, before)
        return BlendColors()(image if _is_grey(image) else TurnHue()(image, turns), after)


class AdjustLighting(ColorAdjustment, name="_image_adjust_lighting"):
    """An RGB image on a scale to 255, plus `alpha[i]` times principal component `i` of ImageNet's colours."""

    alpha: tuple[float, ...]

    def adjust(self, image: Operand, working: DType) -> Any:
        if len(self.alpha) != 3:
            raise ArgumentError(f"expects three values of alpha, but got {self.alpha}.")
        if _is_grey(image):
            return image
        return ShiftColors()(image, per_channel((_COMPONENTS @ self.alpha).tolist(), image, working))


class SeededLighting(Seeded, name="_seeded_lighting", in_mxnet=False):
    """A colour that mixes the principal components, with normal weights of deviation `scale`."""

    scale: float

    def forward(self, xp: Any, seed: Array) -> Array:
        alpha = generator(xp, seed).standard_normal(self.shape, self.dtype) * self.scale
        return (xp.asarray(_COMPONENTS) * alpha).sum(1)


class RandomLighting(ColorAdjustment, name="_image_random_lighting"):
    """`adjust_lighting`, with `alpha` drawn from a normal distribution of deviation `alpha_std`."""

    alpha_std: float = 0.05

    def adjust(self, image: Operand, working: DType) -> Any:
        _require_amounts(alpha_std=self.alpha_std)
        if _is_grey(image):
            return image
        return ShiftColors()(image, SeededLighting((3,), working, self.alpha_std)(effects.draw_seed(image)))


def _require_amounts(**amounts: float) -> None:
    for name, amount in amounts.items():
        if not 0 <= amount < math.inf:
            raise ArgumentError(f"expects {name} to be finite and not negative, but got {amount}.")


def _require_grey_or_rgb(image: Operand) -> None:
    if image.shape[2] not in (1, 3):
        raise ShapeError(f"expects 1 or 3 channels on the last axis, but got {image.shape}.")


def _is_grey(image: Operand) -> bool:
    _require_grey_or_rgb(image)
    return image.shape[2] == 1
