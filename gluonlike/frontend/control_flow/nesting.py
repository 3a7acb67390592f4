"""Arrays in nested lists."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from gluonlike.core.errors import ArgumentError
from gluonlike.core.operand import Operand

Form: TypeAlias = Any
"""Nested lists with the word "array" in place of each array."""


def flatten(nested: Any, what: str) -> tuple[list[Any], Form]:
    """The arrays in order, and their arrangement. Errors call them `what`."""
    if isinstance(nested, Operand):
        return [nested], "array"
    if not isinstance(nested, list | tuple):
        raise ArgumentError(f"{what} must be an array or nested lists of arrays, but got {nested!r}.")
    parts = [flatten(item, what) for item in nested]
    return [array for arrays, _ in parts for array in arrays], [form for _, form in parts]


def arrange(arrays: Sequence[Any], form: Form) -> Any:
    """The inverse of `flatten`, with lists for tuples."""

    def take(remaining: Iterator[Any], form: Form) -> Any:
        return [take(remaining, item) for item in form] if isinstance(form, list) else next(remaining)

    return take(iter(arrays), form)
