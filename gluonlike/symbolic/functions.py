"""The functions of `sym` that MXNet spells differently from those of `nd`, or has only there."""

import math
from typing import Any

from gluonlike.array import arithmetic
from gluonlike.array.functions import also_named, operator_function
from gluonlike.core.operand import Operand
from gluonlike.errors import ArgumentError


@also_named(left="lhs", right="rhs")
def maximum(left: Any, right: Any) -> Any:
    """The larger of each pair of elements, with broadcasting."""
    return arithmetic.maximum(left, right)


@also_named(left="lhs", right="rhs")
def minimum(left: Any, right: Any) -> Any:
    """The smaller of each pair of elements, with broadcasting."""
    return arithmetic.minimum(left, right)


def hypot(left: Any, right: Any) -> Any:
    """`sqrt(left ** 2 + right ** 2)`, with broadcasting. Either may be a number."""
    return arithmetic.commutative("hypot", math.hypot, left, right)


def histogram(a: Any, bins: Any = 10, range: tuple[float, float] | None = None, **options: Any) -> Any:
    """The int64 count of each bin, and the edges: the array `bins`, or of equal parts of `range`."""
    count = operator_function("_histogram")
    if isinstance(bins, Operand):
        return count(a, bins, **options)
    if isinstance(bins, list | tuple):
        raise ArgumentError("histogram expects the edges as an array. Convert them with nd.array().")
    if range is None:
        raise ArgumentError("histogram needs a range or an array of edges in a graph, which has no values.")
    return count(a, bin_cnt=bins, range=range, **options)
