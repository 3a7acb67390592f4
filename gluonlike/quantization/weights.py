"""Rounding weights to int8."""

from typing import NamedTuple

import numpy as np

from gluonlike.core.types import INT8, Array
from gluonlike.errors import ArgumentError

_STEPS = 127
_SMALLEST_STEP = 2.0**-149
"""The smallest float32."""


class Rounded(NamedTuple):
    steps: Array
    scales: Array
    """In float64, one for each item of the first axis."""

    @property
    def values(self) -> Array:
        return (self.steps.T * self.scales).T


def round_weights(weight: Array, name: str, per_channel: bool) -> Rounded:
    if not np.isfinite(weight).all():
        raise ArgumentError(f"Cannot quantize {name!r}, whose weights hold NaN or infinity.")
    peaks = np.abs(weight).reshape(len(weight), -1).max(1, initial=0).astype(np.float64)
    scales = (peaks if per_channel else np.full_like(peaks, peaks.max(initial=0))) / _STEPS
    scales = np.maximum(scales, _SMALLEST_STEP)
    steps = np.rint(weight.T / scales).T
    return Rounded(steps.astype(INT8, order="C"), scales)
