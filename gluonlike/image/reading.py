"""Images from files and bytes, as arrays of shape (height, width, channels) on the CPU."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from gluonlike.array.mutation import deliver
from gluonlike.array.ndarray import NDArray
from gluonlike.core.context import cpu
from gluonlike.core.numpy_mode import nd_code
from gluonlike.core.types import INT32
from gluonlike.errors import ArgumentError, DTypeError
from gluonlike.formats.images import Channels, decode_as_shown, decode_image
from gluonlike.support.files import StrPath

_IGNORE_ORIENTATION = 128
"""OpenCV's flag, which MXNet adds by itself."""
_CHANNELS: dict[int, Channels] = {-1: "stored", 0: "grey", 1: "color"}


@nd_code
def imread(
    filename: StrPath,
    flag: int = 1,
    to_rgb: bool = True,
    out: NDArray | None = None,
    *,
    as_shown: bool = False,
) -> Any:
    """The pixels that a file stores, as in MXNet: alpha is dropped, and an EXIF orientation is ignored.

    `as_shown` gives the picture that a viewer shows instead: upright, and over white where it is transparent.
    `flag` is 1 for three channels of uint8, 0 for one of grey, and -1 for the file's own channels and depth,
    with 16 bits as int32. Without `to_rgb`, the order is blue, green, red.
    """
    image = decode(Path(filename).read_bytes(), f"'{os.fspath(filename)}'", flag, to_rgb, as_shown)
    return image if out is None else deliver(image, out)


@nd_code
def imdecode(
    buf: Any, flag: int = 1, to_rgb: bool = True, out: NDArray | None = None, *, as_shown: bool = False
) -> Any:
    """`imread` for the contents of a file: bytes, or an array of them."""
    if isinstance(buf, NDArray | np.ndarray):
        buf = np.asarray(buf).astype(np.uint8).tobytes()
    if not isinstance(buf, bytes | bytearray | memoryview):
        raise DTypeError(f"imdecode expects bytes, but got {type(buf).__name__}. For a path, use imread.")
    image = decode(bytes(buf), "the image", flag, to_rgb, as_shown)
    return image if out is None else deliver(image, out)


def decode(
    content: bytes, source: str, flag: int = 1, to_rgb: bool = True, as_shown: bool = False
) -> NDArray:
    """`imdecode`, with errors that call the image `source`."""
    if flag in (_IGNORE_ORIENTATION, _IGNORE_ORIENTATION + 1):
        if as_shown:
            raise ArgumentError(f"flag={flag} ignores the orientation, but as_shown follows it. Pass one.")
        flag -= _IGNORE_ORIENTATION
    if flag not in _CHANNELS:
        raise ArgumentError(
            f"flag must be 1 (colour), 0 (grey) or -1 (the file's own channels), but got {flag!r}."
        )
    pixels = (decode_as_shown if as_shown else decode_image)(content, source, _CHANNELS[flag])
    if not to_rgb and pixels.shape[2] > 1:
        pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    return NDArray._from_values(pixels, INT32 if pixels.dtype == np.uint16 else pixels.dtype, cpu())
