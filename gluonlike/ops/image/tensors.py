"""Converting images to network inputs: normalized floats, with the channels first."""

from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import FLOAT32, ArrayType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_float
from gluonlike.ops.image.common import per_channel, require_image
from gluonlike.ops.math.casting import cast
from gluonlike.ops.tensor.shape import move_axis


class ToTensor(Op, name="_image_to_tensor"):
    """`data / 255` in float32, from shape ([batch,] height, width, channels) to one with channels first."""

    def expand(self, data: Operand) -> Any:
        require_image(data.type, or_batch=True)
        return cast(move_axis(data, data.ndim - 1, data.ndim - 3), FLOAT32) / 255

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return move_axis(cast(grad / 255, data.type.dtype), data.ndim - 3, data.ndim - 1)


class Normalize(Op, name="_image_normalize"):
    """`(data - mean) / std` for shape ([batch,] channels, height, width). Either may vary by channel."""

    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)

    def infer(self, data: ArrayType) -> ArrayType:
        require_float(data)
        if data.ndim not in (3, 4):
            raise ShapeError(f"expects shape ([batch,] channels, height, width), but got {data.shape}.")
        for name, values in ("mean", self.mean), ("std", self.std):
            if len(values) not in (1, data.shape[-3]):
                raise ShapeError(
                    f"got {len(values)} values of {name} for the {data.shape[-3]} channels of shape "
                    f"{data.shape}. The channels must come first, as to_tensor puts them."
                )
        if 0 in self.std:
            raise ArgumentError(f"cannot divide by std={self.std}.")
        return data

    def expand(self, data: Operand) -> Any:
        return (data - per_channel(self.mean, data)) / per_channel(self.std, data)

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return grad / per_channel(self.std, grad)
