"""Basic and advanced indexing: `data[key]`.

A key is held as a tuple of entries, which are plain data so that operators can be hashed and compared.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import REGISTRY, Operand
from gluonlike.core.sizes import is_symbolic
from gluonlike.core.types import INT64, Array, ArrayType, Shape
from gluonlike.errors import TraceError
from gluonlike.ops.checks import broadcast_shapes, refuse_mask
from gluonlike.ops.primitives import Narrow, Progression, ViewAs, resized, view
from gluonlike.ops.tensor import gather

Span: TypeAlias = tuple[int | None, int | None, int | None]
"""A slice's start, stop and step."""
Entry: TypeAlias = int | Span | Literal["...", "array"] | None
"""One item of a key. None adds an axis, and "array" stands for the next array of indices."""
Entries: TypeAlias = tuple[Entry, ...]

EVERYTHING: Span = (None, None, None)


def spelled_out(entries: Entries, ndim: int) -> Entries:
    """The same key without an ellipsis, and with an entry for every axis."""
    used = sum(entry not in (None, "...") for entry in entries)
    if used > ndim:
        raise IndexError(f"Got {used} indices for an array of {ndim} dimensions.")
    head, tail = _around_ellipsis(entries)
    return (*head, *[EVERYTHING] * (ndim - used), *tail)


def native_key(entries: Entries, indices: Sequence[Array] = ()) -> tuple[Any, ...]:
    """The key as NumPy takes it. Indices of any element type are truncated to integers."""
    arrays = iter(indices)

    def convert(entry: Entry) -> Any:
        if entry == "array":
            return next(arrays).astype(INT64, copy=False)
        return slice(*entry) if isinstance(entry, tuple) else ... if entry == "..." else entry

    return tuple(map(convert, entries))


def selected_shape(entries: Entries, shape: Shape, indices: Sequence[ArrayType] = ()) -> Shape:
    """The shape of what the key selects, which is `()` for one element. Raises IndexError."""
    for index in indices:
        refuse_mask(index)
    if is_symbolic((entries, shape, indices)):
        return _symbolic_shape(entries, shape, indices)
    hollow = np.empty(shape, np.dtype([]))  # Its elements take no memory.
    zeros = [np.broadcast_to(np.int64(0), index.shape) for index in indices]
    selected: Shape = hollow[native_key(entries, zeros)].shape
    return selected


def _symbolic_shape(entries: Entries, shape: Shape, indices: Sequence[ArrayType]) -> Shape:
    """NumPy's rules, spelled out. Beside arrays of indices, an integer counts as one."""
    sizes, kept = iter(shape), []
    for entry in (spelled := spelled_out(entries, len(shape))):
        size = 1 if entry is None else next(sizes)
        if isinstance(entry, int) and not -size <= entry < size:
            raise IndexError(f"index {entry} is out of bounds for an axis of size {size}")
        if entry is None or isinstance(entry, tuple):
            kept.append(Progression.sliced(size, *as_span(entry)).length)
    if not indices:
        return tuple(kept)
    places = [place for place, entry in enumerate(entries) if isinstance(entry, int | str) and entry != "..."]
    first = next(place for place, entry in enumerate(spelled) if isinstance(entry, int | str))
    first *= places[-1] - places[0] + 1 == len(places)  # Those that stand apart put their axes first.
    return *kept[:first], *broadcast_shapes(*(index.shape for index in indices)), *kept[first:]


class Subscript(Op, name="_subscript", in_mxnet=False):
    """Indexing by integers, slices, None and an ellipsis. A contiguous result is a view."""

    entries: Entries

    def infer(self, data: ArrayType) -> ArrayType:
        return data.with_shape(*selected_shape(self.entries, data.shape) or (1,))

    def view_offset(self, data: ArrayType) -> int | None:
        first = last = 0
        ranges = self._ranges(data.shape)
        if not all(chosen.length for chosen in ranges):
            return 0
        for (start, length, step), size in zip(ranges, data.shape, strict=True):
            if step != 1 and length != 1:
                return None
            first, last = first * size + start, last * size + start + length - 1
        return first if last - first + 1 == math.prod(chosen.length for chosen in ranges) else None

    def expand(self, data: Operand) -> Any:
        shape = self.infer(data.type).shape
        if (offset := self.view_offset(data.type)) is not None:
            return ViewAs(shape, offset)(data)
        for axis, (start, length, step) in enumerate(self._ranges(data.type.shape)):
            if step != 1 and length > 1:
                data = Stride(axis, start, length, step)(data)
            elif length != data.type.shape[axis]:
                data = Narrow(axis, start, length)(data)
        return view(data, shape)

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        if (offset := self.view_offset(data.type)) is not None:
            return ViewAs(out.type.shape, offset).backward(grad, out, data)
        return ScatterAdd(self.entries, data.type.shape)(grad)

    def for_export(self, data: Operand) -> Any:
        head, tail = _around_ellipsis(self.entries)
        data = _slice_from_front(data, [entry for entry in head if entry is not None])
        for axis, entry in _from_back([entry for entry in tail if entry is not None]):
            data = _slice_from_back(data, axis, as_span(entry))
        # Axes come before others go, because squeezing the last one would leave shape (1,).
        placed = [*enumerate(head), *_from_back(tail)]
        for axis, entry in placed:
            if entry is None:
                data = mxnet_operator("expand_dims", axis=axis)(data)
        dropped = tuple(axis for axis, entry in placed if isinstance(entry, int))
        return mxnet_operator("squeeze", axis=dropped)(data) if dropped else data

    def _ranges(self, shape: Shape) -> list[Progression]:
        """The positions chosen along each axis of the input."""
        entries = [entry for entry in spelled_out(self.entries, len(shape)) if entry is not None]
        return [Progression.sliced(size, *as_span(entry)) for entry, size in zip(entries, shape, strict=True)]


class Stride(Op, name="_stride", in_mxnet=False):
    """`length` entries of an axis, from `start` on and `step` apart."""

    axis: int
    start: int
    length: int
    step: int

    @property
    def entries(self) -> Entries:
        stop = self.start + self.length * self.step
        return (*[EVERYTHING] * self.axis, (self.start, stop if stop >= 0 else None, self.step))

    def infer(self, data: ArrayType) -> ArrayType:
        return resized(data, self.axis, self.length)

    def forward(self, xp: Any, data: Array) -> Array:
        return data[native_key(self.entries)]

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return ScatterAdd(self.entries, data.type.shape)(grad)


class Keyed(Op):
    """An operator whose last inputs are the arrays of indices in its key, if that has any."""

    saves = ("*indices",)
    entries: Entries

    def input_names(self) -> tuple[str, ...]:
        return self.inputs if "array" in self.entries else self.inputs[:-1]


class Gather(Keyed, name="_gather", in_mxnet=False):
    """Indexing with arrays of indices, by NumPy's rules."""

    inputs = ("data", "*indices")

    def infer(self, data: ArrayType, *indices: ArrayType) -> ArrayType:
        return data.with_shape(*selected_shape(self.entries, data.shape, indices) or (1,))

    def forward(self, xp: Any, data: Array, *indices: Array) -> Array:
        return gather.read(data, native_key(self.entries, indices))

    def backward(self, grad: Operand, out: Operand, data: Operand, *indices: Operand) -> Gradients:
        selection = selected_shape(self.entries, data.type.shape, [index.type for index in indices])
        return ScatterAdd(self.entries, data.type.shape)(view(grad, selection), *indices)

    def for_export(self, data: Operand, *indices: Operand) -> Any:
        head, tail = _around_ellipsis(self.entries)
        chosen = [axis for axis, entry in enumerate(head) if entry == "array"]
        chosen += [axis - len(tail) for axis, entry in enumerate(tail) if entry == "array"]
        is_leading = chosen == list(range(len(chosen)))
        if any(isinstance(entry, int) for entry in self.entries) or not (len(chosen) == 1 or is_leading):
            raise TraceError(
                "MXNet's graphs can index with one array, or with arrays on the first axes, and no integers "
                "beside them. To export this graph, index in several steps or use nd.gather_nd."
            )
        data = Subscript(tuple(EVERYTHING if entry == "array" else entry for entry in self.entries))(data)
        if len(chosen) == 1:
            return mxnet_operator("take", axis=chosen[0], mode="wrap")(data, *indices)
        integers = [mxnet_operator("Cast", dtype="int32")(index) for index in indices]
        zeros = sum(integers[1:], integers[0]) * 0  # Has the shape that they all broadcast to.
        coordinates = mxnet_operator("stack")(*(index + zeros for index in integers))
        return mxnet_operator("gather_nd")(data, coordinates)


class ScatterAdd(Keyed, name="_scatter_add", in_mxnet=False):
    """Zeros of `shape`, with the values added where the key points."""

    inputs = ("values", "*indices")
    shape: Shape

    def infer(self, values: ArrayType, *indices: ArrayType) -> ArrayType:
        return values.with_shape(*self.shape)

    def forward(self, xp: Any, values: Array, *indices: Array) -> Array:
        key = native_key(self.entries, indices)
        if indices:
            return gather.summed_at(xp, self.shape, key, values)
        result = xp.zeros(self.shape, values.dtype)
        selection = result[key if ... in key else (*key, ...)]  # The ellipsis keeps one element a view.
        selection[...] = values.reshape(selection.shape)
        return result

    def backward(self, grad: Operand, out: Operand, values: Operand, *indices: Operand) -> Gradients:
        return view(select(self.entries, grad, indices), values.type.shape)


def select(entries: Entries, data: Operand, indices: Sequence[Operand]) -> Any:
    """`data[key]`."""
    return Gather(entries)(data, *indices) if indices else Subscript(entries)(data)


def as_span(entry: Entry) -> Span:
    """The slice that keeps what a basic entry selects, and its axis too."""
    if isinstance(entry, int):
        return entry, entry + 1 or None, None
    return entry if isinstance(entry, tuple) else EVERYTHING


def mxnet_operator(name: str, /, **attributes: Any) -> Op:
    return REGISTRY[name].from_attributes(attributes)


def slice_attributes(entries: Sequence[Entry]) -> dict[str, Any]:
    """The options with which MXNet's slicing operators take these entries for the first axes."""
    begin, end, step = zip(*map(as_span, entries), strict=True)
    return {"begin": begin, "end": end, "step": step}


def _around_ellipsis(entries: Entries) -> tuple[Entries, Entries]:
    position = entries.index("...") if "..." in entries else len(entries)
    return entries[:position], entries[position + 1 :]


def _from_back(entries: Sequence[Entry]) -> list[tuple[int, Entry]]:
    """The entries after an ellipsis with their negative axes, which need no rank, last first."""
    return [(-1 - position, entry) for position, entry in enumerate(reversed(entries))]


def _slice_from_front(data: Operand, entries: Sequence[Entry]) -> Any:
    if all(as_span(entry) == EVERYTHING for entry in entries):
        return data
    return mxnet_operator("slice", **slice_attributes(entries))(data)


def _slice_from_back(data: Operand, axis: int, span: Span) -> Any:
    # Only `slice` takes steps and clips its bounds as Python does, and it counts axes from the front.
    if span == EVERYTHING:
        return data
    swap = mxnet_operator("SwapAxis", dim1=0, dim2=axis)
    return swap(_slice_from_front(swap(data), [span]))
