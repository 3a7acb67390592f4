"""The base class and the storage of sparse arrays: values at sorted positions (see `formats.sparse`)."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from gluonlike.array.indexing import parse_key
from gluonlike.array.methods import ArrayMethods
from gluonlike.array.mutation import check_same_shape, is_recorded, record_transfer
from gluonlike.array.ndarray import NDArray
from gluonlike.array.sparse.selection import is_small, selected_places
from gluonlike.core import devices
from gluonlike.core.context import Context, array_namespace, cpu
from gluonlike.core.devices import activated, array_on, to_device, to_host
from gluonlike.core.state import state
from gluonlike.core.tape import GradReq, Link, OperatorEntry, link_of
from gluonlike.core.tensor import Storage
from gluonlike.core.types import INT64, Array, ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.formats.sparse import SparseValues, frame_of
from gluonlike.ops.primitives import ViewAs
from gluonlike.ops.tensor.subscript import selected_shape

if TYPE_CHECKING:
    pass


class SparseStorage(Storage):
    """The contents, which a write replaces for all aliases. Positions never change in place."""

    escaped = True  # The values count their own writes, so nothing may be cached here.

    def __init__(self, positions: Array, values: NDArray) -> None:
        self.positions = positions
        self.values = values


class BaseSparseNDArray(NDArray):
    """An array that is zero wherever it stores nothing.

    An operator that has no sparse form works on a dense copy, and gives a dense result.
    """

    __slots__ = ()

    _is_sparse = True
    _storage: SparseStorage

    def __new__(cls, *dense_contents: Any) -> Any:
        # Results take the class of their first input by calling it, and such a result is dense.
        return NDArray(*dense_contents)

    @property
    def data(self) -> Any:
        """A copy of the stored values."""
        return self._wrap(self._values._array, copy=True)

    def asnumpy(self) -> Any:
        """A dense copy as a NumPy array."""
        return np.asarray(self._on_host())

    def attach_grad(self, grad_req: GradReq = "write", stype: str | None = None) -> None:
        """As for a dense array, but the gradient has this array's storage type by default."""
        super().attach_grad(grad_req, stype or self.stype)

    def check_format(self, full_check: bool = True) -> None:
        """Return at once: indices are checked, and put in order, when an array is made."""

    def __getitem__(self, key: Any) -> Any:
        if _is_everything(key):
            return self
        return ArrayMethods.__getitem__(self, key) if state.trace is None else dense(self)[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        if _is_everything(key) and isinstance(value, NDArray) and value.shape == self.shape:
            self._take(value)
        elif _is_everything(key) and isinstance(value, int | float) and not is_recorded(self):
            self._write(value)
        elif is_recorded(self, value) or (places := self._few_places(key)) is None:
            changed = dense(self).copy()
            changed[key] = value
            self._take(changed)
        else:
            self._write_places(places, value)

    def __bool__(self) -> bool:
        return self.size > 0 and bool(self.asscalar())

    def asscalar(self) -> Any:
        """The only element, as a NumPy scalar."""
        if self.size != 1:
            raise ShapeError(f"Only an array of one element is a scalar, but this has shape {self.shape}.")
        return self.asnumpy().flat[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._refuse_sharing() if copy is False else np.asarray(self._on_host(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        self._refuse_sharing()

    @property
    def __cuda_array_interface__(self) -> Any:
        raise AttributeError(f"A {self.stype} array has no __cuda_array_interface__.")

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_host, (self._on_host(), self._ctx)

    def __repr__(self) -> str:
        return f"\n<{type(self).__name__} {'x'.join(map(str, self.shape))} @{self._ctx}>"

    @classmethod
    def _of(cls, shape: Shape, positions: Array, values: NDArray) -> Self:
        """An array that owns `values`. The positions are int64, increasing and on the same device."""
        array = object.__new__(cls)
        array._ctx, array.type = values._ctx, ArrayType(shape, values.type.dtype)
        array._storage = SparseStorage(positions, NDArray(values._array, values._ctx, values.type))
        array._link, array._base, array._offset, array._rewrites = None, None, 0, 0
        array._original = None
        return array

    @classmethod
    def _zeros(cls, type: ArrayType, ctx: Context) -> Self:
        values = devices.zeros(type.with_shape(0, *frame_of(cls.stype, type.shape)[1:]), ctx)
        return cls._of(type.shape, devices.zeros(ArrayType((0,), INT64), ctx), NDArray(values, ctx))

    @classmethod
    def _from_dense(cls, array: Array, ctx: Context) -> Self:
        """The rows or elements of a device's array that are not zero."""
        frame = frame_of(cls.stype, array.shape)
        with activated(ctx):
            is_kept = (array != 0).reshape(frame[0], math.prod(frame[1:])).any(axis=1)
            positions = array_namespace(ctx).flatnonzero(is_kept)
            return cls._of(array.shape, positions, NDArray(array.reshape(frame)[positions], ctx))

    @classmethod
    def _from_elements(cls, shape: Shape, places: Array, values: Array, ctx: Context) -> Self:
        """The array that has `values` at these distinct `places` of its flattened form."""
        xp, inner = array_namespace(ctx), frame_of(cls.stype, shape)[1:]
        width = math.prod(inner) or 1
        with activated(ctx):
            positions = xp.unique(places // width)
            stored = xp.zeros((len(positions), *inner), values.dtype)
            stored.reshape(-1)[xp.searchsorted(positions, places // width) * width + places % width] = values
        return cls._of(shape, positions, NDArray(stored, ctx))

    @classmethod
    def _from_host(cls, stored: SparseValues, ctx: Context) -> Self:
        values = NDArray(to_device(stored.values, ctx), ctx)
        return cls._of(stored.shape, array_on(stored.positions, cpu(), ctx), values)

    @classmethod
    def _converted(cls, source: NDArray) -> Self:
        """A copy of any array with this storage type, unseen by the tape."""
        if isinstance(source, cls):
            return source._with_values(source.data)
        if not isinstance(source, BaseSparseNDArray):
            return cls._from_dense(source._array, source._ctx)
        with activated(source._ctx):
            places, values = source._elements()
            kept = array_namespace(source._ctx).flatnonzero(values != 0)
            return cls._from_elements(source.shape, places[kept], values[kept], source._ctx)

    @property
    def _positions(self) -> Array:
        return self._storage.positions

    @property
    def _values(self) -> NDArray:
        return self._storage.values

    @property
    def _array(self) -> Array:
        """A dense copy, for whatever knows nothing of sparse arrays. Writing to it changes nothing."""
        array = devices.zeros(self.type.with_shape(*frame_of(self.stype, self.shape)), self._ctx)
        with activated(self._ctx):
            array[self._positions] = self._values._array
        return array.reshape(self.shape)

    def _coordinates(self) -> tuple[Array, ...]:
        """The key that picks the stored values from a dense array of this shape."""
        raise NotImplementedError

    def _on_host(self) -> SparseValues:
        return SparseValues(self.stype, self.shape, to_host(self._positions), to_host(self._values._array))

    def _wrap(self, array: Array, copy: bool = False) -> NDArray:
        return NDArray(to_device(array, self._ctx) if copy else array, self._ctx)

    def _with_values(self, values: NDArray) -> Self:
        return self._of(self.shape, self._positions, values)

    def _locate(self, positions: Array) -> tuple[Array, Array]:
        """Which of `positions` are stored, by their index, and the index of each one's value."""
        xp = array_namespace(self._ctx)
        with activated(self._ctx):
            first, end = (xp.searchsorted(self._positions, positions, side) for side in ("left", "right"))
            found = xp.flatnonzero(end > first)
            return found, first[found]

    def _values_at(self, positions: Array) -> NDArray:
        """The values at these positions, which are zero where none is stored."""
        found, places = self._locate(positions)
        values = devices.zeros(self.type.with_shape(len(positions), *self._values.shape[1:]), self._ctx)
        with activated(self._ctx):
            values[found] = self._values._array[places]
        return self._wrap(values)

    @property
    def _width(self) -> int:
        """How many elements each position holds."""
        return math.prod(self._values.shape[1:])

    def _elements(self) -> tuple[Array, Array]:
        """The increasing places of the stored values in the flattened array, and those values."""
        with activated(self._ctx):
            places = self._positions[:, None] * self._width + array_namespace(self._ctx).arange(self._width)
            return places.reshape(-1), self._values._array.reshape(-1)

    def _few_places(self, key: Any) -> Array | None:
        """The places that a key selects, unless they are so many that a dense copy is cheaper."""
        entries, indices = parse_key(key, self)
        indices = [np.asarray(index) for index in indices]
        if not is_small(selected_shape(entries, self.shape, indices), self.shape):
            return None
        return selected_places(entries, self.shape, indices)

    def _read_places(self, places: Array) -> NDArray:
        """The elements at NumPy's `places` of the flattened array."""
        result = devices.zeros(self.type.with_shape(*places.shape), self._ctx)
        with activated(self._ctx):
            flat, width = self._native(places.ravel()), self._width
            found, stored = self._locate(flat // width)
            result.reshape(-1)[found] = self._values._array.reshape(-1)[stored * width + flat[found] % width]
        return self._wrap(result)

    def _write_places(self, places: Array, value: Any) -> None:
        xp, width = array_namespace(self._ctx), self._width
        with activated(self._ctx):
            places = self._native(places)
            union = xp.unique(xp.concatenate([self._positions, (places // width).reshape(-1)]))
            values = self._values_at(union)
            targets = xp.searchsorted(union, places // width) * width + places % width
            values.reshape(-1)[self._wrap(targets)] = value
            kept = xp.flatnonzero((values._array != 0).reshape(len(union), width).any(axis=1))
            self._replace(self._of(self.shape, union[kept], self._wrap(values._array[kept])))

    def _replace(self, other: "BaseSparseNDArray") -> None:
        """Take over the contents of an array like this one, which nothing else uses."""
        self._storage.positions, self._storage.values = other._positions, other._values
        self._storage.mark_written()

    def _alias(self, link: Link | None = None) -> Self:
        alias = self._with_values(self._values)
        alias._storage, alias._link = self._storage, link
        return alias

    def _write(self, values: Array) -> None:
        if isinstance(values, int | float) and not values:
            self._replace(self._zeros(self.type, self._ctx))
            return
        whole = NDArray(devices.empty(self.type, self._ctx), self._ctx)
        whole._write(values)
        self._replace(self._converted(whole))

    def _take(self, value: Any) -> None:
        is_on_tape = is_recorded(self, value)
        check_same_shape(self.shape, value.shape)
        value = value.as_in_context(self._ctx).astype(self.dtype, copy=False)
        if is_on_tape:
            OperatorEntry(ViewAs(self.shape), [value], [self])
        self._replace(self._converted(value))

    def _copied_to(self, ctx: Context) -> Any:
        if state.trace is not None:
            return super()._copied_to(ctx)
        values = NDArray(to_device(self._values._array, ctx), ctx)
        return record_transfer(self, self._of(self.shape, array_on(self._positions, self._ctx, ctx), values))

    def _refuse_sharing(self) -> NoReturn:
        raise ArgumentError(f"A {self.stype} array has no dense memory to share. Use tostype('default').")


def dense(array: Any) -> Any:
    """A dense copy of a sparse array, at the same place on the tape. Anything else is returned as it is."""
    if not isinstance(array, BaseSparseNDArray):
        return array
    copy = NDArray(array._array, array._ctx, array.type)
    copy._link = link_of(array)
    return copy


@contextlib.contextmanager
def dense_copies(arrays: Sequence[Any]) -> Iterator[list[Any]]:
    """A scope with `dense` of each array. Changes to the copies are written back."""
    copies = [dense(array) for array in arrays]
    yield copies.copy()
    for array, copy in zip(arrays, copies, strict=True):
        if copy is not array and copy._storage.version:
            array._write(copy._array)


def stored_values(array: NDArray) -> NDArray:
    """The dense array in which `array` keeps its values. Writing to that changes `array`."""
    return array._values if isinstance(array, BaseSparseNDArray) else array


def _is_everything(key: Any) -> bool:
    return key is ... or (isinstance(key, slice) and key == slice(None))
