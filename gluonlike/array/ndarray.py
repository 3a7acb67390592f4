"""The array class."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gluonlike.array.backward import backward
from gluonlike.array.dlpack import ArrayProtocols
from gluonlike.array.indexing import parse_key
from gluonlike.array.methods import ArrayMethods
from gluonlike.array.mutation import beside, check_same_shape, is_recorded, overwrite, transfer
from gluonlike.core.context import Context, array_namespace
from gluonlike.core.devices import activated, array_on, empty, synchronize, to_device, to_host
from gluonlike.core.memory import allocate
from gluonlike.core.operand import Operand
from gluonlike.core.state import state
from gluonlike.core.tape import GradReq, Leaf, OperatorEntry, any_tracked
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import Array, ArrayType, DType, kind_of
from gluonlike.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.formats.sparse import check_stype
from gluonlike.ops.tensor import gather
from gluonlike.ops.tensor.assignment import Duplicate, check_fits, without_leading_ones
from gluonlike.ops.tensor.subscript import Entries, Subscript, native_key, selected_shape

if TYPE_CHECKING:
    from gluonlike.array.sparse.base import BaseSparseNDArray


class NDArray(ArrayProtocols, ArrayMethods):
    """An array of numbers on a device. Make one with `nd.array`, `nd.zeros` and their like.

    Contiguous slices, `reshape` and `detach` are views of the same memory. All else makes a copy.
    """

    __slots__ = ()

    writable = True
    _is_typed = True

    @property
    def context(self) -> Context:
        return self._ctx

    def asnumpy(self) -> Any:
        """A copy as a NumPy array."""
        return self._read().copy() if self._ctx.is_host else self._read()

    def asscalar(self) -> Any:
        """The only element, as a NumPy scalar."""
        if self._array.size != 1:
            raise ShapeError(f"Only an array of one element is a scalar, but this has shape {self.shape}.")
        return self._read().flat[0]

    def item(self) -> Any:
        """The only element, as a Python number."""
        return self.asscalar().item()

    def tolist(self) -> Any:
        """The elements as Python numbers in nested lists."""
        return self._read().tolist()

    def wait_to_read(self) -> None:
        """Wait until the values are computed. On the host they always are."""
        if not self._ctx.is_host:
            synchronize()

    def attach_grad(self, grad_req: GradReq = "write", stype: str | None = None) -> None:
        """Give the array a `grad` of zeros, which `backward` overwrites ("write") or adds to ("add").

        Gradients stop here: whatever computed the array gets none. `stype` is the gradient's storage type.
        """
        if grad_req not in ("write", "add", "null"):
            raise ArgumentError(f"grad_req must be 'write', 'add' or 'null', but got {grad_req!r}.")
        if stype in (None, "default"):
            grad = self._plain_class(empty(self.type, self._ctx), self._ctx, self.type)
            grad._write(0)
        else:
            grad = sparse_class(stype)._zeros(self.type, self._ctx)
        self._on_tape._link, self._on_tape._base = Leaf(grad, grad_req), None

    @property
    def grad(self) -> Any:
        """The gradient's array, or None before `attach_grad`."""
        return link.grad if isinstance(link := self._on_tape._link, Leaf) else None

    def backward(
        self, out_grad: "NDArray | None" = None, retain_graph: bool = False, train_mode: bool = True
    ) -> None:
        """Compute the gradients of this array's sum, or of its product with `out_grad`."""
        backward([self], None if out_grad is None else [out_grad], retain_graph, train_mode)

    def detach(self) -> Any:
        return self._alias() if state.trace is None else super().detach()

    def __getitem__(self, key: Any) -> Any:
        shape = self.type.shape
        # A loop over rows would otherwise prepare one operator for each.
        is_row = type(key) is int and shape and -shape[0] <= key < shape[0]
        if is_row and state.trace is None and not state.recording:
            row = self.type.with_shape(*shape[1:] or (1,))
            return self._view(row, key % shape[0] * row.size)
        return super().__getitem__(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        entries, indices = parse_key(key, self)
        if not isinstance(value, Operand):
            value = as_numbers(value)
        if not is_recorded(self, value, *indices):
            self._assign_unrecorded(entries, indices, value)
            return
        value, indices = beside(value, self._ctx), [beside(index, self._ctx) for index in indices]
        if indices or Subscript(entries).view_offset(self.type) is None:
            overwrite(self, self._assigned(entries, indices, value))
        else:
            part = self[key]
            overwrite(part, part.detach()._assigned((), (), value))

    def __bool__(self) -> bool:
        if self._array.size > 1:
            raise ShapeError(f"An array of shape {self.shape} is neither true nor false. Reduce it first.")
        return self._array.size == 1 and bool(self.asscalar())

    def __float__(self) -> float:
        return float(self.asscalar())

    def __int__(self) -> int:
        return int(self.asscalar())

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_values, (to_host(self._array), self.type.dtype, self._ctx)

    def __repr__(self) -> str:
        sizes = "x".join(map(str, self.shape))
        return f"\n{to_host(self._array)}\n<{type(self).__name__} {sizes} @{self._ctx}>"

    @classmethod
    def _from_values(cls, values: Array, dtype: DType, ctx: Context) -> Self:
        """A new array that holds a copy of NumPy's `values`."""
        array_namespace(ctx)
        array_type = ArrayType(values.shape, dtype)
        array = empty(array_type, ctx) if ctx.is_host else allocate(array_type)
        if values.dtype == dtype:
            array[...] = values
        else:
            with np.errstate(all="ignore"):
                array[...] = values
        return cls(array if ctx.is_host else to_device(array, ctx), ctx, array_type)

    def _constant(self, values: Array, dtype: DType) -> Any:
        return self._from_values(as_numbers(values), dtype, self._ctx)

    def _take(self, value: Any) -> None:
        is_recorded(self, value)
        check_same_shape(self.shape, value.shape)
        value = beside(value, self._ctx)
        overwrite(self, value if value.type == self.type else self._in_own_dtype(value))

    def _stored_as(self, stype: str) -> Any:
        if stype != "default":
            copy: NDArray = sparse_class(stype)._converted(self)
        elif self._is_sparse:
            copy = NDArray(self._array, self._ctx, self.type)
        else:
            return self
        if state.recording and any_tracked([self]):
            OperatorEntry(Duplicate(), [self], [copy])
        return copy

    def _copied_to(self, ctx: Context) -> Any:
        array_namespace(ctx)
        if state.trace is None:
            return transfer(self, ctx)
        return self.copy().as_in_context(ctx)

    def _assign_unrecorded(self, entries: Entries, indices: list[Any], value: Any) -> None:
        xp, dtype = array_namespace(self._ctx), self.type.dtype
        if value.ndim:
            check_fits(value.shape, selected_shape(entries, self.shape, indices))
        with activated(self._ctx), np.errstate(all="ignore"):
            values = without_leading_ones(self._native(value)).astype(dtype, copy=False)
            if xp.may_share_memory(values, self._array):
                values = values.copy()
            key = native_key(entries, [self._native(index) for index in indices])
            self._storage.preserve()
            gather.write(xp, self._array, key, values)
        self._storage.mark_written()

    def _native(self, value: Any) -> Array:
        """The values of an NDArray or a NumPy array, where this array's device can read them."""
        if isinstance(value, Tensor):
            return array_on(value._array, value._ctx, self._ctx)
        return value if self._ctx.is_host else to_device(value, self._ctx)


SPARSE_CLASSES: dict[str, type["BaseSparseNDArray"]] = {}
"""The subclasses of `NDArray` by their storage types. `sparse.arrays` adds them."""


def sparse_class(stype: str) -> type["BaseSparseNDArray"]:
    """The class of a storage type other than "default"."""
    check_stype(stype)
    return SPARSE_CLASSES[stype]


def as_numbers(source: Any) -> Array:
    """`source` as a NumPy array of real numbers."""
    try:
        values = np.asarray(source)
        if values.dtype.kind == "O":
            values = np.asarray(values.tolist())
    except ValueError as error:
        raise ShapeError(f"Cannot make an array of rows that differ in length: {error}") from None
    if kind_of(values.dtype) not in "biuf":
        kind = type(source).__name__
        raise DTypeError(f"Arrays hold real numbers, but got {kind} with elements of type {values.dtype}.")
    return values
