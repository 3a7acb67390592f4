"""Pictures with labelled boxes."""

import colorsys
from collections.abc import Sequence

import numpy as np

from gluonlike.core.types import Array
from gluonlike.errors import DTypeError, ShapeError
from gluonlike.model_zoo.detection.results import Detection
from gluonlike.nd import NDArray

_GOLDEN_TURN = 0.618
"""A step around the colour wheel that keeps neighbouring classes far apart."""


def draw_detections(image: NDArray | Array, detections: Sequence[Detection]) -> Array:
    """A copy of a uint8 RGB image (height, width, 3), with each box, name and score in its class's colour."""
    from PIL import Image, ImageDraw, ImageFont

    pixels = image.asnumpy() if isinstance(image, NDArray) else image
    if pixels.dtype != np.uint8:
        raise DTypeError(f"draw_detections expects a uint8 image, but got {pixels.dtype}.")
    if pixels.ndim != 3 or pixels.shape[2] != 3:
        raise ShapeError(f"draw_detections expects the shape (height, width, 3), but got {pixels.shape}.")
    picture = Image.fromarray(pixels)
    pen, line = ImageDraw.Draw(picture), max(1, round(min(picture.size) / 200))
    font = ImageFont.load_default(max(11, 7 * line))
    best_on_top = sorted(detections, key=lambda detection: detection.score)
    for detection in best_on_top:
        pen.rectangle(detection.box, outline=_colour(detection.id), width=line)
    for detection in best_on_top:
        label = " ".join([*detection.name.split(), f"{detection.score:.2f}"])
        width, height = (edge + 2 * line for edge in font.getbbox(label)[2:])
        left = max(0, min(detection.box[0], picture.width - width))
        top = max(0, detection.box[1] - height)
        pen.rectangle((left, top, left + width, top + height), fill=_colour(detection.id))
        pen.text((left + line, top), label, "black", font)
    return np.array(picture)


def _colour(id: int) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb((0.3 + id * _GOLDEN_TURN) % 1, 0.6, 1))
