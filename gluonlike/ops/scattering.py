"""Indexing with arrays, with NumPy's rules on every device.

CuPy wraps an index that is out of bounds, and lets any of several writes to one element win.
"""

from typing import Any

import numpy as np

from gluonlike.core.ranges import DeferredCheck, Range
from gluonlike.core.types import Array, Shape
from gluonlike.ops.casting import accumulating


def check_bounds(key: tuple[Any, ...], shape: Shape) -> Any:
    """Check the arrays of indices in `key`. Returns whether all are in bounds, beside them."""
    is_inside: Any = True
    entries = [entry for entry in key if entry is not None]
    axis = 0
    for entry in entries:
        if entry is ...:
            axis += len(shape) - len(entries)
        elif not isinstance(entry, int | slice):
            size = shape[axis]
            report = DeferredCheck(IndexError, "index", f" is out of bounds for axis {axis} with size {size}")
            is_inside = Range(-size, size - 1, report).check(entry) & is_inside
        axis += 1
    return is_inside


def read(data: Array, key: tuple[Any, ...]) -> Array:
    """`data[key]`."""
    if not isinstance(data, np.ndarray):
        check_bounds(key, data.shape)
    return data[key]


def write(xp: Any, target: Array, key: tuple[Any, ...], values: Array) -> None:
    """`target[key] = values`. The last write to an element wins, and a bad index changes nothing."""
    if xp is np or not any(isinstance(entry, xp.ndarray) for entry in key):
        target[key] = values
        return
    places = xp.arange(target.size).reshape(target.shape)[key]
    winners = last_occurrences(xp, places.reshape(-1)).reshape(places.shape)
    values = xp.broadcast_to(values, places.shape).reshape(-1)[winners]
    is_inside = check_bounds(key, target.shape)
    target[key] = values if is_inside is True else xp.where(is_inside, values, target[key])


def summed_at(xp: Any, shape: Shape, key: Any, values: Array) -> Array:
    """Zeros of `shape`, with `values` added at `key`. Integers and float16 come back wider, to be cast."""
    values = values.astype(accumulating(values.dtype), copy=False)
    if values.dtype.kind != "f":
        values = values.astype(xp.uint64)  # GPUs cannot add atomically in every integer type.
    totals = xp.zeros(shape, values.dtype)
    xp.add.at(totals, key, values)
    return totals


def last_occurrences(xp: Any, values: Array) -> Array:
    """For each of the 1-D `values`, the position of the last one that equals it."""
    order = xp.argsort(values, kind="stable")
    return order[xp.searchsorted(values[order], values, "right") - 1]
