"""A streaming histogram in constant memory, and the calibration ranges that can be chosen from it."""

import math
from collections.abc import Callable

import numpy as np

from gluonlike.core.types import Array

_BINS = 4096
"""On each side of zero. The values always span more than half of one side."""
_CANDIDATES = 128
_NARROWEST = 2.0**-100


class Histogram:
    def __init__(self) -> None:
        self.lowest = self.highest = 0.0
        self._reach = _NARROWEST
        self._counts = np.zeros((2, _BINS), np.int64)
        """Of the magnitudes of the negative values and of the positive ones. Any range holds zero exactly."""

    def add(self, values: Array) -> None:
        """Count finite `values`."""
        self.lowest = min(self.lowest, float(values.min(initial=0)))
        self.highest = max(self.highest, float(values.max(initial=0)))
        while self._reach <= max(-self.lowest, self.highest):
            merged = self._counts.reshape(2, -1, 2).sum(2)
            self._counts, self._reach = np.hstack([merged, np.zeros_like(merged)]), 2 * self._reach
        values = values[values != 0]
        bins = (np.abs(values) * np.float32(_BINS / self._reach)).astype(np.int32) + _BINS * (values > 0)
        self._counts += np.bincount(bins, minlength=2 * _BINS).reshape(2, _BINS)

    def whole_range(self) -> tuple[float, float]:
        return self.lowest, self.highest

    def percentile_range(self, percentile: float) -> tuple[float, float]:
        """The range of this share of the values other than zero, leaving out the largest magnitudes."""
        running = self._counts.sum(0).cumsum()
        return self._cut_at(int(np.searchsorted(running, running[-1] * percentile / 100)) + 1)

    def entropy_range(self, step_for: Callable[[float, float], float]) -> tuple[float, float]:
        """Entropy calibration: the range that loses least information. `step_for(low, high)` is its scale."""
        width = self._reach / _BINS
        used = math.ceil(max(-self.lowest, self.highest) / width)
        cuts = np.unique(np.linspace(used / 16, used, _CANDIDATES).astype(int) + 1).clip(max=_BINS).tolist()
        if not self._counts.any():
            return self.whole_range()
        return self._cut_at(
            min(cuts[::-1], key=lambda cut: self._divergence(cut, step_for(*self._cut_at(cut)) / width))
        )

    def _cut_at(self, bins: int) -> tuple[float, float]:
        limit = bins * self._reach / _BINS
        return max(self.lowest, -limit), min(self.highest, limit)

    def _divergence(self, cut: int, bins_per_level: float) -> float:
        """The KL divergence from the clipped values to the kept ones, spread evenly in each int8 level."""
        kept = self._counts[:, :cut].astype(np.float64)
        clipped = kept.copy()
        clipped[:, -1] += self._counts[:, cut:].sum(1)
        levels = np.rint((np.arange(cut) + 0.5) / max(bins_per_level, 1)).astype(int)
        levels = np.stack([levels, levels + levels[-1] + 1])[clipped > 0]
        kept, clipped = kept[clipped > 0], clipped[clipped > 0]
        spread = np.maximum(np.bincount(levels, kept)[levels] / np.bincount(levels)[levels], 1e-4)
        p, q = clipped / clipped.sum(), spread / spread.sum()
        return float(np.sum(p * np.log(p / q)))
