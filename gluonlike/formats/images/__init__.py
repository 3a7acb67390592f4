"""Decoding image files, to MXNet's pixels or to the picture that a viewer shows. Pillow reads the formats."""

from gluonlike.formats.images.opening import Channels
from gluonlike.formats.images.shown import decode_as_shown
from gluonlike.formats.images.stored import JPEG, decode_image

__all__ = ["JPEG", "Channels", "decode_as_shown", "decode_image"]
