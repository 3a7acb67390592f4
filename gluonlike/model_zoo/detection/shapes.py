"""Generated pictures of shapes, on which a small detector learns in seconds."""

from collections.abc import Callable

import numpy as np

from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError

_OUTLINES: dict[str, Callable[[Array, Array], Array]] = {
    "rectangle": lambda x, y: np.maximum(abs(x), abs(y)) <= 1,
    "ellipse": lambda x, y: x * x + y * y <= 1,
    "triangle": lambda x, y: 2 * abs(x) <= y + 1,
}
"""Whether a point is inside each shape, which spans -1 to 1 both ways."""

SHAPE_CLASSES = tuple(_OUTLINES)
_LEAST_SIDE = 16
_TRIES_PER_OBJECT = 4


def generate_shapes(count: int, side: int = 48, max_objects: int = 3, seed: int = 0) -> tuple[Array, Array]:
    """Images (count, 3, side, side) from 0 to 1, and labels (count, max_objects, 5), both float32.

    Each image has one to `max_objects` of `SHAPE_CLASSES` in random colours on dark noise. They are a quarter
    to a half of `side` across, and do not overlap. A label is left, top, right, bottom and class, or all -1.
    """
    if count < 0 or side < _LEAST_SIDE or max_objects < 1:
        raise ArgumentError(
            f"generate_shapes expects a count of 0 or more, a side of {_LEAST_SIDE} or more and an object "
            f"or more, but got count={count}, side={side} and max_objects={max_objects}."
        )
    random = np.random.default_rng(seed)
    images = 0.25 * random.random((count, 3, side, side), np.float32)
    labels = np.full((count, max_objects, 5), -1, np.float32)
    for image, rows in zip(images, labels, strict=True):
        for number, box in enumerate(_separate_boxes(random, side, int(random.integers(max_objects)) + 1)):
            kind = random.integers(len(SHAPE_CLASSES))
            _paint(image, box, SHAPE_CLASSES[kind], random.uniform(0.4, 1, (3, 1)))
            rows[number] = *box, kind
    return images, labels


def _separate_boxes(random: np.random.Generator, side: int, most: int) -> list[Array]:
    boxes: list[Array] = []
    for size in random.integers(side // 4, side // 2, (most * _TRIES_PER_OBJECT, 2), endpoint=True):
        start = random.integers(side - size, endpoint=True)
        if all((start > box[2:]).any() or (start + size < box[:2]).any() for box in boxes):
            boxes.append(np.concatenate([start, start + size]))
        if len(boxes) == most:
            break
    return boxes


def _paint(image: Array, box: Array, shape: str, colour: Array) -> None:
    left, top, right, bottom = box
    x, y = ((2 * np.arange(length) + 1) / length - 1 for length in (right - left, bottom - top))
    image[:, top:bottom, left:right][:, _OUTLINES[shape](x, y[:, None])] = colour
