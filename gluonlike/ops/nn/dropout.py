"""Dropout."""

import math
from typing import Any, Literal

from gluonlike.core import effects
from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType, Shape
from gluonlike.errors import ArgumentError
from gluonlike.ops.checks import normalize_axis, require_float
from gluonlike.ops.primitives import filled


def random_bits(position: Any, low_key: Any, high_key: Any) -> Any:
    """Hash an unsigned 32-bit position. The same arithmetic serves arrays and kernels."""
    bits = position
    for key in low_key, high_key:
        bits = bits ^ key
        bits = (bits ^ bits >> 16) * 0x7FEB352D
        bits = (bits ^ bits >> 15) * 0x846CA68B
        bits = bits ^ bits >> 16
    return bits


class SeededDropout(Op, name="_seeded_dropout", in_mxnet=False):
    """Dropout as a pure function of a key. Backward computes the mask again instead of keeping it."""

    inputs = ("data", "seed")
    saves = ("seed",)
    p: float

    @property
    def threshold(self) -> int:
        """An element stays if the top 24 of its random bits reach this."""
        return math.ceil(self.p * 2**24)

    @property
    def scale(self) -> float:
        return 1 / (1 - self.p) if self.p < 1 else 0.0

    def infer(self, data: ArrayType, seed: ArrayType) -> ArrayType:
        return data

    def forward(self, xp: Any, data: Array, seed: Array) -> Array:
        bits = random_bits(xp.arange(data.size, dtype=xp.uint32), *seed.view(xp.uint32))
        return data.reshape(-1) * ((bits >> 8 >= self.threshold) * data.dtype.type(self.scale))

    def backward(self, grad: Operand, out: Operand, data: Operand, seed: Operand) -> Gradients:
        return self(grad, seed), None


class Dropout(Op, name="Dropout"):
    """In training mode, zero each element with probability `p` and scale the rest by `1 / (1 - p)`.

    One mask is shared along `axes`. With `mode="always"` it also acts outside training.
    """

    p: float = 0.5
    mode: Literal["training", "always"] = "training"
    axes: Shape = ()
    cudnn_off: bool | None = False

    def infer(self, data: ArrayType) -> ArrayType:
        if not 0 <= self.p <= 1:
            raise ArgumentError(f"expects a probability between 0 and 1, but got {self.p}.")
        require_float(data)
        self._mask_type(data)
        return data

    def expand(self, data: Operand) -> Any:
        if self.p == 0 or not (self.mode == "always" or effects.is_training()):
            return data
        drop, seed = SeededDropout(self.p), effects.draw_seed(data)
        return (
            data * drop(filled(data, 1, self._mask_type(data.type)), seed) if self.axes else drop(data, seed)
        )

    def _mask_type(self, data: ArrayType) -> ArrayType:
        shared = [normalize_axis(axis, data.ndim) for axis in self.axes]
        return data.with_shape(*(1 if axis in shared else size for axis, size in enumerate(data.shape)))
