"""The array class of NumPy mode, and the symbol that stands for it while a block is traced."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy

from gluonlike.array.indexing import is_mask, parse_key
from gluonlike.array.methods import ArrayMethods, Fluent
from gluonlike.array.mutation import protect
from gluonlike.array.ndarray import NDArray
from gluonlike.core.context import Context, cpu
from gluonlike.core.devices import to_host
from gluonlike.core.numpy_mode import NUMPY_CLASSES, all_as_plain, as_numpy, as_plain
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.state import state
from gluonlike.core.types import BOOL, FLOAT32, DType, as_dtype
from gluonlike.errors import DTypeError
from gluonlike.np import elementwise, products, protocols, reductions, selection, shapes, sorting, ufuncs
from gluonlike.np.operands import (
    ArrayLike,
    adopted,
    apply,
    as_array,
    cast,
    chosen,
    dtype_of,
    into,
    is_integral,
    is_number,
)
from gluonlike.ops.numpy.shapes import Reshape
from gluonlike.symbolic.symbol import Symbol

Operator = Callable[[Any, Any], Any]

_OPERANDS = float, int, Operand, numpy.ndarray, list, tuple, range
_without_axes = Reshape(())


def _is_operand(value: object) -> bool:
    return isinstance(value, _OPERANDS) or is_number(value)


def _reflected(function: Operator) -> Operator:
    return lambda self, other: function(other, self) if _is_operand(other) else NotImplemented


def _equality(function: Operator) -> Operator:
    """An array is unequal to None or a string, as lists and libraries expect when they search."""
    return lambda self, other: function(self, other) if _is_operand(other) else NotImplemented


def _in_place(function: Operator, saves_operands: bool = True) -> Operator:
    def method(self: Any, other: Any) -> Any:
        result = function(*(protect((self, other), self) if saves_operands else (self, other)))
        return result if self._ctx is None and state.trace is None else into(self, result)

    return method


class NumpyMethods(ArrayMethods):
    """What `ndarray` and its symbol do as in NumPy. A method that has a function's name calls that."""

    __slots__ = ()
    __array_priority__ = 2000.0
    __hash__ = Operand.__hash__
    _is_numpy = True

    __add__, __radd__ = ufuncs.add, _reflected(ufuncs.add)
    __sub__, __rsub__ = ufuncs.subtract, _reflected(ufuncs.subtract)
    __mul__, __rmul__ = ufuncs.multiply, _reflected(ufuncs.multiply)
    __truediv__, __rtruediv__ = ufuncs.divide, _reflected(ufuncs.divide)
    __floordiv__, __rfloordiv__ = ufuncs.floor_divide, _reflected(ufuncs.floor_divide)
    __mod__, __rmod__ = elementwise.mod, _reflected(elementwise.mod)
    __divmod__, __rdivmod__ = elementwise.divmod, _reflected(elementwise.divmod)
    __pow__, __rpow__ = ufuncs.power, _reflected(ufuncs.power)
    __matmul__, __rmatmul__ = products.matmul, _reflected(products.matmul)
    __and__, __rand__ = ufuncs.bitwise_and, _reflected(ufuncs.bitwise_and)
    __or__, __ror__ = ufuncs.bitwise_or, _reflected(ufuncs.bitwise_or)
    __xor__, __rxor__ = ufuncs.bitwise_xor, _reflected(ufuncs.bitwise_xor)
    __lshift__, __rlshift__ = ufuncs.left_shift, _reflected(ufuncs.left_shift)
    __rshift__, __rrshift__ = ufuncs.right_shift, _reflected(ufuncs.right_shift)
    __eq__, __ne__ = _equality(ufuncs.equal), _equality(ufuncs.not_equal)
    __lt__, __le__, __gt__, __ge__ = ufuncs.less, ufuncs.less_equal, ufuncs.greater, ufuncs.greater_equal
    __neg__, __pos__, __abs__, __invert__ = ufuncs.negative, elementwise.positive, ufuncs.abs, ufuncs.invert

    __iadd__, __isub__ = _in_place(ufuncs.add, False), _in_place(ufuncs.subtract, False)
    __imul__, __itruediv__ = _in_place(ufuncs.multiply), _in_place(ufuncs.divide)
    __ifloordiv__, __imod__ = _in_place(ufuncs.floor_divide), _in_place(elementwise.mod)
    __ipow__, __imatmul__ = _in_place(ufuncs.power), _in_place(products.matmul)
    __iand__, __ior__ = _in_place(ufuncs.bitwise_and), _in_place(ufuncs.bitwise_or)
    __ixor__ = _in_place(ufuncs.bitwise_xor)
    __ilshift__, __irshift__ = _in_place(ufuncs.left_shift), _in_place(ufuncs.right_shift)

    __array_ufunc__, __array_function__ = protocols.array_ufunc, protocols.array_function

    all, any, sum, prod, mean = (
        reductions.all,
        reductions.any,
        reductions.sum,
        reductions.prod,
        reductions.mean,
    )
    max, min, argmax, argmin = reductions.max, reductions.min, reductions.argmax, reductions.argmin
    var, std, cumsum, cumprod = reductions.var, reductions.std, reductions.cumsum, reductions.cumprod
    round, dot, argsort, searchsorted = elementwise.round, products.dot, sorting.argsort, sorting.searchsorted
    take, nonzero, diagonal, trace = selection.take, selection.nonzero, selection.diagonal, selection.trace
    squeeze, swapaxes, repeat, tile = shapes.squeeze, shapes.swapaxes, shapes.repeat, shapes.tile
    ravel = flatten = shapes.ravel

    @property
    def dtype(self) -> DType:
        return self.type.dtype

    @property
    def itemsize(self) -> int:
        return self.type.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def mT(self) -> ndarray:
        """A copy with the last two axes exchanged."""
        return shapes.swapaxes(self, -2, -1)

    def reshape(self, *shape: Any, order: str = "C") -> ndarray:
        """A copy in another shape: a tuple or several integers, in which -1 is the size that is left."""
        return shapes.reshape(self, shape[0] if len(shape) == 1 else shape, order)

    def transpose(self, *axes: Any) -> ndarray:
        """A copy with the axes in this order: a tuple or several integers. By default they are reversed."""
        return shapes.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def clip(self, min: ArrayLike = None, max: ArrayLike = None, out: ndarray | None = None) -> ndarray:
        """`np.clip` of this array."""
        return elementwise.clip(self, min, max, out)

    def sort(self, axis: int = -1, kind: str | None = None, order: None = None) -> ndarray:
        """A sorted copy, as in MXNet. NumPy's method sorts in place."""
        return sorting.sort(self, axis, kind, order)

    def fill(self, value: float) -> None:
        """Set every element to `value`."""
        self[...] = value

    def astype(
        self, dtype: Any, order: str = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True
    ) -> ndarray:
        """A copy with another element type. With `copy=False`, the array itself if it has that type."""
        chosen("order", order, ("K", "C", "A"))
        if casting != "unsafe" and not numpy.can_cast(dtype_of(self), as_dtype(dtype), casting):
            raise DTypeError(f"Cannot convert {dtype_of(self)} to {as_dtype(dtype)} with {casting=}.")
        if not self._is_typed:
            return apply(operator_named("Cast", as_dtype(dtype)), self)
        return self.copy() if copy and self.dtype == as_dtype(dtype) else cast(self, as_dtype(dtype))

    def copy(self, order: str = "C") -> ndarray:
        """The same values in new memory. Gradients flow through."""
        return apply(operator_named("_duplicate"), self)

    def detach(self) -> ndarray:
        """A view through which no gradient flows."""
        return as_numpy(as_plain(self).detach())

    def as_in_ctx(self, ctx: Context) -> ndarray:
        """The array itself if it is on that device, or else a copy there."""
        return self.as_in_context(ctx)

    def __getitem__(self, key: Any) -> ndarray:
        data = as_plain(self) if self._ctx is None else self
        if type(key) is int and isinstance(data, NDArray) and data.ndim > 1:
            return adopted(NDArray.__getitem__(data, key))
        if _is_one_truth(key):
            return self[None][as_array(key, self.ctx)[None]]
        entries, indices = parse_key(key := _plain_key(key), data)
        part = as_numpy(data._selected(entries, indices))
        if part._is_typed and part.ndim == 1 and not _ndim_after(self.ndim, entries, indices):
            return as_numpy(as_plain(part)._viewed(_without_axes))
        return part

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        if isinstance(value, list | tuple) and any(isinstance(each, Operand) for each in value):
            value = as_array(value, self.ctx)
        if _is_one_truth(key):
            key, value = ..., elementwise.choose_by(key, as_array(value, self.ctx).astype(self.dtype), self)
        as_plain(self)[_plain_key(key)] = all_as_plain(value)

    def __contains__(self, value: ArrayLike) -> bool:
        return bool((self == value).any())

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(float(as_plain(self))) if ndigits is None else self.round(ndigits)

    def _copied_to(self, ctx: Context) -> Any:
        return as_numpy(as_plain(self)._copied_to(ctx))


def _is_one_truth(key: Any) -> bool:
    return isinstance(key, bool | numpy.bool_) or (is_mask(key) and not key.ndim)


def _plain_key(key: Any) -> Any:
    items = key if isinstance(key, tuple) else (key,)
    if any(map(_is_one_truth, items)):
        raise IndexError("A single boolean cannot stand beside other indices. Index with it first.")
    return all_as_plain(key)


def _ndim_after(ndim: int, entries: tuple[Any, ...], indices: list[Any]) -> int:
    consumed = sum(isinstance(entry, int) or entry == "array" for entry in entries)
    return ndim - consumed + entries.count(None) + max((each.ndim for each in indices), default=0)


def _only_in_nd(name: str) -> property:
    def refuse(self: Any) -> NoReturn:
        raise AttributeError(f"np arrays have no method {name!r}. Use a function of np or npx.")

    return property(refuse)


_ND_METHODS = "broadcast_like broadcast_to expand_dims slice_assign slice_assign_scalar split_v2"
for _name in {*Fluent.__annotations__, *_ND_METHODS.split()} - vars(NumpyMethods).keys():
    setattr(NumpyMethods, _name, _only_in_nd(_name))


class ndarray(NumpyMethods, NDArray):
    """An array of numbers on a device, which behaves like NumPy's. Make one with `np.array` and its like.

    Indexing gives a view where the part is contiguous, and so does `detach`. All else makes a copy.
    """

    __slots__ = ()
    __module__ = "gluonlike.np"
    _plain_class = NDArray

    @property
    def grad(self) -> Any:
        """The gradient's array, or None before `attach_grad`."""
        return None if (grad := super().grad) is None else as_numpy(grad)

    def item(self, *index: Any) -> Any:
        """One element as a Python number: the only one, or that at a flat index or at coordinates."""
        return self._read().item(*index)

    def __index__(self) -> int:
        if self.ndim or not is_integral(self.dtype):
            raise TypeError(f"Only an integer array without axes is an index, but this is {self.type}.")
        return int(self.item())

    def __format__(self, spec: str) -> str:
        return (
            format(self.item(), spec)
            if not self.ndim or (spec and self.size == 1)
            else format(str(self), spec)
        )

    def __str__(self) -> str:
        return str(to_host(self._array)) + ("" if self._ctx is cpu() else f" @{self._ctx}")

    def __repr__(self) -> str:
        details = "" if self.size or self.ndim == 1 else f", shape={self.shape}"
        details += "" if self.dtype in (FLOAT32, BOOL) else f", dtype={self.dtype}"
        details += "" if self._ctx is cpu() else f", ctx={self._ctx}"
        return f"array({numpy.array2string(to_host(self._array), separator=', ', prefix='array(')}{details})"


class symbol(NumpyMethods, Symbol):
    """What stands for an `ndarray` in a graph."""

    __module__ = "gluonlike.np"
    _plain_class = Symbol


NUMPY_CLASSES.update({ndarray: False, symbol: True})
