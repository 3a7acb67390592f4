"""Arithmetic on the colours of images of shape (height, width, channels). Integers become float32."""

from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.core.numpy_mode import nd_code
from gluonlike.core.types import kind_of
from gluonlike.errors import ShapeError


@nd_code
def color_normalize(src: Any, mean: Any, std: Any = None) -> Any:
    """`(src - mean) / std`, where either may be None, a number, or an array of one for each channel."""
    src = as_float(src)
    if mean is not None:
        src = src - beside(src, mean)
    return src if std is None else src / beside(src, std)


def mix_channels(src: Any, matrix: Any) -> Any:
    """`matrix @ pixel` for every RGB pixel."""
    require_rgb(src)
    src = as_float(src)
    return nd.dot(src, beside(src, np.transpose(matrix)))


def require_rgb(src: Any) -> None:
    if src.shape[-1] != 3:
        raise ShapeError(f"This needs an RGB image of shape (height, width, 3), but got {src.shape}.")


def as_float(src: Any) -> Any:
    return src if kind_of(np.dtype(src.dtype)) == "f" else src.astype("float32")


def beside(src: Any, values: Any) -> Any:
    """`values` in the type and on the device of `src`, which is left as it is for NumPy's arrays."""
    if isinstance(src, np.ndarray):
        return np.asarray(values, src.dtype)
    return nd.array(values, src.context, src.dtype)
