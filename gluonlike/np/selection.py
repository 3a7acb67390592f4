"""Picking elements: by indices, by conditions, and by their place in a matrix."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy

from gluonlike.core.context import Context
from gluonlike.core.operand import operator_named
from gluonlike.core.types import BOOL, INT64
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.np.creation import arange, meshgrid, tri
from gluonlike.np.elementwise import choose_by
from gluonlike.np.operands import (
    ArrayLike,
    Out,
    apply,
    as_array,
    as_arrays,
    as_shape,
    axes_of,
    cast,
    chosen,
    dtype_of,
    filled,
    into,
    promoted,
)
from gluonlike.np.shapes import atleast_1d, broadcast_arrays, lines_of, moveaxis, ravel
from gluonlike.ops.linalg.diagonals import Diag
from gluonlike.ops.numpy.elementwise import ConstraintCheck
from gluonlike.ops.tensor.lookup import Take
from gluonlike.ops.tensor.masking import Nonzero
from gluonlike.ops.tensor.shape import Stack

if TYPE_CHECKING:
    from gluonlike.np.arrays import ndarray


def where(condition: ArrayLike, x: ArrayLike = None, y: ArrayLike = None) -> Any:
    """`x` where `condition` is nonzero, and `y` elsewhere. Without those two it is `nonzero`."""
    if (x is None) != (y is None):
        raise ArgumentError("where expects both x and y, or neither.")
    return nonzero(condition) if x is None else choose_by(condition, x, y)


def nonzero(a: ArrayLike) -> tuple[ndarray, ...]:
    """The coordinates of the nonzero elements, as one vector for each axis."""
    a = atleast_1d(a)
    coordinates = apply(Nonzero(a.ndim), a)
    return tuple(coordinates) if a.ndim > 1 else (coordinates,)


def flatnonzero(a: ArrayLike) -> ndarray:
    """Where the nonzero elements are in the flattened array."""
    return nonzero(ravel(a))[0]


def argwhere(a: ArrayLike) -> ndarray:
    """The coordinates of the nonzero elements, as one row for each."""
    return apply(Stack(1), *nonzero(a := as_array(a)))[:, : a.ndim]


def take(
    a: ArrayLike, indices: ArrayLike, axis: int | None = None, mode: str = "raise", out: Out = None
) -> ndarray:
    """The entries of an axis, or the elements, that `indices` name. `mode` can "clip" or "wrap" those."""
    a, axis = lines_of(a, axis)
    op = Take(axis, chosen("mode", mode, ("raise", "clip", "wrap")))
    indices = as_array(indices, a.ctx)
    return into(out, apply(op, a, cast(indices, INT64) if dtype_of(indices) == BOOL else indices))


def _along(arr: ndarray, indices: ArrayLike, axis: int) -> tuple[ndarray, ...]:
    """The key that pairs each line of `indices` with its line of `arr`."""
    if (indices := as_array(indices, arr.ctx)).ndim != arr.ndim:
        raise ShapeError(f"Expected indices of {arr.ndim} dimensions, but got shape {indices.shape}.")
    key = list(ix_(*(arange(size, dtype=INT64, ctx=arr.ctx) for size in arr.shape)))
    key[axis] = indices
    return tuple(key)


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> ndarray:
    """From each line along an axis, the entries that its own line of `indices` names."""
    arr, axis = lines_of(arr, axis)
    return arr[_along(arr, indices, axis)]


def put_along_axis(arr: ndarray, indices: ArrayLike, values: ArrayLike, axis: int) -> None:
    """Write `values` where `take_along_axis` would read."""
    arr[_along(arr, indices, axes_of(arr, axis)[0])] = values


def choose(a: ArrayLike, choices: Sequence[ArrayLike], out: Out = None, mode: str = "raise") -> ndarray:
    """At each place, the element of the choice whose number `a` has there."""
    numbers, *options = broadcast_arrays(a, *promoted(*choices))
    numbers = take(arange(len(options), dtype=INT64, ctx=numbers.ctx), numbers, mode=mode)
    return into(out, take_along_axis(apply(Stack(0), *options), numbers[None], 0)[0])


def compress(condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Out = None) -> ndarray:
    """The entries of an axis, or the elements, at which the vector `condition` is nonzero."""
    condition, a = as_arrays(condition, a)
    if condition.ndim != 1:
        raise ShapeError(f"compress expects a vector as its condition, but got {condition.ndim} dimensions.")
    return take(a, flatnonzero(condition), axis, out=out)


def extract(condition: ArrayLike, arr: ArrayLike) -> ndarray:
    """The elements at which `condition` is nonzero, with both flattened."""
    condition, arr = as_arrays(condition, arr)
    return compress(ravel(condition), arr)


def trim_zeros(filt: ArrayLike, trim: str = "fb") -> ndarray:
    """A vector without the zeros at its front ("f"), its back ("b") or both."""
    filt, sides = as_array(filt), chosen("trim", trim.lower(), ("f", "b", "fb", "bf"))
    seen = (filt != 0).cumsum()
    is_after_first, is_before_last = seen > 0, seen - (filt != 0) < (filt != 0).sum()
    return compress((is_after_first | ("f" not in sides)) & (is_before_last | ("b" not in sides)), filt)


def ix_(*args: ArrayLike) -> tuple[ndarray, ...]:
    """The key that selects every combination of these vectors of indices or masks."""
    vectors = (flatnonzero(each) if dtype_of(each) == BOOL else each for each in as_arrays(*args))
    return tuple(meshgrid(*vectors, indexing="ij", sparse=True))


def unravel_index(indices: ArrayLike, shape: Any, order: str = "C") -> tuple[ndarray, ...]:
    """The coordinates in an array of `shape` of these places in the flattened one."""
    sizes, step = as_shape(shape), -1 if chosen("order", order, "CF") == "C" else 1
    places = cast(as_array(indices), INT64)
    is_inside = ConstraintCheck("unravel_index got an index outside the array.")
    places = places * apply(is_inside, (places >= 0) & (places < math.prod(sizes)))
    coordinates = []
    for size in sizes[::step]:
        coordinates.append(places % size)
        places = apply(operator_named("_div_scalar", size + 0.0), places)
    return tuple(coordinates[::step])


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> ndarray:
    """The diagonal `offset` of the matrices on two axes, as a new last axis."""
    rows, columns = axes_of(a := as_array(a), (axis1, axis2))
    if offset and not -a.shape[rows] < offset < a.shape[columns]:
        return moveaxis(a, (rows, columns), (-2, -1))[..., :0, :].sum(-1, a.dtype)
    return apply(Diag(offset, rows, columns), a)


def diag(v: ArrayLike, k: int = 0) -> ndarray:
    """The diagonal `k` of a matrix, or the matrix that has a vector as that diagonal."""
    if (v := as_array(v)).ndim not in (1, 2):
        raise ShapeError(f"diag expects a vector or a matrix, but got shape {v.shape}. Use diagonal.")
    return apply(Diag(k), v) if v.ndim == 1 else diagonal(v, k)


def diagflat(v: ArrayLike, k: int = 0) -> ndarray:
    """The matrix that has the elements of `v` as its diagonal `k`."""
    return diag(ravel(v), k)


def trace(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, out: Out = None) -> ndarray:
    """The sum of `diagonal`."""
    return diagonal(a, offset, axis1, axis2).sum(-1, out=out)


def _below(m: ndarray, k: int) -> ndarray:
    return tri(m.shape[max(-2, -m.ndim)], m.shape[-1], k, BOOL, m.ctx)


def tril(m: ArrayLike, k: int = 0) -> ndarray:
    """The matrices on the last two axes, with zeros above the diagonal `k`."""
    return choose_by(_below(m := as_array(m), k), m, filled(0, dtype_of(m), m._ctx))


def triu(m: ArrayLike, k: int = 0) -> ndarray:
    """The matrices on the last two axes, with zeros below the diagonal `k`."""
    return choose_by(_below(m := as_array(m), k - 1), filled(0, dtype_of(m), m._ctx), m)


def tril_indices(n: int, k: int = 0, m: int | None = None, ctx: Context | None = None) -> tuple[ndarray, ...]:
    """The rows and columns that `tril` keeps of an `n` by `m` matrix."""
    return tuple(as_array(each, ctx) for each in numpy.tril_indices(n, k, m))


def triu_indices(n: int, k: int = 0, m: int | None = None, ctx: Context | None = None) -> tuple[ndarray, ...]:
    """The rows and columns that `triu` keeps of an `n` by `m` matrix."""
    return tuple(as_array(each, ctx) for each in numpy.triu_indices(n, k, m))


def tril_indices_from(arr: ArrayLike, k: int = 0) -> tuple[ndarray, ...]:
    """`tril_indices` for the shape of a matrix."""
    rows, columns = (arr := as_array(arr)).shape
    return tril_indices(rows, k, columns, arr.ctx)


def triu_indices_from(arr: ArrayLike, k: int = 0) -> tuple[ndarray, ...]:
    """`triu_indices` for the shape of a matrix."""
    rows, columns = (arr := as_array(arr)).shape
    return triu_indices(rows, k, columns, arr.ctx)


def diag_indices_from(arr: ArrayLike) -> tuple[ndarray, ...]:
    """The key of the main diagonal of an array whose axes all have one size."""
    if (arr := as_array(arr)).ndim < 2 or any(size != arr.shape[0] for size in arr.shape):
        raise ShapeError(f"diag_indices_from expects two or more equal sizes, but got shape {arr.shape}.")
    return tuple(arange(size, dtype=INT64, ctx=arr.ctx) for size in arr.shape)
