"""Arguments and results: arrays and other values, nested in lists, tuples and dicts."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

from gluonlike.core.operand import Operand


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Everything that is not a container, in order, with the subscripts that lead to it."""
    if isinstance(value, list | tuple | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{path}[{key!r}]")
    else:
        yield path, value


def arrays_in(value: Any) -> Iterator[Any]:
    """The arrays and symbols, in order."""
    if isinstance(value, Operand):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item)


def map_arrays(function: Callable[[Any], Any], value: Any) -> Any:
    """A copy of the containers, with `function(array)` in place of each array or symbol."""
    if isinstance(value, Operand):
        return function(value)
    if isinstance(value, list | tuple):
        items = [map_arrays(function, item) for item in value]
        return getattr(value, "_make", type(value))(items)  # Named tuples have `_make`.
    if isinstance(value, dict):
        mapped = copy.copy(value)
        for key, item in value.items():
            mapped[key] = map_arrays(function, item)
        return mapped
    return value


def _flatten(args: Any, inout_str: str) -> tuple[list[Any], Any]:
    """MXNet's form: the leaves, and nested lists with 0 for each array and -1 for each None."""
    if args is None or isinstance(args, Operand):
        return [args], -1 if args is None else 0
    if not isinstance(args, list | tuple):
        raise TypeError(f"The {inout_str} must be arrays in nested lists, but holds {args!r}.")
    parts = [_flatten(item, inout_str) for item in args]
    return [leaf for flat, _ in parts for leaf in flat], [form for _, form in parts]


def _regroup(args: Any, fmt: Any) -> Any:
    """The inverse of `_flatten`. A number above 1, which MXNet gives a group of symbols, makes a list."""
    remaining = iter(args)

    def build(form: Any) -> Any:
        if not isinstance(form, int):
            return [build(part) for part in form]
        return build([0] * form) if form > 1 else next(remaining)

    return build(fmt)
