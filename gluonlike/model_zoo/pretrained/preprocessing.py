"""Turning an image into a network's input."""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.core.context import cpu
from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.image import imresize
from gluonlike.ops.image.geometry import with_short_side

_LONGEST_SIDE = 8192
_MOST_OBLONG = 16


@dataclass(frozen=True)
class Preprocessing:
    """Called on a uint8 RGB image (height, width, 3), gives float32 (3, size, size) on the image's device.

    The image is scaled until its shorter side is `short_side`, and its middle is cut out. Without
    `short_side` it is stretched. Each channel then becomes `(x - mean) / std`, where x runs from 0 to 255.
    The defaults are ImageNet's. `interpolation` is "opencv-bilinear", as in MXNet, "pillow-bilinear" or
    "pillow-bicubic".
    """

    size: int
    short_side: int | None = None
    mean: Sequence[float] = (123.675, 116.28, 103.53)
    std: Sequence[float] = (58.395, 57.12, 57.375)
    interpolation: str = "opencv-bilinear"

    def __post_init__(self) -> None:
        # Plain numbers and tuples, so that it can be hashed, compared and written as JSON.
        vars(self).update(size=_side("size", self.size, 1))
        vars(self).update(mean=_per_channel("mean", self.mean), std=_per_channel("std", self.std))
        if self.short_side is not None:
            vars(self).update(short_side=_side("short_side", self.short_side, self.size))
        if min(self.std) <= 0:
            raise _refusal("std", "positive", self.std)
        if self.interpolation not in list(_RESIZERS):
            raise _refusal("interpolation", " or ".join(map(repr, _RESIZERS)), self.interpolation)

    def __call__(self, image: nd.NDArray | Array) -> nd.NDArray:
        ctx, pixels = (image.context, image.asnumpy()) if isinstance(image, nd.NDArray) else (cpu(), image)
        pixels = np.asarray(pixels)
        if pixels.dtype != np.uint8:
            raise DTypeError(f"Preprocessing expects uint8, as image.imread gives, but got {pixels.dtype}.")
        if pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
            raise ShapeError(f"Preprocessing expects the shape (height, width, 3), but got {pixels.shape}.")
        normalized = (self._square(pixels) - np.array(self.mean)) / np.array(self.std)
        result: nd.NDArray = nd.array(normalized.transpose(2, 0, 1), ctx, np.float32)
        return result

    def _square(self, pixels: Array) -> Array:
        resize = _RESIZERS[self.interpolation]
        if self.short_side is None:
            return resize(pixels, self.size, self.size)
        # Enlarging the whole of a thin strip could take gigabytes, for ends that are then cut off.
        longest = _MOST_OBLONG * min(pixels.shape[:2])
        pixels = _middle(pixels, longest)
        return _middle(resize(pixels, *with_short_side(pixels.shape[:2], self.short_side)), self.size)


def _middle(pixels: Array, side: int) -> Array:
    top, left = (max(length - side, 0) // 2 for length in pixels.shape[:2])
    return pixels[top : top + side, left : left + side]


def _opencv_bilinear(pixels: Array, height: int, width: int) -> Array:
    return np.asarray(imresize(nd.array(pixels, cpu(), np.uint8), width, height, interp=1))


def _pillow(method: str, pixels: Array, height: int, width: int) -> Array:
    from PIL import Image

    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling[method]))


_RESIZERS: dict[str, Callable[[Array, int, int], Array]] = {
    "opencv-bilinear": _opencv_bilinear,
    "pillow-bilinear": partial(_pillow, "BILINEAR"),
    "pillow-bicubic": partial(_pillow, "BICUBIC"),
}


def _side(option: str, value: Any, least: int) -> int:
    if not (isinstance(value, numbers.Integral) and least <= int(value) <= _LONGEST_SIDE):
        raise _refusal(option, f"a whole number from {least} to {_LONGEST_SIDE}", value)
    return int(value)


def _per_channel(option: str, values: Any) -> tuple[float, ...]:
    is_triple = isinstance(values, Sequence | np.ndarray) and len(values) == 3
    if not (is_triple and all(isinstance(each, numbers.Real) and math.isfinite(each) for each in values)):
        raise _refusal(option, "three finite numbers", values)
    return tuple(map(float, values))


def _refusal(option: str, expected: str, value: object) -> ArgumentError:
    return ArgumentError(f"Preprocessing expects {option} to be {expected}, but got {value!r}.")
