"""What the image operators share. Messages continue the operator's name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonlike.core import dispatch
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType, DType
from gluonlike.errors import ShapeError


class ChannelValues(Op, name="_channel_values", in_mxnet=False):
    """A number for each channel, in shape (channels, 1, 1)."""

    inputs = ()
    values: tuple[float, ...]
    dtype: DType

    def infer(self) -> ArrayType:
        return ArrayType((len(self.values), 1, 1), self.dtype)

    def forward(self, xp: Any) -> Array:
        return xp.asarray(np.array(self.values, self.dtype))


def per_channel(values: Sequence[float], like: Operand, dtype: DType | None = None) -> Any:
    dtype = like.type.dtype if dtype is None else dtype
    return dispatch.create_like(ChannelValues(tuple(values), dtype), like)


def require_image(data: ArrayType, or_batch: bool = False) -> None:
    if data.ndim not in (3, 3 + or_batch):
        batch = ", or a batch of them" if or_batch else ""
        raise ShapeError(f"expects an image of shape (height, width, channels){batch}, but got {data.shape}.")
    if 0 in data.shape[-3:]:
        raise ShapeError(f"expects an image of at least one pixel and channel, but got shape {data.shape}.")
