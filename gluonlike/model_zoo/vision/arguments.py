"""Defaults and checks for the arguments of the model constructors."""

from collections.abc import Mapping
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
