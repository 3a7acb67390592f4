"""From what stands between square brackets to the entries that indexing operators take."""

import operator
from typing import Any

import numpy as np

from gluonlike.core.operand import Operand
from gluonlike.core.types import INT64
from gluonlike.ops.subscript import Entries, Entry


def parse_key(key: Any) -> tuple[Entries, list[Any]]:
    """The entries of `key`, and its arrays of indices: operands as they are, and the rest as NumPy's."""
    entries: list[Entry] = []
    indices: list[Any] = []
    for item in key if isinstance(key, tuple) else (key,):
        if isinstance(item, Operand):
            entries.append("array")
            indices.append(item)
        elif isinstance(item, list | tuple | range) or (isinstance(item, np.ndarray) and item.ndim):
            entries.append("array")
            indices.append(_as_indices(item))
        else:
            entries.append(_basic_entry(item))
    if entries.count("...") > 1:
        raise IndexError("An index can have only one ellipsis.")
    return tuple(entries), indices


def _basic_entry(item: Any) -> Entry:
    if item is None:
        return None
    if item is Ellipsis:
        return "..."
    if not isinstance(item, slice):
        return _as_integer(item)
    start, stop, step = (
        None if bound is None else _as_integer(bound) for bound in (item.start, item.stop, item.step)
    )
    if step == 0:
        raise ValueError("A slice cannot have a step of zero.")
    return start, stop, step


def _as_integer(item: Any) -> int:
    try:
        return int(operator.index(item))
    except TypeError:
        raise IndexError(
            f"Cannot index with {type(item).__name__} here. Use integers, slices of integers, None, an "
            "ellipsis, or arrays of indices."
        ) from None


def _as_indices(item: Any) -> Any:
    values = np.asarray(item)
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise IndexError(f"Indices must be finite numbers, but got {item!r}.")
    return values.astype(INT64)
