"""The pixels that MXNet gets from OpenCV. Labels and trained models depend on them, rounding included."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np

from gluonlike.core.types import Array
from gluonlike.formats.images.opening import (
    Channels,
    has_sixteen_bits,
    in_eight_bits,
    is_deep_grey,
    opened,
    refuse_deep_planes,
    turn_upright,
)

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile

JPEG = "JPEG", "MPO"
"""Pillow has another name for the JPEG files of cameras that add a second picture."""

_SRGB_GAMMA = 0.45455
_OPENCV_GREY = np.array([[4899], [9617], [1868]], np.int32)
_LIBPNG_GREY = np.array([[9797], [19234], [3737]], np.int32)

# Pillow keeps the high byte of 16-bit colour. Told the other byte order, it keeps the low one.
_LOW_BYTES = {
    **{
        f"{mode};16{order}": f"{mode};16{other}"
        for mode in ("RGB", "RGBA")
        for order, other in ("BL", "LB", "NB")
    },
    "LA;16B": "RGBA",
}


def decode_image(
    content: bytes, source: str, channels: Channels = "color", upright: Collection[str] = ()
) -> Array:
    """An array of shape (height, width, channels). Errors call the image `source`.

    "grey" gives one channel of uint8 and "color" three, without alpha. "stored" gives one, three or four
    as the file has them, in its own depth. Only the formats in `upright` follow their EXIF orientation,
    and TIFF, where it belongs to the format.
    """
    with opened(content, source) as image:
        layout = _raw_mode(image)
        if channels == "stored":
            refuse_deep_planes(image)
        if channels == "grey":
            image.draft("L", None)  # A JPEG holds its grey levels as they are.
        image.load()
        if image.format in upright:
            turn_upright(image)
        if is_deep_grey(image) and channels == "stored":
            return np.atleast_3d(np.asarray(image, np.uint16 if has_sixteen_bits(image) else None))
        if channels == "stored" and layout in _LOW_BYTES:
            return np.asarray(image, np.uint16) << 8 | _low_bytes(content, source, layout)
        pixels = np.atleast_3d(_own_channels(image))
        if channels == "stored":
            return pixels
        if pixels.shape[2] == 1:
            return pixels if channels == "grey" else pixels.repeat(3, axis=2)
        return _grey(pixels, image) if channels == "grey" else pixels[..., :3]


def _own_channels(image: "Image") -> Array:
    """Grey, RGB or RGBA, in 8 bits."""
    if is_deep_grey(image):
        return np.asarray(in_eight_bits(image))
    if image.mode in ("1", "L") or (image.mode == "LA" and image.format == "TIFF"):
        return np.asarray(image if image.mode == "L" else image.convert("L"))
    if image.mode == "CMYK":
        return _without_ink(np.asarray(image, np.uint16), image.format)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if mode == "RGBA" and image.format == "TIFF":
        return np.asarray(image.convert("RGBA").convert("RGBa"))  # libtiff multiplies colours by alpha.
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _without_ink(cmyk: Array, format: str | None) -> Array:
    inks, light = cmyk[..., :3], 255 - cmyk[..., 3:]
    if format in JPEG:
        return np.asarray(light - (inks * light >> 8), np.uint8)
    return np.dstack([(255 - inks) * light // 255, np.full_like(light, 255)]).astype(np.uint8)


def _grey(pixels: Array, image: "Image") -> Array:
    """0.299 R + 0.587 G + 0.114 B. libpng rounds it down, or mixes linear light if the file has a gamma."""
    colors = pixels[..., :3]
    if image.format != "PNG":
        return np.asarray((colors @ _OPENCV_GREY + (1 << 13)) >> 14, np.uint8)
    gamma = _SRGB_GAMMA if "srgb" in image.info else image.info.get("gamma") or 1
    if abs(gamma - 1) <= 0.05:
        return np.asarray(colors @ _LIBPNG_GREY >> 15, np.uint8)
    to_linear, from_linear = (
        np.rint(255 * np.linspace(0, 1, 256) ** power).astype(np.uint8) for power in (1 / gamma, gamma)
    )
    mixed = from_linear[(to_linear[colors] @ _LIBPNG_GREY + (1 << 14)) >> 15]
    return np.where((colors == colors[..., :1]).all(axis=2, keepdims=True), colors[..., :1], mixed)


def _raw_mode(image: "ImageFile") -> object:
    """Pillow's name for the layout of the file's samples. Loading forgets it."""
    arguments = image.tile[0][3] if image.tile else None
    return arguments[0] if isinstance(arguments, tuple) and arguments else arguments


def _low_bytes(content: bytes, source: str, layout: object) -> Array:
    other = _LOW_BYTES[str(layout)]
    with opened(content, source) as image:
        image.tile = [
            tile._replace(args=(other, *tile.args[1:]) if isinstance(tile.args, tuple) else other)
            for tile in image.tile
        ]
        pixels = np.asarray(image)
    return pixels[..., [1, 1, 1, 3]] if layout == "LA;16B" else pixels
