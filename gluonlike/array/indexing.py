"""Parsing the key of `array[key]` into the entries that indexing operators take."""

import operator
from typing import Any

import numpy as np

from gluonlike.core.dispatch import as_list
from gluonlike.core.operand import Operand
from gluonlike.core.sizes import Quantity
from gluonlike.core.types import INT64, Shape, kind_of
from gluonlike.ops.tensor.masking import MaskIndices, check_mask
from gluonlike.ops.tensor.subscript import Entries, Entry


def parse_key(key: Any, data: Any) -> tuple[Entries, list[Any]]:
    """The entries of a key for `data`, and its arrays of indices: operands as they are, the rest as NumPy's.

    A boolean mask becomes the coordinates of its true elements, with one array for each of its axes.
    """
    entries: list[Entry] = []
    indices: list[Any] = []
    masks: dict[int, Shape] = {}
    symbolic_masks: dict[int, Any] = {}
    for item in key if isinstance(key, tuple) else (key,):
        if isinstance(item, Operand) and not is_mask(item):
            arrays = [item]
        elif isinstance(item, Operand) and item._ctx is None:
            symbolic_masks[len(entries)] = item
            arrays = [item] * item.ndim  # Replaced below, once its axis is known.
        elif isinstance(item, Operand | list | tuple | range) or (isinstance(item, np.ndarray) and item.ndim):
            values = _values_of(item)
            if values.dtype == bool:
                masks[len(entries)] = values.shape
            arrays = list(values.nonzero()) if values.dtype == bool else [values.astype(INT64)]
        else:
            entries.append(_basic_entry(item))
            continue
        entries += ["array"] * len(arrays)
        indices += arrays
    if entries.count("...") > 1:
        raise IndexError("An index can have only one ellipsis.")
    for position, shape in masks.items() if masks and data._is_typed else ():
        check_mask(shape, data.shape, _axis_at(position, entries, data.type.ndim))
    for position, mask in symbolic_masks.items():
        first, op = (
            entries[:position].count("array"),
            MaskIndices(mask.ndim, _axis_at(position, entries, data.ndim)),
        )
        indices[first : first + mask.ndim] = as_list(op(mask, data))
    return tuple(entries), indices


def is_mask(item: Any) -> bool:
    """Whether this is an array or a symbol that is known to hold booleans."""
    return isinstance(item, Operand) and getattr(item, "_is_typed", True) and item.type.dtype == bool


def _axis_at(position: int, entries: list[Entry], ndim: int) -> int:
    if "..." in entries[:position]:
        return ndim - sum(entry is not None for entry in entries[position:])
    return sum(entry is not None for entry in entries[:position])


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
        return item if isinstance(item, int) and isinstance(item, Quantity) else int(operator.index(item))
    except TypeError:
        raise IndexError(
            f"Cannot index with {type(item).__name__} here. Use integers, slices of integers, None, an "
            "ellipsis, or arrays of indices."
        ) from None


def _values_of(item: Any) -> Any:
    values = item.asnumpy() if isinstance(item, Operand) else np.asarray(item)  # type: ignore[attr-defined]
    if kind_of(values.dtype) not in "biuf" or not np.isfinite(values).all():
        raise IndexError(f"Indices must be finite numbers, but got {item!r}.")
    return values
