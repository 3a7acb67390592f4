"""Opening an image file for either decoder: error messages, bit depth and EXIF orientation."""

import contextlib
import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import numpy as np

from gluonlike.errors import FormatError
from gluonlike.formats.lookalikes import HEAD_SIZE, lookalike_fault
from gluonlike.support.messages import in_python

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile

Channels = Literal["grey", "color", "stored"]

# Pillow knows more, but would run Ghostscript on a PostScript file.
_FORMATS = "JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "JPEG2000", "AVIF"


@contextlib.contextmanager
def opened(content: bytes, source: str) -> Iterator["ImageFile"]:
    """The first frame, not yet loaded. A fault in the block is a `FormatError` that calls it `source`."""
    from PIL import Image, UnidentifiedImageError

    Image.init()
    formats = [name for name in _FORMATS if name in Image.OPEN]
    try:
        with Image.open(io.BytesIO(content), formats=formats) as image:
            if image.info.get("compression") == "raw":
                refuse_deep_planes(image)
            yield image
    except UnidentifiedImageError:
        raise FormatError(f"Cannot decode {source}: {_describe_unknown(content)}.") from None
    except Image.DecompressionBombError as error:
        remedy = in_python("PIL.Image.MAX_IMAGE_PIXELS sets this.", "Scale it down.")
        raise FormatError(f"Cannot decode {source}: {error} {remedy}") from None
    except FormatError as error:
        raise FormatError(f"Cannot decode {source}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's readers raise errors of many classes on damaged data.
        raise FormatError(f"Cannot decode {source}: it is damaged or cut short ({error}).") from error


def refuse_deep_planes(image: "Image") -> None:
    """Pillow misreads a TIFF with a 16-bit plane for each colour, but for a compressed one's high bytes."""
    from PIL.ExifTags import Base

    tags = getattr(image, "tag_v2", {})
    if tags.get(Base.PlanarConfiguration) == 2 and tags.get(Base.BitsPerSample, ())[:2] == (16, 16):
        raise FormatError("its 16-bit colours lie in separate planes. Save it interleaved, or as PNG.")


def turn_upright(image: "Image") -> None:
    """Load `image`, and follow its EXIF orientation."""
    from PIL import ExifTags, ImageOps

    image.load()
    with contextlib.suppress(SyntaxError, ValueError):  # Damaged metadata does not spoil the pixels.
        exif = image.getexif()
        for tag in set(exif) - {ExifTags.Base.Orientation}:
            del exif[tag]  # Pillow writes the tags anew, and fails on odd ones that cameras store.
        ImageOps.exif_transpose(image, in_place=True)


def is_deep_grey(image: "Image") -> bool:
    return image.mode[0] in "IF"


def has_sixteen_bits(image: "Image") -> bool:
    """Whether deep grey is unsigned 16-bit. Pillow widens that to 32 bits in some formats, but not TIFF."""
    return image.mode.startswith("I;16") or (image.mode == "I" and image.format != "TIFF")


def in_eight_bits(image: "Image") -> "Image":
    """Deep grey, which Pillow would clip: the high byte of 16 bits, or else values that fit."""
    from PIL import Image

    values = np.asarray(image)
    if has_sixteen_bits(image):
        return Image.fromarray((values >> 8).astype(np.uint8))
    white = 1 if image.mode == "F" else 255
    if not (values.min() >= 0 and values.max() <= white):
        remedy = in_python("Read its own values with the flag -1.", "Save it with 8 or 16 bits.")
        raise FormatError(
            f"its {values.dtype} values go from {values.min():g} to {values.max():g}, and only those from 0 "
            f"to {white} have a meaning in 8 bits. {remedy}"
        )
    return Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))


def _describe_unknown(content: bytes) -> str:
    if fault := lookalike_fault(content[:HEAD_SIZE]):
        return f"{fault}. The image formats are {', '.join(_FORMATS)}"
    return f"it is damaged, or in none of the formats {', '.join(_FORMATS)}. It starts with {content[:12]!r}"
