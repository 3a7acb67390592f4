"""Images from files and bytes, as uint8 arrays of shape (height, width, channels) on the CPU."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from gluonlike.core.context import cpu
from gluonlike.core.errors import ArgumentError, DTypeError
from gluonlike.core.files import StrPath
from gluonlike.formats.images import Channels, decode_image
from gluonlike.frontend.ndarray import NDArray
from gluonlike.frontend.writes import deliver

_IGNORE_ORIENTATION = 128
_CHANNELS: dict[int, Channels] = {-1: "stored", 0: "grey", 1: "color"}


def imread(filename: StrPath, flag: int = 1, to_rgb: bool = True, out: NDArray | None = None) -> Any:
    """The image in a file, as a viewer shows it: upright, in 8 bits, and over white where it is transparent.

    `flag` is 1 for three channels, 0 for one of grey, and -1 for those that the file has, alpha included.
    Adding 128 to 0 or 1 ignores the EXIF orientation. Without `to_rgb`, the order is blue, green, red.
    """
    image = decode(Path(filename).read_bytes(), f"'{os.fspath(filename)}'", flag, to_rgb)
    return image if out is None else deliver(image, out)


def imdecode(buf: Any, flag: int = 1, to_rgb: bool = True, out: NDArray | None = None) -> Any:
    """`imread` for the contents of a file: bytes, or an array of them."""
    if isinstance(buf, NDArray | np.ndarray):
        buf = np.asarray(buf).astype(np.uint8).tobytes()
    if not isinstance(buf, bytes | bytearray | memoryview):
        raise DTypeError(f"imdecode expects bytes, but got {type(buf).__name__}. For a path, use imread.")
    image = decode(bytes(buf), "the image", flag, to_rgb)
    return image if out is None else deliver(image, out)


def decode(content: bytes, source: str, flag: int = 1, to_rgb: bool = True) -> NDArray:
    """`imdecode`, with errors that call the image `source`."""
    upright = flag not in (_IGNORE_ORIENTATION, _IGNORE_ORIENTATION + 1)
    if upright and flag not in _CHANNELS:
        raise ArgumentError(
            f"flag must be 1 (colour), 0 (grey) or -1 (the file's own channels), but got {flag!r}. "
            f"Adding {_IGNORE_ORIENTATION} to 0 or 1 ignores the orientation."
        )
    pixels = decode_image(content, source, _CHANNELS[flag if upright else flag % 2], upright)
    if not to_rgb and pixels.shape[2] > 1:
        pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    return NDArray._from_values(pixels, pixels.dtype, cpu())
