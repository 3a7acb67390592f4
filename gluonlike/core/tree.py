"""Pytrees: arrays and other values, nested in lists, tuples and dicts."""

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from gluonlike.core.operand import Operand

Structure: TypeAlias = Any
"""Nested lists, with a mark in place of each leaf."""


def leaves(tree: Any, path: str = "", kind: Any = object, step: str = "[{!r}]") -> Iterator[tuple[str, Any]]:
    """The leaves of class `kind` in order, each with its path. `step` formats one key of a path."""
    if isinstance(tree, list | tuple | dict):
        for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
            if isinstance(item, (kind, list, tuple, dict)):
                yield from leaves(item, path + step.format(key), kind, step)
    elif isinstance(tree, kind):
        yield path, tree


def arrays_in(tree: Any) -> Iterator[Any]:
    """The arrays and symbols, in order."""
    if isinstance(tree, Operand):
        yield tree
    elif isinstance(tree, list | tuple | dict):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from arrays_in(item)


def map_arrays(function: Callable[[Any], Any], tree: Any, kind: Any = Operand) -> Any:
    """A copy of the containers, with `function(array)` in place of each array or symbol, or each `kind`."""
    if isinstance(tree, kind):
        return function(tree)
    if isinstance(tree, list | tuple):
        items = [map_arrays(function, item, kind) for item in tree]
        return getattr(tree, "_make", type(tree))(items)  # Named tuples have `_make`.
    if isinstance(tree, dict):
        mapped = copy.copy(tree)
        for key, item in tree.items():
            mapped[key] = map_arrays(function, item, kind)
        return mapped
    return tree


def flatten(tree: Any, mark: Callable[[Any], Any]) -> tuple[list[Any], Structure]:
    """The leaves of nested lists and tuples, and their structure. `mark(leaf)` may refuse a leaf."""
    if not isinstance(tree, list | tuple):
        return [tree], mark(tree)
    parts = [flatten(item, mark) for item in tree]
    return [leaf for flat, _ in parts for leaf in flat], [structure for _, structure in parts]


def unflatten(flat: Iterable[Any], structure: Structure) -> Any:
    """The inverse of `flatten`, with lists for tuples."""
    remaining = iter(flat)
    return [unflatten(remaining, part) for part in structure] if type(structure) is list else next(remaining)


def _flatten(args: Any, inout_str: str) -> tuple[list[Any], Structure]:
    """`flatten` with MXNet's marks: 0 for an array and -1 for None."""

    def mark(leaf: Any) -> int:
        if leaf is None or isinstance(leaf, Operand):
            return -1 if leaf is None else 0
        raise TypeError(f"The {inout_str} must be arrays in nested lists, but holds {leaf!r}.")

    return flatten(args, mark)


def _regroup(args: Any, fmt: Structure) -> Any:
    """The inverse of `_flatten`. A mark above 1, which MXNet gives a group of symbols, makes a list."""
    return unflatten(args, flatten(fmt, lambda count: [0] * count if count > 1 else 0)[1])
