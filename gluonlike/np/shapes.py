"""Reshaping, transposing, broadcasting and repeating. As in MXNet, each result is a copy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy

from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import INT64, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.np.operands import (
    ArrayLike,
    Axes,
    Out,
    apply,
    as_array,
    as_arrays,
    as_shape,
    axes_of,
    axis_of,
    cast,
    chosen,
    into,
    is_number,
)
from gluonlike.ops import checks
from gluonlike.ops.numpy.searching import CountTo, SearchSorted
from gluonlike.ops.numpy.shapes import BroadcastTo, NumpySum, Reshape, Squeeze
from gluonlike.ops.tensor.lookup import Take
from gluonlike.ops.tensor.repeating import Repeat, Tile
from gluonlike.ops.tensor.shape import Concat, ExpandDims, Reverse, Transpose

if TYPE_CHECKING:
    from gluonlike.np.arrays import ndarray


def shape(a: ArrayLike) -> Shape:
    """The size of each axis."""
    return a.shape if isinstance(a, Operand) else numpy.shape(a)


def ndim(a: ArrayLike) -> int:
    """The number of axes."""
    return a.ndim if isinstance(a, Operand) else len(shape(a))


def size(a: ArrayLike, axis: int | None = None) -> int:
    """The number of elements, or of entries along an axis."""
    return math.prod(shape(a)) if axis is None else shape(a)[axis]


def shares_memory(a: ArrayLike, b: ArrayLike, max_work: int | None = None) -> bool:
    """Whether a write to one can change the other."""
    if not (isinstance(a, Tensor) and isinstance(b, Tensor) and a._storage is b._storage):
        return False
    return max(a._offset, b._offset) < min(a._offset + a.size, b._offset + b.size)


may_share_memory = shares_memory


def reshape(a: ArrayLike, newshape: Any, order: str = "C") -> ndarray:
    """The elements in a new shape, in which -1 is the size that is left. With "F", first axes run fastest."""
    sizes = as_shape(newshape)
    if chosen("order", order, "CF") == "F":
        return transpose(reshape(transpose(a), sizes[::-1]))
    return apply(Reshape(sizes), as_array(a))


def ravel(a: ArrayLike, order: str = "C") -> ndarray:
    """The elements as a vector."""
    return reshape(a, -1, order)


def lines_of(a: ArrayLike, axis: int | None) -> tuple[ndarray, int]:
    """The array and the axis counted from the front, or for None, the flattened array and 0."""
    return (ravel(a), 0) if axis is None else (a := as_array(a), axis_of(a, axis))


def squeeze(a: ArrayLike, axis: Axes = None) -> ndarray:
    """`a` without the given axes of size 1, or without all of them."""
    a = as_array(a)
    return apply(Squeeze(None if axis is None else axes_of(a, axis)), a) if a.ndim or axis else a.copy()


def expand_dims(a: ArrayLike, axis: int | Sequence[int]) -> ndarray:
    """`a` with new axes of size 1, at these positions of the result."""
    a = as_array(a)
    for position in sorted(axes_of(a, axis, extra=len(as_shape(axis, "axis")))):
        a = apply(ExpandDims(position), a)
    return a


def _at_least(arrays: Sequence[ArrayLike], new_axes: dict[int, Shape]) -> Any:
    results = [expand_dims(each, new_axes.get(each.ndim, ())) for each in as_arrays(*arrays)]
    return results[0] if len(results) == 1 else results


def atleast_1d(*arys: ArrayLike) -> Any:
    """Each array with at least one axis."""
    return _at_least(arys, {0: (0,)})


def atleast_2d(*arys: ArrayLike) -> Any:
    """Each array with at least two axes. A vector becomes a row."""
    return _at_least(arys, {0: (0, 1), 1: (0,)})


def atleast_3d(*arys: ArrayLike) -> Any:
    """Each array with at least three axes: (n,) becomes (1, n, 1), and (m, n) becomes (m, n, 1)."""
    return _at_least(arys, {0: (0, 1, 2), 1: (0, 2), 2: (2,)})


def transpose(a: ArrayLike, axes: Sequence[int] | None = None) -> ndarray:
    """Axis `i` of the result is axis `axes[i]` of `a`. By default the axes are reversed."""
    a = as_array(a)
    return apply(Transpose(() if axes is None else axes_of(a, axes)), a)


def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> ndarray:
    """`a` with two axes exchanged."""
    a = as_array(a)
    return apply(operator_named("SwapAxis", axis_of(a, axis1), axis_of(a, axis2)), a)


def moveaxis(a: ArrayLike, source: int | Sequence[int], destination: int | Sequence[int]) -> ndarray:
    """`a` with the axes `source` at the positions `destination`, and the others in their order."""
    a = as_array(a)
    moved, places = axes_of(a, source), axes_of(a, destination)
    if len(moved) != len(places):
        raise ArgumentError(f"moveaxis cannot move the axes {source} to {destination}.")
    by_place, others = dict(zip(places, moved, strict=True)), (i for i in range(a.ndim) if i not in moved)
    return transpose(a, [by_place[place] if place in by_place else next(others) for place in range(a.ndim)])


def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> ndarray:
    """`a` with an axis moved to stand before the one that is now at `start`."""
    a = as_array(a)
    axis, start = axis_of(a, axis), start + a.ndim * (start < 0)
    return moveaxis(a, axis, start - (axis < start))


def broadcast_shapes(*args: Any) -> Shape:
    """The shape that arrays of these shapes broadcast to."""
    return checks.broadcast_shapes((), *map(as_shape, args))


def broadcast_to(array: ArrayLike, shape: Any) -> ndarray:
    """`array` repeated to `shape`, in which -2 keeps a dimension."""
    return apply(BroadcastTo(as_shape(shape)), as_array(array))


def broadcast_arrays(*args: ArrayLike) -> list[ndarray]:
    """The arrays, repeated to their common shape."""
    arrays = as_arrays(*args)
    common = broadcast_shapes(*(each.shape for each in arrays))
    return [broadcast_to(each, common) for each in arrays]


def flip(m: ArrayLike, axis: Axes = None, out: Out = None) -> ndarray:
    """`m` with the entries of the given axes, or of all, in the opposite order."""
    axes = axes_of(m := as_array(m), axis)
    return into(out, apply(Reverse(axes), m) if axes else m.copy())


def flipud(m: ArrayLike) -> ndarray:
    """`flip` along the first axis."""
    return flip(m, 0)


def fliplr(m: ArrayLike) -> ndarray:
    """`flip` along the second axis."""
    return flip(m, 1)


def rot90(m: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> ndarray:
    """`m`, turned `k` quarters from the first of `axes` toward the second."""
    first, second = axes_of(m := as_array(m), axes)
    flipped = flip(m, [[], [second], [first, second], [first]][k % 4])
    return swapaxes(flipped, first, second) if k % 2 else flipped


def roll(a: ArrayLike, shift: int | Sequence[int], axis: Axes = None) -> ndarray:
    """`a` with its entries moved along. Those that leave at one end come back at the other."""
    a, shifts = as_array(a), as_shape(shift, "shift")
    if axis is None:
        return reshape(roll(ravel(a), sum(shifts), 0), a.shape)
    axes = as_shape(axis, "axis")
    (count,) = broadcast_shapes(len(shifts), len(axes))
    for step, along in zip(shifts * (count // len(shifts)), axes * (count // len(axes)), strict=True):
        before = (slice(None),) * (along := axis_of(a, along))
        cut = -step % max(a.shape[along], 1)
        a = apply(Concat(along), a[*before, cut:], a[*before, :cut])
    return a


def tile(A: ArrayLike, reps: int | Sequence[int]) -> ndarray:
    """`reps[i]` copies of the whole of `A` along axis `i`, with axes matched from the right."""
    return apply(Tile(as_shape(reps, "reps")), as_array(A))


def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> ndarray:
    """Each entry of an axis, or each element, so many times in a row. Each may have its own count."""
    a, axis = lines_of(a, axis)
    if is_number(repeats):
        return apply(Repeat(as_shape(repeats, "repeats")[0], axis), a)
    if not isinstance(repeats, Operand):
        return apply(Take(axis), a, as_array(numpy.repeat(numpy.arange(a.shape[axis]), repeats), a.ctx))
    entries = apply(NumpySum(tuple(i for i in range(a.ndim) if i != axis), INT64), a)
    counts = cast(as_array(repeats), INT64) + apply(operator_named("zeros_like"), entries)
    counts = counts * apply(
        operator_named("_npx_constraint_check", "repeats cannot be negative."), counts >= 0
    )
    places = apply(CountTo(), counts.sum())
    return apply(Take(axis), a, apply(SearchSorted("right"), counts.cumsum(), places))


def resize(a: ArrayLike, new_shape: Any) -> ndarray:
    """An array of that shape, filled with as many copies of the elements as it takes."""
    elements, count = ravel(a), math.prod(sizes := as_shape(new_shape))
    if min(sizes, default=0) < 0:
        raise ShapeError(f"resize expects sizes of zero or more, but got {sizes}.")
    if not elements.size:
        return broadcast_to(elements.sum(dtype=elements.dtype), sizes)
    return reshape(tile(elements, -(-count // elements.size))[:count], sizes)
