"""The arithmetic of quantized models. It is exact or correctly rounded, so every device gives the same bits.

An activation is a uint8 value `q` that stands for `(q - zero_point) * scale`. Weights are int8.
"""

import math
from typing import Any

import numpy as np

from gluonlike.core.types import FLOAT32, UINT8, Array, ArrayType, DType, Shape
from gluonlike.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.ops.elementwise import Elementwise, Math, Number, RowWise
from gluonlike.ops.nn.convolution import Convolve, Sliding
from gluonlike.ops.nn.pooling import Windowed

UINT8_MAX = 255
LONGEST_SUM = (2**31 - 1) // (UINT8_MAX * 128)
"""The most products that 32 bits can always add up."""
SMALLEST_SCALE = 2.0**-126
"""The reciprocal of any less would not be finite."""
_ROUNDER = 1.5 * 2**23
"""A float32 near this has no fraction, so adding it rounds, with ties to even."""


class AffineConversion(Elementwise):
    scale: float = 1.0
    zero_point: int = 0

    def _converted(self, data: ArrayType, source: DType, target: DType) -> ArrayType:
        require_dtype("data", data, source)
        check_zero_point(self.zero_point)
        if not SMALLEST_SCALE <= self.scale <= float(np.finfo(FLOAT32).max):
            raise ArgumentError(f"expects a positive scale that float32 can hold, but got {self.scale}.")
        return ArrayType(data.shape, target)


class Encode(AffineConversion, name="_contrib_int8_encode"):
    """Quantize to uint8: `round(data / scale) + zero_point`, clipped to 0 to 255. NaN gives 0."""

    def infer(self, data: ArrayType) -> ArrayType:  # type: ignore[override]
        return self._converted(data, FLOAT32, UINT8)

    def formula(self, m: Math, x: Number) -> Number:
        steps, lowest = x if self.scale == 1 else x * (1 / self.scale), m.constant(-self.zero_point)
        steps = m.minimum(m.where(steps > lowest, steps, lowest), UINT8_MAX - self.zero_point)
        return (steps + _ROUNDER) - (_ROUNDER - self.zero_point)


class Decode(AffineConversion, name="_contrib_int8_decode"):
    """Dequantize uint8 values to float32: `(data - zero_point) * scale`."""

    def infer(self, data: ArrayType) -> ArrayType:  # type: ignore[override]
        return self._converted(data, UINT8, FLOAT32)

    def formula(self, m: Math, value: Number) -> Number:
        return (value - self.zero_point if self.zero_point else value) * self.scale

    def forward(self, xp: Any, *arrays: Array) -> Array:
        return super().forward(xp, arrays[0].astype(FLOAT32))


class RowScale(RowWise, name="_row_scale", in_mxnet=False):
    """For each row, the scale at which its largest magnitude is `steps`."""

    steps: int

    def infer(self, data: ArrayType) -> ArrayType:
        return data.with_shape(*data.shape[:-1], 1)

    def formula(self, m: Math, x: Number) -> Number:
        return m.maximum(m.row_max(abs(x)) / self.steps, SMALLEST_SCALE)


class ConvolveInt8(Sliding, name="_convolve_codes", in_mxnet=False):
    """`Convolve` of `data - zero_point` with int8 weights, summed exactly and then rounded to float32.

    Without spatial axes, this is a GEMM with transposed weights.
    """

    inputs = ("data", "weight")
    zero_point: int
    surplus: Shape = ()

    def infer(self, data: ArrayType, weight: ArrayType) -> ArrayType:
        if (depth := math.prod(weight.shape[1:])) > LONGEST_SUM:
            raise ShapeError(f"adds up at most {LONGEST_SUM} products for a result, but got {depth}.")
        return ArrayType(Convolve(*self.geometry, self.surplus).infer(data, weight).shape)

    def forward(self, xp: Any, data: Array, weight: Array) -> Array:
        # float64 holds these sums exactly, and unlike the integer types it has a fast GEMM.
        steps = data.astype(xp.float64) - self.zero_point
        return Convolve(*self.geometry, self.surplus).forward(xp, steps, weight.astype(xp.float64))


class MaxPoolInt8(Windowed, name="_max_pool_codes", in_mxnet=False):
    """Max pooling of uint8 values. A window that lies wholly in padding gives 0."""

    def forward(self, xp: Any, data: Array) -> Array:
        image, (first, *others) = self._padded(xp, data, self.space), self._taps(self.space)
        maxima = image[first]
        for tap in others:
            maxima = xp.maximum(maxima, image[tap])
        return maxima


def require_dtype(name: str, given: ArrayType, *expected: DType) -> None:
    if given.dtype not in expected:
        raise DTypeError(f"expects {name} in {' or '.join(map(str, expected))}, but got {given.dtype}.")


def check_zero_point(zero_point: int) -> None:
    if not 0 <= zero_point <= UINT8_MAX:
        raise ArgumentError(f"expects a zero_point of 0 to {UINT8_MAX}, but got {zero_point}.")
