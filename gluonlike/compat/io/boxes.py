"""The labels of detection.

An object is a row of its class, the left, top, right and bottom of its box as fractions of the image, and
anything else. A window is a box in the same terms, and may reach beyond the image.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonlike.core.types import Array
from gluonlike.errors import FormatError

BOX = slice(1, 5)


def split_label(label: Any, source: str) -> tuple[Array, Array]:
    """The header and the objects of a flat label, which starts with the width of each."""
    values = np.array(label, np.float32).ravel()
    header, width = values[:2].tolist() if values.size >= 2 else (0.0, 0.0)
    is_whole = header.is_integer() and width.is_integer()
    if not (is_whole and 2 <= header <= values.size and width >= 5) or (values.size - header) % width:
        raise FormatError(
            f"The label of {source} has {values.size} numbers, and starts with {values[:2].tolist()}. It "
            "should be a header that starts with its own width and an object's, then whole objects, as in "
            "[2, 5, class, left, top, right, bottom]."
        )
    return values[: int(header)], values[int(header) :].reshape(-1, int(width))


def areas(boxes: Array) -> Array:
    sides = np.maximum(boxes[..., 2:] - boxes[..., :2], 0)
    return sides[..., 0] * sides[..., 1]


def shared_areas(objects: Array, window: Sequence[float]) -> Array:
    """How much of the image each object has in common with `window`."""
    return areas(np.clip(objects[:, BOX], np.tile(window[:2], 2), np.tile(window[2:], 2)))


def coverage(objects: Array, window: Sequence[float]) -> Array:
    """The share of each object that lies in `window`."""
    return shared_areas(objects, window) / np.maximum(areas(objects[:, BOX]), 1e-12)


def seen_through(objects: Array, window: Sequence[float]) -> Array:
    """The objects of an image that shows `window` of the old one. Boxes end at its edges."""
    left, top, right, bottom = window
    moved = objects.copy()
    moved[:, BOX] = np.clip((objects[:, BOX] - [left, top] * 2) / ([right - left, bottom - top] * 2), 0, 1)
    return moved


def mirrored(objects: Array) -> Array:
    flipped = objects.copy()
    flipped[:, [1, 3]] = 1 - objects[:, [3, 1]]
    return flipped


def window_of(x: int, y: int, w: int, h: int, image_shape: Sequence[int]) -> list[float]:
    """The `w` by `h` pixels from column `x` and row `y` on."""
    height, width = image_shape[:2]
    return [x / width, y / height, (x + w) / width, (y + h) / height]
