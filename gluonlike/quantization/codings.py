"""Which value each of the 256 codes of an activation stands for."""

from typing import NamedTuple

import numpy as np

from gluonlike.core.types import Array
from gluonlike.ops.quantized.layers import SIGNED
from gluonlike.ops.quantized.primitives import SMALLEST_SCALE, UINT8_MAX


class Coding(NamedTuple):
    scale: float
    zero_point: int

    def rounded(self, values: Array) -> Array:
        """What the codes of `values` stand for."""
        steps = np.rint(values / self.scale).clip(-self.zero_point, UINT8_MAX - self.zero_point)
        return steps * self.scale


def coding_for(low: float, high: float, dtype: str) -> Coding:
    """For a range that holds zero. "int8" is symmetric, "uint8" fits any range, and "auto" is by its sign."""
    if low == high:
        high = 1  # Nothing but zeros was seen.
    if dtype == "int8" or (dtype == "auto" and low < 0):
        return Coding(_representable(max(-low, high) / (UINT8_MAX - SIGNED)), SIGNED)
    scale = _representable((high - low) / UINT8_MAX)
    return Coding(scale, min(round(-low / scale), UINT8_MAX))


def _representable(scale: float) -> float:
    return float(np.float32(max(scale, SMALLEST_SCALE)))
