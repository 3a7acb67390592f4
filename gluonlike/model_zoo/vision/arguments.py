"""Defaults and checks for the arguments of the model constructors."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from gluonlike.core.context import cpu
from gluonlike.errors import ArgumentError

Key = TypeVar("Key")
Value = TypeVar("Value")

CPU = cpu()
"""The default of `ctx`, the device that pretrained weights are loaded onto."""


def choose(family: str, option: str, value: Key, table: Mapping[Key, Value]) -> Value:
    """`table[value]`, or an error that lists the choices."""
    if value not in list(table):
        choices = ", ".join(map(repr, table))
        raise ArgumentError(f"{family} expects {option} to be one of {choices}, but got {value!r}.")
    return table[value]


def class_names(family: str, classes: Sequence[str]) -> list[str]:
    """`classes` as a list, or an error if it is empty, a count or a single name."""
    if isinstance(classes, str | int) or not len(classes):
        raise ArgumentError(
            f"{family} expects classes to be a list of one name or more, but got {classes!r}."
        )
    return list(classes)
