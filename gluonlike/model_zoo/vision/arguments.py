"""Defaults and checks for the arguments of the model constructors."""

from collections.abc import Mapping
from typing import TypeVar

from gluonlike.core.context import cpu
from gluonlike.core.errors import ArgumentError

Key = TypeVar("Key")
Value = TypeVar("Value")

# The defaults of `ctx` and `root`, which only concern pretrained weights.
CPU = cpu()
ROOT = "~/.mxnet/models"


def refuse_pretrained(pretrained: object) -> None:
    if pretrained:
        raise ArgumentError(
            "gluonlike does not download pretrained weights. Build the model without pretrained=True, "
            "then call its load_parameters() with a .params file saved by MXNet or gluonlike."
        )


def choose(family: str, option: str, value: Key, table: Mapping[Key, Value]) -> Value:
    """`table[value]`, or an error that lists the choices."""
    if value not in list(table):
        choices = ", ".join(map(repr, table))
        raise ArgumentError(f"{family} expects {option} to be one of {choices}, but got {value!r}.")
    return table[value]
