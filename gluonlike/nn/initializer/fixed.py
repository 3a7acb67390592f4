"""Deterministic initializers."""

import math
from typing import Any

import numpy as np

from gluonlike.core.types import Array
from gluonlike.errors import ShapeError
from gluonlike.nd import NDArray
from gluonlike.nn.initializer.base import Initializer, alias, register


@register
@alias("zeros")
class Zero(Initializer):
    """All zeros. Also called "zeros"."""

    def __init__(self) -> None:
        super().__init__()

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[:] = 0


@register
@alias("ones")
class One(Initializer):
    """All ones. Also called "ones"."""

    def __init__(self) -> None:
        super().__init__()

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[:] = 1


@register
class Constant(Initializer):
    """`value`: a number, or an array that broadcasts to the parameter's shape."""

    def __init__(self, value: Any) -> None:
        super().__init__(value=value)
        self.value = value

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[:] = self.value


@register
class LSTMBias(Initializer):
    """Zeros, except `forget_bias` for the forget gate, which is the second quarter."""

    def __init__(self, forget_bias: float = 1.0) -> None:
        super().__init__(forget_bias=forget_bias)
        self.forget_bias = forget_bias

    def _init_weight(self, name: str, arr: NDArray) -> None:
        units = arr.shape[0] // 4
        arr[:] = 0
        arr[units : 2 * units] = self.forget_bias


@register
class Bilinear(Initializer):
    """The kernel with which a transposed convolution interpolates. Shape: (in, out, height, width)."""

    def __init__(self) -> None:
        super().__init__()

    def _init_weight(self, name: str, arr: NDArray) -> None:
        if arr.ndim != 4:
            raise ShapeError(f"Bilinear expects a kernel with 4 axes, but {name!r} has shape {arr.shape}.")
        height, width = arr.shape[2:]
        # As in MXNet, the width sets the scale of both axes.
        scale = math.ceil(width / 2)
        centre = scale - (1 + scale % 2) / 2

        def tent(length: int) -> Array:
            return 1 - np.abs(np.arange(length) - centre) / scale

        arr[:] = np.broadcast_to(np.outer(tent(height), tent(width)), arr.shape)
