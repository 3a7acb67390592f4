"""Matching a store's arguments: one key or a list, each with one array or a list."""

import numbers
from typing import Any, TypeAlias

from gluonlike.core.dispatch import as_list
from gluonlike.errors import ArgumentError
from gluonlike.nd import NDArray

Key: TypeAlias = int | str


def by_key(user: str, keys: Any, values: Any) -> dict[Key, list[NDArray]]:
    """The arrays for each key. A key that is listed twice gets the arrays of both places."""
    if not isinstance(keys, list | tuple):
        keys, values = [keys], [values]
    elif not isinstance(values, list | tuple) or len(values) != len(keys):
        count = len(as_list(values))
        raise ArgumentError(
            f"{user} expects a list with an item for each of {len(keys)} keys, but got {count}."
        )
    found: dict[Key, list[NDArray]] = {}
    for key, value in zip(keys, values, strict=True):
        if not isinstance(key, str | numbers.Integral):
            raise ArgumentError(f"{user} expects keys that are integers or strings, but got {key!r}.")
        for array in as_list(value) or [value]:
            if not isinstance(array, NDArray):
                raise ArgumentError(f"{user} expects arrays for key {key!r}, but got {type(array).__name__}.")
            found.setdefault(key if isinstance(key, str) else int(key), []).append(array)
    return found
