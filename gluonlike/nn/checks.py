"""Checks of the options that layers have in common."""

import operator
from typing import Any

from gluonlike.errors import ArgumentError
from gluonlike.nn.block import Block


def positive(layer: Block, option: str, size: Any) -> int:
    """`size`, checked to be a positive integer."""
    if not hasattr(size, "__index__") or size < 1:
        raise ArgumentError(f"{layer._title()} expects {option} to be a positive integer, but got {size!r}.")
    return operator.index(size)
