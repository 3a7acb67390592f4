"""The 2-norms of weights and gradients."""

import math
from collections.abc import Iterable

import numpy as np

from gluonlike import nd
from gluonlike.core.types import FLOAT32, FLOAT64
from gluonlike.nd import NDArray

_SMALLEST_SAFE_SUM = 1e-24
"""Below this, squares that underflowed in float32 may be missing from a sum."""


def norms(arrays: Iterable[NDArray]) -> list[float]:
    """One for each array. Sums of squares are the quick way, and take one wait for a device and a type."""
    arrays = [array.detach() for array in arrays]
    groups: dict[object, list[int]] = {}
    for index, array in enumerate(arrays):
        groups.setdefault((array.context, array.dtype), []).append(index)
    sums = [nd.multi_sum_sq(*(arrays[i] for i in group), num_arrays=len(group)) for group in groups.values()]
    totals: dict[int, float] = {}
    for group, each in zip(groups.values(), sums, strict=True):
        totals.update(zip(group, each.asnumpy().tolist(), strict=True))
    return [_norm(array, totals[index]) for index, array in enumerate(arrays)]


def _norm(array: NDArray, sum_of_squares: float) -> float:
    if sum_of_squares == math.inf:
        return float(array.norm(out_dtype=FLOAT64).asscalar())
    if sum_of_squares < _SMALLEST_SAFE_SUM:
        return float(array.norm(out_dtype=np.promote_types(array.dtype, FLOAT32)).asscalar())
    return math.sqrt(sum_of_squares)
