"""Records that hold a label, two ids and some content, which is usually an encoded image."""

import io
import struct
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError, DTypeError, FormatError, ShapeError
from gluonlike.formats.images import JPEG, Channels, decode_image

_HEADER = struct.Struct("<IfQQ")
_LABEL = np.dtype("<f4")
_CHANNELS: dict[int, Channels] = {-1: "stored", 0: "grey", 1: "color"}


class IRHeader(NamedTuple):
    """`label` is a number or an array. `flag` is the array's size, which `pack` fills in."""

    flag: int
    label: Any
    id: int
    id2: int


def pack(header: tuple[Any, ...], s: bytes) -> bytes:
    """A record of `header` and the content `s`. Labels are stored as float32."""
    _, label, first_id, second_id = header
    try:
        if isinstance(label, Real):
            return _HEADER.pack(0, label, first_id, second_id) + s
        labels = np.asarray(label).astype(_LABEL, casting="same_kind")
        return _HEADER.pack(labels.size, 0, first_id, second_id) + labels.tobytes() + s
    except (struct.error, TypeError, ValueError, OverflowError) as error:
        raise ArgumentError(
            f"pack needs numbers as the label, whole ids from 0 to 2**64 - 1, and bytes as the content, but "
            f"got {header!r:.120} and {type(s).__name__}: {error}."
        ) from None


def unpack(s: bytes) -> tuple[IRHeader, bytes]:
    """The header and the content of a record that `pack` made."""
    if s is None:
        raise ArgumentError("unpack got None, which is what read() returns after the last record.")
    if len(s) < _HEADER.size:
        raise FormatError(f"Cannot unpack a record of {len(s)} bytes: its header alone takes {_HEADER.size}.")
    header = IRHeader(*_HEADER.unpack_from(s))
    end = _HEADER.size + header.flag * _LABEL.itemsize
    if end > len(s):
        raise FormatError(
            f"Cannot unpack a record of {len(s):,} bytes that claims {header.flag:,} labels. It is damaged, "
            "or was not made by pack."
        )
    if header.flag:
        header = header._replace(label=np.frombuffer(s, _LABEL, header.flag, _HEADER.size).copy())
    return header, s[end:]


def pack_img(header: tuple[Any, ...], img: Any, quality: int = 95, img_fmt: str = ".jpg") -> bytes:
    """A record of `header` and an encoded image, whose channels come in OpenCV's order: BGR or BGRA.

    `quality` is 0 to 100 for ".jpg". For ".png" it is the level of compression, of which 9 is the highest.
    Values go from 0 to 255, except that gray uint16 keeps its 16 bits in a PNG.
    """
    from PIL import Image

    pixels = _as_pixels(img, img_fmt.lower())
    encoded = io.BytesIO()
    if img_fmt.lower() in (".jpg", ".jpeg"):
        image = Image.fromarray(pixels[..., :3] if pixels.ndim == 3 else pixels)
        image.save(encoded, "JPEG", quality=min(max(quality, 0), 100))
    elif img_fmt.lower() == ".png":
        Image.fromarray(pixels).save(encoded, "PNG", compress_level=min(max(quality, 0), 9))
    else:
        raise ArgumentError(f"img_fmt must be '.jpg' or '.png', but got {img_fmt!r}.")
    return pack(header, encoded.getvalue())


def unpack_img(s: bytes, iscolor: int = -1) -> tuple[IRHeader, Array]:
    """The header and the image of a record, as a NumPy array: (H, W) if gray, else (H, W, C) in BGR(A).

    `iscolor` is -1 for the channels and the depth that are stored. 1 gives three channels of uint8 and 0
    gives gray, and these two follow the EXIF orientation of JPEG and PNG, as OpenCV does.
    """
    if iscolor not in _CHANNELS:
        raise ArgumentError(f"iscolor must be -1, 0 or 1, but got {iscolor!r}.")
    header, content = unpack(s)
    upright = (*JPEG, "PNG") if iscolor >= 0 else ()
    pixels = decode_image(content, f"the image with id {header.id}", _CHANNELS[iscolor], upright)
    return header, _swap_red_and_blue(pixels[..., 0].copy() if pixels.shape[2] == 1 else pixels)


def _as_pixels(img: Any, img_fmt: str) -> Array:
    pixels = np.asarray(img)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise ShapeError(f"pack_img expects (height, width) and 1, 3 or 4 channels, but got {pixels.shape}.")
    is_deep_grey = pixels.dtype == np.uint16 and pixels.ndim == 2 and img_fmt == ".png"
    if pixels.dtype != np.uint8 and not is_deep_grey:
        if pixels.dtype.kind not in "biuf" or not (pixels.min() >= 0 and pixels.max() <= 255):
            raise DTypeError(f"pack_img expects values from 0 to 255, but this {pixels.dtype} has others.")
        pixels = np.rint(pixels).astype(np.uint8)
    return _swap_red_and_blue(pixels)


def _swap_red_and_blue(pixels: Array) -> Array:
    return pixels if pixels.ndim == 2 else pixels.take([2, 1, 0, 3][: pixels.shape[2]], axis=2)
