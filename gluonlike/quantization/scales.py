"""Scales and zero points: affine quantization of activations, and symmetric quantization of weights."""

from typing import NamedTuple

import numpy as np

from gluonlike.core.types import INT8, Array
from gluonlike.errors import ArgumentError
from gluonlike.ops.quantized.layers import SIGNED
from gluonlike.ops.quantized.primitives import SMALLEST_SCALE, UINT8_MAX


class QuantParams(NamedTuple):
    scale: float
    zero_point: int

    def rounded(self, values: Array) -> Array:
        """Fake quantization: `values`, quantized and then dequantized."""
        steps = np.rint(values / self.scale).clip(-self.zero_point, UINT8_MAX - self.zero_point)
        return steps * self.scale


def quant_params_for(low: float, high: float, dtype: str) -> QuantParams:
    """For a range that holds zero. "int8" is symmetric, "uint8" fits any range, and "auto" is by its sign."""
    if low == high:
        high = 1  # Nothing but zeros was seen.
    if dtype == "int8" or (dtype == "auto" and low < 0):
        return QuantParams(_representable(max(-low, high) / (UINT8_MAX - SIGNED)), SIGNED)
    scale = _representable((high - low) / UINT8_MAX)
    return QuantParams(scale, min(round(-low / scale), UINT8_MAX))


def _representable(scale: float) -> float:
    return float(np.float32(max(scale, SMALLEST_SCALE)))


_STEPS = 127
_SMALLEST_STEP = 2.0**-149
"""The smallest float32."""


class Int8Weights(NamedTuple):
    steps: Array
    scales: Array
    """In float64, one for each item of the first axis."""

    @property
    def values(self) -> Array:
        return (self.steps.T * self.scales).T


def round_weights(weight: Array, name: str, per_channel: bool) -> Int8Weights:
    if not np.isfinite(weight).all():
        raise ArgumentError(f"Cannot quantize {name!r}, whose weights hold NaN or infinity.")
    peaks = np.abs(weight).reshape(len(weight), -1).max(1, initial=0).astype(np.float64)
    scales = (peaks if per_channel else np.full_like(peaks, peaks.max(initial=0))) / _STEPS
    scales = np.maximum(scales, _SMALLEST_STEP)
    steps = np.rint(weight.T / scales).T
    return Int8Weights(steps.astype(INT8, order="C"), scales)
