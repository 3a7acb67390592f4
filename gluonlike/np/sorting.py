"""Sorting, searching, and sets. Every sort is stable, and NaN counts as the largest value."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gluonlike.core.operand import operator_named
from gluonlike.core.types import INT64
from gluonlike.errors import ArgumentError
from gluonlike.np.creation import ones_like, zeros_like
from gluonlike.np.elementwise import choose_by
from gluonlike.np.operands import ArrayLike, apply, as_array, as_arrays, as_shape, cast, chosen, promoted
from gluonlike.np.selection import compress, take, take_along_axis
from gluonlike.np.shapes import lines_of, moveaxis, ravel, reshape
from gluonlike.ops.math.ordering import ArgSort, Sort
from gluonlike.ops.numpy.searching import SearchSorted
from gluonlike.ops.tensor.masking import Unique
from gluonlike.ops.tensor.shape import Concat

if TYPE_CHECKING:
    from gluonlike.np.arrays import ndarray


def sort(a: ArrayLike, axis: int | None = -1, kind: str | None = None, order: None = None) -> ndarray:
    """`a` sorted along an axis, or flattened and sorted."""
    chosen("order", order, (None,))
    a, axis = lines_of(a, axis)
    return apply(Sort(axis), a)


def argsort(a: ArrayLike, axis: int | None = -1, kind: str | None = None, order: None = None) -> ndarray:
    """The indices that sort `a` along an axis, or the flattened array."""
    chosen("order", order, (None,))
    a, axis = lines_of(a, axis)
    return apply(ArgSort(axis, dtype=INT64), a)


def msort(a: ArrayLike) -> ndarray:
    """`sort` along the first axis."""
    return sort(a, 0)


def _checked_lines(a: ArrayLike, kth: Any, axis: int | None) -> tuple[ndarray, int]:
    a, axis = lines_of(a, axis)
    if not all(-a.shape[axis] <= place < a.shape[axis] for place in as_shape(kth, "kth")):
        raise ArgumentError(f"kth={kth} is outside an axis of size {a.shape[axis]}.")
    return a, axis


def partition(a: ArrayLike, kth: Any, axis: int | None = -1) -> ndarray:
    """`a` with nothing larger before entry `kth`, and nothing smaller after it. It sorts each whole line."""
    return sort(*_checked_lines(a, kth, axis))


def argpartition(a: ArrayLike, kth: Any, axis: int | None = -1) -> ndarray:
    """The indices that give `partition`."""
    return argsort(*_checked_lines(a, kth, axis))


def lexsort(keys: Sequence[ArrayLike], axis: int = -1) -> ndarray:
    """The indices that sort by the last key, then by the one before it, and so on."""
    first, *others = as_arrays(*keys)
    order = argsort(first, axis)
    for key in others:
        order = take_along_axis(order, argsort(take_along_axis(key, order, axis), axis), axis)
    return order


def searchsorted(a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike = None) -> ndarray:
    """Where each of `v` belongs in the ascending vector `a`: to the left or the right of its equals."""
    table = a if sorter is None else take(a, sorter)
    return apply(SearchSorted(chosen("side", side, ("left", "right"))), *promoted(table, v))


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> ndarray:
    """The number of the bin that holds each value. The edges `bins` ascend or descend."""
    x, bins = promoted(x, bins)
    steps = bins[1:] >= bins[:-1], bins[1:] <= bins[:-1]
    is_monotonic = operator_named("_npx_constraint_check", "digitize expects bins that ascend or descend.")
    below = searchsorted(sort(bins), x, "left" if right else "right")
    numbers = choose_by(steps[0].all(), below, ones_like(bins, INT64).sum() - below)
    return numbers * apply(is_monotonic, steps[0].all() | steps[1].all())


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> Any:
    """The distinct elements, or entries of an axis, in ascending order.

    On request also where each first occurs, the number of each original among them, and their counts.
    """
    ar = as_array(ar)
    _, first, inverse, counts = apply(Unique(), ar if axis is None else _ranks(ar, axis))
    if axis is None:
        inverse = apply(operator_named("reshape_like"), inverse, ar) if ar.ndim else reshape(inverse, ())
    wanted = zip((first, inverse, counts), (return_index, return_inverse, return_counts), strict=True)
    results = take(ar, first, axis), *(result for result, is_wanted in wanted if is_wanted)
    return results if len(results) > 1 else results[0]


def _ranks(a: ndarray, axis: int) -> ndarray:
    """For each entry of an axis, a number that orders it among the others, and is equal for equal ones."""
    entries = moveaxis(a, axis, 0)
    rows = reshape(entries, (entries.shape[0], math.prod(entries.shape[1:])))
    order = lexsort(rows.T[::-1])
    rows = rows[order]
    steps = cast((rows[1:] != rows[:-1]).any(1), INT64)
    return apply(Concat(0), zeros_like(order[:1]), steps).cumsum()[argsort(order)]


def isin(
    element: ArrayLike, test_elements: ArrayLike, assume_unique: bool = False, invert: bool = False
) -> ndarray:
    """Whether each element is among `test_elements`, or with `invert` is not."""
    element, table = promoted(element, test_elements)
    table = sort(table, None)
    is_among = (searchsorted(table, element, "right") > searchsorted(table, element)) & (element == element)
    return ~is_among if invert else is_among


def in1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, invert: bool = False) -> ndarray:
    """`isin`, flattened."""
    return ravel(isin(ar1, ar2, invert=invert))


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> ndarray:
    """The distinct elements of either array, in ascending order."""
    return unique(apply(Concat(0), *map(ravel, promoted(ar1, ar2))))


def intersect1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The distinct elements that are in both arrays, and on request where each first occurs in them."""
    ar1, ar2 = promoted(ar1, ar2)
    found = []
    for own, other in ((ar1, ar2), (ar2, ar1))[: 1 + return_indices]:
        values, first = unique(own, return_index=True)
        found.append(compress(isin(values, other), first))
    return (take(ar1, found[0]), *found) if return_indices else take(ar1, found[0])


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> ndarray:
    """The distinct elements of `ar1` that `ar2` lacks: ascending, or with `assume_unique` in their order."""
    ar1, ar2 = as_arrays(ar1, ar2)
    values = ravel(ar1) if assume_unique else unique(ar1)
    return compress(isin(values, ar2, invert=True), values)


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> ndarray:
    """The distinct elements that are in exactly one of the arrays, in ascending order."""
    return union1d(setdiff1d(ar1, ar2), setdiff1d(ar2, ar1))
