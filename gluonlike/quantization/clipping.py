"""Recognizing ReLU and its like, however a graph spells them."""

import math
from typing import Any, NamedTuple

from gluonlike.core.graph import Value
from gluonlike.ops.math.selection import Clip
from gluonlike.ops.nn.activation import Activation


class Clipping(NamedTuple):
    """`source`, limited to the range from `low` to `high`."""

    source: Value
    low: float
    high: float


def clipping_of(value: Value) -> Clipping:
    """What the operators that end in `value` and only clip do together. Old graphs spell ReLU6 with two."""
    low, high = -math.inf, math.inf
    while (own := _bounds(value.node.op)) and max(low, own[0]) <= min(high, own[1]):
        value, low, high = value.node.inputs[0], max(low, own[0]), min(high, own[1])
    return Clipping(value, low, high)


def _bounds(op: Any) -> tuple[float, float] | None:
    """The range to which an operator clips its input, if that is all that it does."""
    name = op.act_type if isinstance(op, Activation) else getattr(op, "name", None)
    if isinstance(op, Clip):
        return op.a_min, op.a_max
    if name == "_maximum_scalar":
        return op.scalar, math.inf
    if name == "_minimum_scalar":
        return -math.inf, op.scalar
    return (0, math.inf) if name == "relu" else None
