"""Rotating floating-point images with their channels first."""

import math
from collections.abc import Sequence
from typing import Any

from gluonlike import nd
from gluonlike.core import rng
from gluonlike.core.numpy_mode import nd_code
from gluonlike.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.ops.math.casting import accumulating
from gluonlike.ops.nn.warping import interpolate


@nd_code
def imrotate(src: Any, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False) -> Any:
    """An image of shape (channels, height, width), or a batch, turned counter-clockwise about its centre.

    A batch takes one angle, or an array of one for each image. The size stays, and the corners are filled
    with 0. `zoom_in` enlarges the image until none of that shows, and `zoom_out` shrinks it until all fits.
    """
    if zoom_in and zoom_out:
        raise ArgumentError("zoom_in and zoom_out exclude each other.")
    if src.ndim not in (3, 4) or 0 in src.shape:
        raise ShapeError(f"imrotate expects shape ([batch,] channels, height, width), but got {src.shape}.")
    if not src.type.is_float:
        raise DTypeError(f"imrotate expects floating-point images, but got {src.type.dtype}. Use to_tensor.")
    batch = src.astype(accumulating(src.type.dtype), copy=False).reshape(-1, *src.shape[-3:])
    count, _, height, width = batch.shape
    angles = nd.array(rotation_degrees, src.context, batch.dtype).reshape(-1, 1, 1) * (math.pi / 180)
    if len(angles) not in (1, count):
        raise ShapeError(f"imrotate got {len(angles)} angles for images of shape {src.shape}.")
    cos, sin = nd.cos(angles), nd.sin(angles)
    if zoom_in or zoom_out:
        growth = abs(cos) + abs(sin) * max(height / width, width / height)
        cos, sin = (cos / growth, sin / growth) if zoom_in else (cos * growth, sin * growth)
    middle_y, middle_x = (height - 1) / 2, (width - 1) / 2
    y = nd.arange(height, ctx=src.context, dtype=batch.dtype).reshape(1, -1, 1) - middle_y
    x = nd.arange(width, ctx=src.context, dtype=batch.dtype).reshape(1, 1, -1) - middle_x
    rotated = _sample(batch, x * sin + y * cos + middle_y, x * cos - y * sin + middle_x)
    return rotated.reshape(src.shape).astype(src.dtype, copy=False)


@nd_code
def random_rotate(
    src: Any, angle_limits: Sequence[float], zoom_in: bool = False, zoom_out: bool = False
) -> Any:
    """`imrotate`, with an angle for each image drawn evenly between the two limits."""
    low, high = angle_limits
    shares = rng.numpy_generator().random(src.shape[0] if src.ndim == 4 else 1)
    return imrotate(src, low + shares * (high - low), zoom_in, zoom_out)


def _sample(batch: Any, rows: Any, columns: Any) -> Any:
    """Bilinear samples, with 0 outside the images. The positions have shape (1 or batch, height, width)."""
    count, channels, height, width = batch.shape
    y, x = (each.broadcast_to((count, height, width)).reshape(count, -1) for each in (rows, columns))
    samples = interpolate(batch.transpose((0, 2, 3, 1)), y, x)
    return samples.reshape(count, height, width, channels).transpose((0, 3, 1, 2))
