"""Joining, splitting and padding arrays, and adding or removing entries."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy

from gluonlike.core.operand import Operand
from gluonlike.core.types import BOOL, INT64
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.np import reductions, statistics
from gluonlike.np.creation import arange, asarray, full, ones
from gluonlike.np.elementwise import choose_by, round
from gluonlike.np.operands import (
    ArrayLike,
    Out,
    apply,
    as_array,
    as_shape,
    cast,
    chosen,
    dtype_of,
    into,
    is_integral,
    is_number,
    promoted,
)
from gluonlike.np.selection import take
from gluonlike.np.shapes import (
    atleast_1d,
    atleast_2d,
    atleast_3d,
    broadcast_to,
    expand_dims,
    lines_of,
    moveaxis,
    ravel,
    reshape,
)
from gluonlike.np.sorting import argsort
from gluonlike.ops.numpy.elementwise import ConstraintCheck
from gluonlike.ops.tensor.shape import Concat, Split, Stack

if TYPE_CHECKING:
    from gluonlike.np.arrays import ndarray


def _parts(arrays: Sequence[ArrayLike]) -> list[ndarray]:
    if not (parts := list(arrays)):
        raise ArgumentError("Expected at least one array to join, but got none.")
    return promoted(*parts)


def concatenate(seq: Sequence[ArrayLike], axis: int | None = 0, out: Out = None) -> ndarray:
    """The arrays, one after another along an axis that they have. With None they are flattened first."""
    parts = _parts(seq)
    if axis is None:
        parts, axis = list(map(ravel, parts)), 0
    return into(out, apply(Concat(axis), *parts))


concat = concatenate


def stack(arrays: Sequence[ArrayLike], axis: int = 0, out: Out = None) -> ndarray:
    """Arrays of one shape, as the entries of a new axis."""
    return into(out, apply(Stack(axis), *_parts(arrays)))


def vstack(arrays: Sequence[ArrayLike], out: Out = None) -> ndarray:
    """The arrays along the first axis. A vector is a row."""
    return concatenate([atleast_2d(part) for part in _parts(arrays)], 0, out)


row_stack = vstack


def hstack(arrays: Sequence[ArrayLike]) -> ndarray:
    """The arrays along the second axis, or vectors along their only one."""
    parts = [atleast_1d(part) for part in _parts(arrays)]
    return concatenate(parts, min(parts[0].ndim - 1, 1))


def dstack(arrays: Sequence[ArrayLike]) -> ndarray:
    """The arrays along the third axis, after `atleast_3d`."""
    return concatenate([atleast_3d(part) for part in _parts(arrays)], 2)


def column_stack(tup: Sequence[ArrayLike]) -> ndarray:
    """The arrays along the second axis. A vector is a column."""
    return concatenate([part if part.ndim > 1 else reshape(part, (-1, 1)) for part in _parts(tup)], 1)


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> ndarray:
    """`arr` and then `values`, along an axis or flattened."""
    return concatenate([arr, values], axis)


def split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    """That many equal pieces of an axis, or the pieces between those indices."""
    ary, axis = lines_of(ary, axis)
    if is_number(indices_or_sections):
        pieces = apply(Split(as_shape(indices_or_sections, "sections")[0], axis), ary)
        return pieces if isinstance(pieces, list) else [pieces]
    bounds = itertools.pairwise([None, *as_shape(indices_or_sections, "indices"), None])
    return [ary[*[slice(None)] * axis, start:stop].copy() for start, stop in bounds]


def array_split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    """`split`, in which the first pieces are one longer if the axis does not divide evenly."""
    ary, axis = lines_of(ary, axis)
    if not is_number(count := indices_or_sections):
        return split(ary, indices_or_sections, axis)
    if count < 1:
        raise ArgumentError(f"array_split expects at least one section, but got {count}.")
    length, longer = divmod(ary.shape[axis], count)
    return split(ary, [number * length + min(number, longer) for number in range(1, count)], axis)


def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """`split` along the first axis."""
    return split(ary, indices_or_sections, 0)


def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """`split` along the second axis, or the only one."""
    return split(ary := as_array(ary), indices_or_sections, min(ary.ndim - 1, 1))


def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """`split` along the third axis."""
    return split(ary, indices_or_sections, 2)


def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> ndarray:
    """`arr` without the entries that an index, a slice, indices or a mask name."""
    arr, axis = lines_of(arr, axis)
    if not isinstance(obj, Operand):
        return take(arr, numpy.delete(numpy.arange(arr.shape[axis]), obj), axis)
    is_kept = ones(arr.shape[axis], BOOL, ctx=arr.ctx)
    is_kept[obj] = False
    return arr[*[slice(None)] * axis, is_kept]


def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: int | None = None) -> ndarray:
    """`arr` with `values` before the entries that an index, a slice or indices name."""
    arr, axis = lines_of(arr, axis)
    length = arr.shape[axis]
    places = cast(as_array(range(length)[obj] if isinstance(obj, slice) else obj, arr.ctx), INT64)
    values = asarray(values, arr.dtype, arr.ctx)
    values = expand_dims(values, range(arr.ndim - values.ndim))
    if not places.ndim:
        values = moveaxis(values, 0, axis)
    count = values.shape[axis] if places.size == 1 else places.size
    is_inside = ConstraintCheck(f"insert got an index outside an axis of size {length}.")
    places = choose_by(places < 0, places + length, places) * apply(is_inside, abs(places) <= length)
    # A stable sort puts each new entry before the old one that has its index.
    keys = concatenate([broadcast_to(ravel(places), count), arange(length, dtype=INT64, ctx=arr.ctx)])
    values = broadcast_to(values, (*arr.shape[:axis], count, *arr.shape[axis + 1 :]))
    return take(concatenate([values, arr], axis), argsort(keys), axis)


def _mirrored(places: ndarray, size: int, repeats_edge: bool) -> ndarray:
    period = max(2 * (size - 1 + repeats_edge), 1)
    places = places % period
    return choose_by(places < size, places, period - repeats_edge - places)


_SOURCES: dict[str, Callable[[ndarray, int], ndarray]] = {
    "edge": lambda places, size: places.clip(0, size - 1),
    "wrap": lambda places, size: places % size,
    "reflect": functools.partial(_mirrored, repeats_edge=False),
    "symmetric": functools.partial(_mirrored, repeats_edge=True),
}
"""For places inside and outside an axis, the entries that they copy."""
_STATISTICS: dict[str, Callable[..., ndarray]] = {
    "maximum": reductions.max,
    "minimum": reductions.min,
    "mean": reductions.mean,
    "median": statistics.median,
}


def pad(
    x: ArrayLike, pad_width: Any, mode: str = "constant", constant_values: Any = 0, reflect_type: str = "even"
) -> ndarray:
    """`x` with a border. The widths and the constants are one number, one pair, or a pair for each axis.

    `mode` is "constant", "edge", "wrap", "reflect", "symmetric", "maximum", "minimum", "mean" or "median".
    """
    x = as_array(x).copy()
    chosen("mode", mode, ("constant", *_SOURCES, *_STATISTICS))
    chosen("reflect_type", reflect_type, ("even",))
    widths, constants = (_pairs(each, x.ndim) for each in (pad_width, constant_values))
    for axis, (width, constant) in enumerate(zip(widths, constants, strict=True)):
        (before, after), size = as_shape(width, "pad_width"), x.shape[axis]
        if min(before, after) < 0 or (before + after and not size and mode != "constant"):
            raise ShapeError(
                f"Cannot pad axis {axis} of shape {x.shape} by {before, after} in mode {mode!r}."
            )
        if not before + after:
            continue
        if mode in _SOURCES:
            x = take(x, _SOURCES[mode](arange(-before, size + after, dtype=INT64, ctx=x.ctx), size), axis)
            continue
        if mode in _STATISTICS:
            line = _STATISTICS[mode](x, axis, keepdims=True)
            constant = [round(line) if is_integral(dtype_of(x)) else line] * 2
        first, last = (
            full((*x.shape[:axis], count, *x.shape[axis + 1 :]), value, x.dtype, ctx=x.ctx)
            for count, value in zip((before, after), constant, strict=True)
        )
        x = concatenate([first, x, last], axis)
    return x


def _pairs(given: Any, ndim: int) -> list[list[Any]]:
    try:
        return numpy.broadcast_to(numpy.array(given, object), (ndim, 2)).tolist()
    except ValueError:
        raise ArgumentError(f"Expected a number, a pair, or {ndim} pairs, but got {given!r}.") from None
