"""Decoding an image as a viewer shows it: upright, in 8 bits, and over white where it is transparent."""

import io
from typing import TYPE_CHECKING

import numpy as np

from gluonlike.core.types import Array
from gluonlike.formats.images.opening import Channels, in_eight_bits, is_deep_grey, opened, turn_upright

if TYPE_CHECKING:
    from PIL.Image import Image


def decode_as_shown(content: bytes, source: str, channels: Channels = "color") -> Array:
    """uint8 of shape (height, width, channels). Errors call the image `source`.

    "grey" gives one channel and "color" three. "stored" gives one or three as the file has them, or RGBA
    in place of the white background.
    """
    with opened(content, source) as image:
        if channels == "grey":
            image.draft("L", None)  # A JPEG holds its grey levels as they are.
        turn_upright(image)
        return np.atleast_3d(np.asarray(_converted(image, channels)))


def _converted(image: "Image", channels: Channels) -> "Image":
    from PIL import Image

    if is_deep_grey(image):
        image = _without_depth(image)
    elif image.mode == "CMYK":
        image = _without_ink(image)
    if image.has_transparency_data:
        image = image.convert("RGBA")
        if channels == "stored":
            return image
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    is_grey = channels == "grey" or (channels == "stored" and image.mode in ("1", "L"))
    if image.mode == "LAB":
        image = image.convert("RGB")
    mode = "L" if is_grey else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _without_depth(image: "Image") -> "Image":
    from PIL import Image

    grey = in_eight_bits(image)
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(np.asarray(image) != image.info["transparency"]))
    return grey


def _without_ink(image: "Image") -> "Image":
    """RGB for CMYK, through the printer's profile if the file has one that works."""
    if profile := image.info.get("icc_profile"):
        from PIL import ImageCms

        try:
            screen = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB") or image
        except ImageCms.PyCMSError:
            pass
    return image.convert("RGB")
