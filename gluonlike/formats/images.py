"""Decoding image files to the 8-bit pixels that a viewer shows. Pillow does the work."""

import io
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from gluonlike.core.errors import FormatError
from gluonlike.core.types import Array

if TYPE_CHECKING:
    from PIL.Image import Image

Channels = Literal["grey", "color", "stored"]

# Pillow knows more, but would run Ghostscript on a PostScript file.
_FORMATS = "JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "JPEG2000", "AVIF"

_LOOKALIKES = {
    b"version https://git-lfs": "it is a Git LFS pointer. Fetch the real file with `git lfs pull`",
    b"<!doctype html": "it is a web page, perhaps from a failed download",
    b"<html": "it is a web page, perhaps from a failed download",
}

_ORIENTATION_TAG = 0x0112
_UPRIGHT = {
    2: (0, 1, -1),
    3: (0, -1, -1),
    4: (0, -1, 1),
    5: (1, 1, 1),
    6: (1, 1, -1),
    7: (1, -1, -1),
    8: (1, -1, 1),
}
"""By EXIF orientation: whether to exchange rows and columns, then the step along each."""


def decode_image(content: bytes, source: str, channels: Channels = "color", upright: bool = True) -> Array:
    """The first frame as uint8 of shape (height, width, channels). Errors call the image `source`.

    "grey" gives one channel and "color" three, both over a white background. "stored" gives one or three as
    the file has them, or RGBA if it has transparency. `upright` follows the EXIF orientation.
    """
    from PIL import Image, UnidentifiedImageError

    Image.init()
    try:
        with Image.open(
            io.BytesIO(content), formats=[name for name in _FORMATS if name in Image.OPEN]
        ) as image:
            if channels == "grey":
                image.draft("L", None)  # A JPEG holds its grey levels as they are.
            image.load()
            pixels = np.atleast_3d(_converted(image, channels))
            orientation = _orientation(image) if upright else 1
    except UnidentifiedImageError:
        raise FormatError(f"Cannot decode {source}: {_describe_unknown(content)}.") from None
    except Image.DecompressionBombError as error:
        raise FormatError(f"Cannot decode {source}: {error} PIL.Image.MAX_IMAGE_PIXELS sets this.") from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's readers raise errors of many classes on damaged data.
        raise FormatError(f"Cannot decode {source}: it is damaged or cut short ({error}).") from error
    exchange, row_step, column_step = _UPRIGHT.get(orientation, (0, 1, 1))
    return (pixels.swapaxes(0, 1) if exchange else pixels)[::row_step, ::column_step]


def _converted(image: "Image", channels: Channels) -> Any:
    from PIL import Image

    if image.mode[0] in "IF":
        image = _in_eight_bits(image)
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


def _in_eight_bits(image: "Image") -> "Image":
    """Deep grey, which Pillow would clip at 255. Integers are white at 65535, and floats at 1."""
    from PIL import Image

    values = np.asarray(image)
    levels = np.rint(np.nan_to_num(values).clip(0, 1) * 255) if image.mode == "F" else values >> 8
    grey = Image.fromarray(levels.clip(0, 255).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(
            Image.fromarray(np.where(values == image.info["transparency"], 0, 255).astype(np.uint8))
        )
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


def _orientation(image: "Image") -> Any:
    try:
        return image.getexif().get(_ORIENTATION_TAG, 1)
    except (SyntaxError, ValueError):  # Viewers show an image whose notes are damaged.
        return 1


def _describe_unknown(content: bytes) -> str:
    if not content:
        return "it is empty"
    for start, fault in _LOOKALIKES.items():
        if content[:256].lstrip().lower().startswith(start):
            return fault
    return f"it is damaged, or in none of the formats {', '.join(_FORMATS)}. It starts with {content[:12]!r}"
