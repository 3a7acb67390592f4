"""The positions that an indexing key selects, computed without a dense array of the whole shape."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonlike.core.types import INT64, Array, Shape
from gluonlike.ops.tensor.gather import check_bounds
from gluonlike.ops.tensor.subscript import Entries, native_key, spelled_out

_WORKING_ARRAYS = 8
"""About how many arrays of its own size a selection takes on the way."""


def is_small(selection: Shape, whole: Shape) -> bool:
    """Whether working on the selection alone takes less memory than a dense copy."""
    return _WORKING_ARRAYS * math.prod(selection) < math.prod(whole)


def selected_places(entries: Entries, shape: Shape, indices: Sequence[Array]) -> Array:
    """`np.arange(size).reshape(shape)[key]`, for NumPy's `indices`."""
    check_bounds(native_key(entries, indices), shape)
    remaining = iter(indices)
    chosen: list[Array] = []
    key: list[Any] = []
    """Arranges the `chosen` coordinates of each axis as the original key would."""
    for entry in spelled_out(entries, len(shape)):
        if entry is None:
            key.append(None)
            continue
        size = shape[len(chosen)]
        if isinstance(entry, tuple):
            chosen.append(np.arange(*slice(*entry).indices(size)))
            key.append(slice(None))
        else:
            index = np.asarray(next(remaining) if entry == "array" else entry).astype(INT64)
            chosen.append(index.ravel() % size)
            key.append(np.arange(index.size).reshape(index.shape))
    if "..." in entries:  # Even where it stands for no axis, it parts the arrays on either side.
        key.insert(entries.index("..."), ...)
    grids = np.broadcast_arrays(*np.ix_(*chosen))
    return np.atleast_1d(
        sum(grid[tuple(key)] * math.prod(shape[axis + 1 :]) for axis, grid in enumerate(grids))
    )
