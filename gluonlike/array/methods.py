"""The methods that arrays and traced symbols share. Most call an operator: `x.sum(1)` is `F.sum(x, 1)`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from gluonlike.array.arithmetic import split_v2
from gluonlike.array.functions import Function, also_named, operator_function, operator_with
from gluonlike.array.indexing import parse_key
from gluonlike.array.mutation import protect
from gluonlike.core import dispatch
from gluonlike.core.context import Context
from gluonlike.core.numpy_mode import as_numpy, as_plain
from gluonlike.core.op import Op
from gluonlike.core.operand import REGISTRY, Operand
from gluonlike.core.types import INT64, Array, DType, as_dtype
from gluonlike.errors import ArgumentError
from gluonlike.ops.numpy.products import Matmul
from gluonlike.ops.primitives import ViewAs
from gluonlike.ops.tensor.assignment import Assign, Duplicate
from gluonlike.ops.tensor.subscript import Entries, Gather, Subscript, select


class Fluent(Operand):
    """The operators that MXNet offers as methods. Each is one here if gluonlike has the operator."""

    __slots__ = ()

    abs: Function
    arccos: Function
    arccosh: Function
    arcsin: Function
    arcsinh: Function
    arctan: Function
    arctanh: Function
    argmax: Function
    argmax_channel: Function
    argmin: Function
    argsort: Function
    broadcast_axes: Function
    cbrt: Function
    ceil: Function
    clip: Function
    cos: Function
    cosh: Function
    degrees: Function
    depth_to_space: Function
    diag: Function
    exp: Function
    expm1: Function
    fix: Function
    flip: Function
    floor: Function
    log: Function
    log10: Function
    log1p: Function
    log2: Function
    log_softmax: Function
    max: Function
    mean: Function
    min: Function
    nanprod: Function
    nansum: Function
    norm: Function
    one_hot: Function
    ones_like: Function
    pad: Function
    pick: Function
    prod: Function
    radians: Function
    rcbrt: Function
    reciprocal: Function
    relu: Function
    repeat: Function
    reshape_like: Function
    rint: Function
    round: Function
    rsqrt: Function
    shape_array: Function
    sigmoid: Function
    sign: Function
    sin: Function
    sinh: Function
    size_array: Function
    slice: Function
    slice_axis: Function
    slice_like: Function
    softmax: Function
    softmin: Function
    sort: Function
    space_to_depth: Function
    split: Function
    sqrt: Function
    square: Function
    sum: Function
    swapaxes: Function
    take: Function
    tan: Function
    tanh: Function
    tile: Function
    topk: Function
    trunc: Function
    zeros_like: Function


for _name in Fluent.__annotations__.keys() & REGISTRY.keys():
    setattr(Fluent, _name, operator_function(_name))


Bounds: TypeAlias = Sequence[int | None]


def _in_place(arithmetic: Callable[[Any, Any], Any], saves_operands: bool) -> Callable[[Any, Any], Any]:
    def method(self: "ArrayMethods", other: Any) -> Any:
        result = arithmetic(*protect((self, other), self)) if saves_operands else arithmetic(self, other)
        return result if result is NotImplemented else self._updated(result)

    return method


class ArrayMethods(Fluent):
    """The methods of `NDArray` and `Symbol`."""

    __slots__ = ()

    stype = "default"
    """The storage type: "default" for dense values, "row_sparse" or "csr"."""

    @property
    def context(self) -> Context:
        """The device that holds the values."""
        raise NotImplementedError

    @property
    def ctx(self) -> Context:
        """The same as `context`."""
        return self.context

    @property
    def T(self) -> Any:
        """A copy with the axes reversed."""
        return self.transpose()

    def transpose(self, *order: Any, **options: Any) -> Any:
        """A copy with the axes in `order`: a tuple or several integers. By default they are reversed."""
        return operator_function("transpose")(self, *_as_one_argument(order), **options)

    def reshape(self, *shape: Any, name: str | None = None, **options: Any) -> Any:
        """A view in another shape: a tuple or several integers, with the codes of `F.reshape`."""
        if shape and "shape" in options:
            raise TypeError("reshape got shape both by position and by name.")
        if shape:
            (options["shape"],) = _as_one_argument(shape)
        if not options:
            raise ArgumentError("reshape needs a shape.")
        return self._viewed(operator_with(REGISTRY["Reshape"], options), name)

    def expand_dims(self, axis: int, inplace: bool = False, **options: Any) -> Any:
        """A copy with a new axis of size 1, or a view if `inplace` is set."""
        if inplace:
            return self._viewed(operator_with(REGISTRY["expand_dims"], {"axis": axis}), **options)
        return operator_function("expand_dims")(self, axis=axis, **options)

    def flatten(self, inplace: bool = False, **options: Any) -> Any:
        """A copy with all axes but the first merged, or a view if `inplace` is set."""
        if inplace:
            return self._viewed(REGISTRY["Flatten"](), **options)
        return operator_function("flatten")(self, **options)

    def squeeze(self, axis: Any = None, inplace: bool = False, **options: Any) -> Any:
        """A copy without the given axes of size 1, or without all of them. A view if `inplace` is set."""
        if inplace:
            return self._viewed(operator_with(REGISTRY["squeeze"], {"axis": axis}), **options)
        return operator_function("squeeze")(self, axis=axis, **options)

    def split_v2(self, *arguments: Any, **options: Any) -> Any:
        """`F.split_v2` of this array."""
        return split_v2(self, *arguments, **options)

    @also_named(other="rhs")
    def broadcast_like(self, other: Any, *axes: Any, **options: Any) -> Any:
        """A copy repeated to the shape of `other`. The options are those of `F.broadcast_like`."""
        return operator_function("broadcast_like")(self, other, *axes, **options)

    def broadcast_to(self, shape: Sequence[int], **options: Any) -> Any:
        """A copy repeated to `shape`, which may have more axes. A size of 0 keeps the array's own."""
        data = self
        for _ in range(len(shape) - self.ndim if self._is_typed else 0):
            data = data.expand_dims(0, inplace=True)
        return operator_function("broadcast_to")(data, shape=shape, **options)

    def slice_assign(self, rhs: Any, begin: Bounds, end: Bounds, step: Bounds) -> Self:
        """Write `rhs` over the part that `F.slice` would give. Returns the array itself."""
        steps = step or [None] * len(begin)
        if not len(begin) == len(end) == len(steps):
            raise ArgumentError(f"Expected bounds of one length, but got {begin}, {end} and {step}.")
        self[tuple(map(slice, begin, end, steps))] = rhs
        return self

    def slice_assign_scalar(self, value: float, begin: Bounds, end: Bounds, step: Bounds) -> Self:
        """`slice_assign`, with one number for the whole part."""
        return self.slice_assign(value, begin, end, step)

    def astype(self, dtype: Any, copy: bool = True, **options: Any) -> Any:
        """A copy with another element type. With `copy=False`, the array itself if it has that type."""
        dtype = as_dtype(dtype)
        if not copy and self._is_typed and self.type.dtype == dtype:
            return self
        return operator_function("cast")(self, dtype=dtype, **options)

    def copy(self) -> Any:
        """The same values in new memory. Gradients flow through."""
        return Duplicate()(self)

    def copyto(self, other: Any) -> Any:
        """Copy into an array of the same shape, or into a new array on a device. Returns the copy."""
        if isinstance(other, Context):
            return self._copied_to(other)
        if not isinstance(other, ArrayMethods):
            raise TypeError(f"copyto expects an array or a context, but got {type(other).__name__}.")
        other._take(self)
        return other

    def as_in_context(self, context: Context) -> Any:
        """The array itself if it is on that device, or else a copy there."""
        return self if context is self.context else self._copied_to(context)

    def detach(self) -> Any:
        """A view through which no gradient flows."""
        return self._viewed(REGISTRY["BlockGrad"]())

    def as_nd_ndarray(self) -> Any:
        """The same memory and history, as an array of `nd`."""
        return as_plain(self)

    def as_np_ndarray(self) -> Any:
        """The same memory and history, as an array of `np`."""
        if self._is_sparse:
            raise ArgumentError(f"np arrays are dense, but this is {self.stype}. Call tostype('default').")
        return as_numpy(self)

    def tostype(self, stype: str) -> Any:
        """A copy with this storage type."""
        return operator_function("cast_storage")(self, stype=stype)

    def wait_to_read(self) -> None:
        """Return at once: a symbol has no values to wait for."""

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("An array without axes has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        return self._selected(*parse_key(key, self))

    def __setitem__(self, key: Any, value: Any) -> None:
        raise NotImplementedError

    def __matmul__(self, other: Any) -> Any:
        """NumPy's matrix product. That of two vectors has shape (1,)."""
        if not isinstance(other, Operand):
            return self._refuse(other)
        if self._is_sparse or other._is_sparse:
            return operator_function("dot")(self, other)
        product = Matmul()(self, other)
        return product.reshape(1) if product._is_typed and not product.ndim else product

    __iadd__ = _in_place(Operand.__add__, saves_operands=False)
    __isub__ = _in_place(Operand.__sub__, saves_operands=False)
    __imul__ = _in_place(Operand.__mul__, saves_operands=True)
    __itruediv__ = _in_place(Operand.__truediv__, saves_operands=True)
    __imod__ = _in_place(Operand.__mod__, saves_operands=True)
    __ipow__ = _in_place(Operand.__pow__, saves_operands=True)

    def _viewed(self, op: Op, name: str | None = None) -> Any:
        """The result of an operator that may share this array's memory."""
        result = dispatch.apply(op, (self,), name)
        if result is self:
            return ViewAs(self.type.shape)(self)
        if result._ctx is None:
            result._derive_from(self, op)
        return result

    def _selected(self, entries: Entries, indices: Sequence[Any]) -> Any:
        if indices:
            return Gather(entries)(self, *self._index_operands(indices))
        return self._viewed(Subscript(entries))

    def _assigned(self, entries: Entries, indices: Sequence[Any], value: Any) -> Any:
        """What this array would be after `self[key] = value`."""
        operands = self._index_operands(indices)
        if isinstance(value, Operand):
            value = self._in_own_dtype(value)
        elif np.ndim(value) == 0:
            value = (
                operator_function("zeros_like")(select(entries, self, operands)) + np.asarray(value).item()
            )
        else:
            value = self._constant(value, self.type.dtype)
        return Assign(entries)(self, value, *operands)

    def _in_own_dtype(self, value: Any) -> Any:
        return value.astype(self.type.dtype, copy=False) if self._is_typed else value

    def _index_operands(self, indices: Sequence[Any]) -> list[Any]:
        return [index if isinstance(index, Operand) else self._constant(index, INT64) for index in indices]

    def _updated(self, result: Any) -> Any:
        """What augmented assignment binds, once it has computed `result`."""
        self._take(result)
        return self

    @property
    def _is_typed(self) -> bool:
        raise NotImplementedError

    def _take(self, value: Any) -> None:
        """Take on the values of an array of the same shape."""
        raise NotImplementedError

    def _copied_to(self, ctx: Context) -> Any:
        raise NotImplementedError

    def _constant(self, values: Array, dtype: DType) -> Any:
        """A real array that operators can combine with this one."""
        raise NotImplementedError


def require_dense(stype: str | None) -> None:
    if stype not in (None, "default"):
        raise ArgumentError(f"Only dense arrays can be made here, but got stype={stype!r}. Use 'default'.")


def _as_one_argument(sizes: tuple[Any, ...]) -> tuple[Any, ...]:
    return (sizes,) if len(sizes) > 1 else sizes
