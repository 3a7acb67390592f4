"""Parameters: the arrays that a model owns, with a copy on each of its devices."""

import functools
import numbers
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from gluonlike import nd
from gluonlike.array.sparse import RowSparseNDArray, distinct_rows, read_rows, sparse_class
from gluonlike.core import devices, rng
from gluonlike.core.context import Context, array_namespace, cpu, current_context
from gluonlike.core.devices import array_on
from gluonlike.core.graph import Node, Value
from gluonlike.core.numpy_mode import as_numpy, as_plain, for_caller, is_library_code, mode, users_code
from gluonlike.core.state import override, state
from gluonlike.core.tape import GradReq, Leaf
from gluonlike.core.types import DTYPE_CODES, Array, ArrayType, DType, Shape, as_dtype
from gluonlike.errors import (
    ArgumentError,
    AutogradError,
    DeferredInitializationError,
    DeviceError,
    DTypeError,
    MXNetError,
    ShapeError,
    TraceError,
    UninitializedError,
)
from gluonlike.formats.sparse import check_stype
from gluonlike.nd import NDArray
from gluonlike.nn import changes, initializer
from gluonlike.nn.initializer import InitDesc, Initializer, InitializerLike
from gluonlike.support.locks import ForkSafeLock
from gluonlike.sym import Symbol

Contexts: TypeAlias = Context | Sequence[Context] | None


def as_contexts(ctx: Contexts) -> list[Context]:
    """A list of distinct devices, all of them usable."""
    contexts = list(ctx) if isinstance(ctx, list | tuple) else [cast(Context, ctx or current_context())]
    if not contexts:
        raise ArgumentError("Expected at least one context, but got an empty list.")
    for context in contexts:
        array_namespace(context)
    return list(dict.fromkeys(contexts))


def to_numpy(data: Any) -> Array:
    return data.asnumpy() if isinstance(data, NDArray) else np.asarray(data)


def _new_array(values: Array, ctx: Context, dtype: DType) -> NDArray:
    return NDArray(array_on(np.array(values, dtype, order="C"), cpu(), ctx), ctx)


def _mark_as_parameters(arrays: Sequence[NDArray]) -> None:
    for array in arrays:
        array._storage.is_parameter, array._storage.copied_on_write = True, array._array


DEFAULT_INITIALIZER = initializer.Uniform()

_initializing = ForkSafeLock()


class Parameter:
    """An array that a block owns, with a copy and a gradient on each of its devices.

    A 0 in `shape` is a size to be inferred at the first call, if `allow_deferred_init` is set.
    `grad_req` is "write", "add" (accumulate until `zero_grad`) or "null" (no gradient).
    `grad_stype` is the gradient's storage type. The values are kept dense whatever `stype` is, and with
    "row_sparse" they can be read through `row_sparse_data`.
    """

    _share_values: Callable[[list[NDArray]], None] | None = None
    """Set by a distributed trainer, to replace new values by rank 0's before anything uses them."""

    def __init__(
        self,
        name: str,
        grad_req: GradReq = "write",
        shape: int | Sequence[int] | None = None,
        dtype: Any = np.float32,
        lr_mult: float = 1.0,
        wd_mult: float = 1.0,
        init: "InitializerLike | None" = None,
        allow_deferred_init: bool = False,
        differentiable: bool = True,
        stype: str = "default",
        grad_stype: str = "default",
    ) -> None:
        check_stype(stype)
        check_stype(grad_stype)
        self.name = name
        self.lr_mult = lr_mult
        self.wd_mult = wd_mult
        self.init = init
        self._dtype = as_dtype(np.float32 if dtype is None else dtype)
        self._stype, self._grad_stype = stype, grad_stype
        self._allow_deferred_init = allow_deferred_init
        self._differentiable = differentiable
        self._data: list[NDArray] | None = None
        self._grad: list[NDArray] | None = None
        self._ctx_list: list[Context] | None = None
        self._ctx_map: dict[Context | None, int] = {}
        self._deferred_init: tuple[Any, ...] = ()
        """While values wait for the shape: the initializer, the devices and the general initializer."""
        self._trainer: Any = None
        self._var: Symbol | None = None
        self._shape: Shape | None = None
        if shape is not None:
            self.shape = shape
        self._grad_req: GradReq = "null"
        self.grad_req = grad_req
        changes.note()

    @property
    def shape(self) -> Any:
        """The shape, or None. An unknown size is 0, or -1 in NumPy mode. Assigning only fills those in."""
        if not self._has_shape and state.trace is not None:
            state.trace.read_unknown_shape = True
        return tuple(size or -1 for size in self._shape) if mode.shape and self._shape else self._shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        self._shape = self._merged_shape(shape)

    @property
    def dtype(self) -> DType:
        return self._dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        self.cast(dtype)

    @property
    def grad_req(self) -> GradReq:
        return self._grad_req

    @grad_req.setter
    def grad_req(self, grad_req: GradReq) -> None:
        if grad_req not in ("write", "add", "null"):
            raise ArgumentError(f"grad_req must be 'write', 'add' or 'null', but got {grad_req!r}.")
        if self._differentiable and grad_req != self._grad_req:
            self._grad_req = grad_req
            self._init_grad()

    def initialize(
        self,
        init: "InitializerLike | None" = None,
        ctx: Contexts = None,
        default_init: "InitializerLike | None" = DEFAULT_INITIALIZER,
        force_reinit: bool = False,
    ) -> None:
        """Fill with the first of `init`, `self.init`, `default_init` and `Uniform()` that is given.

        A parameter that has values keeps them, unless `force_reinit` is set.
        """
        if self._data is not None and not force_reinit:
            return
        if not (self._has_shape or self._allow_deferred_init):
            raise ShapeError(
                f"Parameter {self.name!r} has the incomplete shape {self._shape}. "
                "Give every size, or pass allow_deferred_init=True."
            )
        general = initializer.create(default_init or "uniform")
        plan = (initializer.create(init or self.init or general), as_contexts(ctx), general)
        if self._has_shape:
            self._fill(*plan)
        else:
            self._deferred_init = plan

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in ("_data", "_ctx_map", "data", "__class__"):  # Captures hold on to what `data()` gave.
            changes.note()
        elif name in ("init", "lr_mult", "wd_mult", "_grad_req"):  # The variable describes these.
            self._var = None
        elif name == "_shape":  # Pruning code, such as GluonCV's, assigns to it directly.
            super().__setattr__(name, None if value is None else tuple(value))
            self._has_shape: bool = value is not None and 0 not in value

    def data(self, ctx: Context | None = None) -> NDArray:
        """The copy on `ctx`, by default the only one or that on the current device.

        While a block is being traced, the symbol that stands for it.
        """
        array: Any
        if state.trace is not None:
            # An override's own work is in the trace by now, and must not be done again at each call.
            overridden = getattr(self.data, "__func__", None) is not Parameter.data
            array = self._traced(StoredValues(self) if overridden else self)
        else:
            try:
                array = self._data[self._ctx_map[ctx]]  # type: ignore[index]
            except KeyError:
                index = self._index_of(ctx)
                array = self._arrays()[index]
        return cast(NDArray, as_numpy(array) if mode.array else array)

    def grad(self, ctx: Context | None = None) -> NDArray:
        """The gradient on `ctx`."""
        return self.list_grad()[self._index_of(ctx)]

    def list_data(self) -> list[NDArray]:
        """The copy on each device, in the order of `list_ctx`."""
        return cast(list[NDArray], for_caller(list(self._arrays())))

    def row_sparse_data(self, row_id: NDArray) -> RowSparseNDArray:
        """A copy of the rows that `row_id` names, on its device. Gradients reach the parameter through it."""
        self._require_row_sparse(row_id)
        return self._rows(self._arrays()[self._index_of(row_id.context)], row_id)

    def list_row_sparse_data(self, row_id: NDArray) -> list[RowSparseNDArray]:
        """`row_sparse_data` on each device, in the order of `list_ctx`."""
        self._require_row_sparse(row_id)
        return [self._rows(array, row_id) for array in self._arrays()]

    def list_grad(self) -> list[NDArray]:
        """The gradient on each device, in the order of `list_ctx`."""
        self._arrays()
        if self._grad is None:
            raise AutogradError(f"Parameter {self.name!r} has no gradient, because its grad_req is 'null'.")
        return cast(list[NDArray], for_caller(list(self._grad)))

    def list_ctx(self) -> list[Context]:
        """The devices that hold this parameter, or will once its shape is known."""
        if self._deferred_init:
            return list(self._deferred_init[1])
        return [array._ctx for array in self._arrays()]

    def set_data(self, data: Any) -> None:
        """Write `data` into the copy on every device. A pending backward pass keeps the values it used."""
        if isinstance(data, Symbol):
            raise TraceError(
                f"A graph cannot set the data of parameter {self.name!r}. Return the new value and call "
                "set_data outside, or hybridize only the children of the block that calls it."
            )
        if self._deferred_init:
            self._load_init(data, None, cast_dtype=True)
            return
        values, source = (data._array, data._ctx) if isinstance(data, NDArray) else (np.asarray(data), cpu())
        arrays = self._arrays()
        self.shape = values.shape
        for array in arrays:
            array._write(devices.array_on(values, source, array._ctx))

    def zero_grad(self) -> None:
        """Set the gradients to zero."""
        for gradient in self._grad or ():
            gradient._write(0)

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move to other devices."""
        if self._deferred_init:
            own, _, general = self._deferred_init
            self._deferred_init = (own, as_contexts(ctx), general)
        else:
            self._init_impl(self._values(), as_contexts(ctx))

    def cast(self, dtype: Any) -> None:
        """Convert the values to `dtype`."""
        if (dtype := as_dtype(dtype)) == self._dtype:
            return
        self._dtype, self._var = dtype, None
        if self._data is not None:
            with override(trace=None, recording=False):
                self._adopt([array.astype(dtype) for array in self._data])
        changes.note()

    def var(self) -> Symbol:
        """The symbol that stands for this parameter."""
        return cast(Symbol, for_caller(self._free_variable() if state.trace is None else self._traced(self)))

    @property
    def _has_values(self) -> bool:
        return self._data is not None or bool(self._deferred_init and self._has_shape)

    def _require_row_sparse(self, row_id: object) -> None:
        if self._stype != "row_sparse":
            raise MXNetError(
                f"Parameter {self.name!r} has stype {self._stype!r}, not 'row_sparse'. Use data()."
            )
        if not isinstance(row_id, NDArray):
            raise ArgumentError(
                f"Parameter {self.name!r} expects row_id as an NDArray, but got {type(row_id).__name__}."
            )

    def _rows(self, array: NDArray, row_id: NDArray) -> RowSparseNDArray:
        rows = read_rows(array, distinct_rows(row_id, len(array)))
        rows._link = array._link
        return rows

    def _free_variable(self) -> Symbol:
        if self._var is None:
            self._var = Symbol(Value(Node(None, name=self.name, annotations=self._annotations(True))))
        return self._var

    def _traced(self, source: "Parameter | StoredValues") -> Symbol:
        assert state.trace is not None
        type = ArrayType(self.shape, self._dtype) if self._has_shape else None
        symbol: Symbol = state.trace.external(source, self.name, type, self._dtype)
        return symbol

    def _annotations(self, with_arrays: bool = False) -> dict[str, str]:
        """What a graph says about this parameter's variable. An export has the arrays in another file."""
        init = self.init
        if isinstance(init, initializer.Constant) and np.size(init.value) > 1 and not with_arrays:
            init = None
        settings = {
            "dtype": DTYPE_CODES[self._dtype],
            "lr_mult": self.lr_mult,
            "wd_mult": self.wd_mult,
            "shape": self._shape,
            "init": init.dumps() if isinstance(init, Initializer) else init,
            # Not "add": whoever loads the graph would not know to call `zero_grad`.
            "grad_req": "null" if self._grad_req == "null" else None,
        }
        return {f"__{key}__": str(value) for key, value in settings.items() if value is not None}

    def _merged_shape(self, shape: Any) -> Shape:
        given = tuple(
            max(int(size), 0) for size in ([shape] if isinstance(shape, numbers.Integral) else shape)
        )
        known = (0,) * len(given) if self._shape is None else self._shape
        if len(given) != len(known) or any(a and b and a != b for a, b in zip(known, given, strict=True)):
            raise ShapeError(f"Parameter {self.name!r} has shape {known}, which does not fit {given}.")
        return tuple(map(max, known, given))

    def _arrays(self) -> list[NDArray]:
        if self._data is None:
            self._finish_deferred_init()
        if self._data is None:
            raise UninitializedError(
                f"Parameter {self.name!r} has not been initialized. "
                "Call initialize() or load_parameters() on the outermost block."
            )
        return self._data

    def _index_of(self, ctx: Context | None) -> int:
        self._arrays()
        if ctx in self._ctx_map:
            return self._ctx_map[ctx]
        ctx = ctx or current_context()
        # Pinned and shared memory belong to the CPU.
        index = self._ctx_map.get(ctx, self._ctx_map.get(cpu(ctx.device_id) if ctx.is_host else ctx))
        if index is None:
            raise DeviceError(
                f"Parameter {self.name!r} is on {self._ctx_list}, not on {ctx}. "
                "Move the input with as_in_context(), or the parameters with reset_ctx()."
            )
        return index

    def _check_and_get(self, arr_list: list[NDArray] | None, ctx: Any) -> Any:
        """The item of `_data` or `_grad` on `ctx`, or all of them if `ctx` is the class `list`."""
        if state.trace is not None and arr_list is self._data and ctx is not list:
            return self._traced(StoredValues(self))
        arrays = self._arrays() if arr_list is None else arr_list
        return arrays if ctx is list else arrays[self._index_of(ctx)]

    def _finish_deferred_init(self) -> None:
        with _initializing:
            if not self._deferred_init:
                return
            if not self._has_shape:
                raise DeferredInitializationError(
                    f"Parameter {self.name!r} has no values yet, because its shape {self._shape} is "
                    "incomplete. Call the model on a batch first, or give the layer its input size."
                )
            self._fill(*self._deferred_init)

    def _fill(self, own: Initializer, contexts: list[Context], general: Initializer) -> None:
        with rng.initializing(), override(trace=None, recording=False):
            # On the host, so that a seed gives the same weights on every device.
            with cpu():
                ctx = contexts[0] if contexts[0].is_host else cpu()
                array = NDArray(devices.zeros(ArrayType(self._shape or (), self._dtype), ctx), ctx)
                is_own = is_library_code(type(own)) and is_library_code(type(general))
                fill = general if is_own else users_code(functools.partial(general))
                with_axes = array if array.ndim else array.reshape(1)  # Initializers assign to `[:]`.
                fill(InitDesc(self.name, {"__init__": own}, general), with_axes)
            self._adopt([array.as_in_context(ctx) for ctx in contexts], is_new=True)

    def _init_impl(self, data: Any, ctx_list: Sequence[Context]) -> None:
        self._adopt(
            [_new_array(to_numpy(data), ctx, self._dtype) for ctx in ctx_list], is_new=self._data is None
        )

    def _adopt(self, arrays: list[NDArray], is_new: bool = False) -> None:
        if is_new and self._share_values:
            self._share_values(arrays)
        _mark_as_parameters(arrays)
        self._ctx_list = [array._ctx for array in arrays]
        self._grad = self._attach_gradients(arrays)
        # In this order, other threads never find a parameter that is half ready.
        self._data = arrays
        self._ctx_map = {ctx: index for index, ctx in enumerate(self._ctx_list)} | (
            {None: 0} if len(arrays) == 1 else {}
        )
        self._deferred_init = ()

    def _init_grad(self) -> None:
        if self._data is not None:
            self._grad = self._attach_gradients(self._data)

    def _attach_gradients(self, arrays: list[NDArray]) -> list[NDArray] | None:
        if self._grad_req == "null":
            for array in arrays:
                array._link = None
            return None
        gradients = list(map(self._new_gradient, arrays))
        for array, gradient in zip(arrays, gradients, strict=True):
            array._link = Leaf(gradient, self._grad_req)
        return gradients

    def _new_gradient(self, array: NDArray) -> NDArray:
        if self._grad_stype != "default":
            return sparse_class(self._grad_stype)._zeros(array.type, array._ctx)
        # Untouched zeros take no memory, so a model that only predicts does not pay for gradients.
        return NDArray(devices.zeros(array.type, array._ctx), array._ctx)

    def _check_loadable(self, values: Array, cast_dtype: bool) -> None:
        self._merged_shape(values.shape)
        if not values.size:
            raise ShapeError(f"Parameter {self.name!r} cannot take an empty array of shape {values.shape}.")
        if values.dtype != self._dtype and not cast_dtype:
            raise DTypeError(
                f"Parameter {self.name!r} is {self._dtype}, but the saved array is {values.dtype}. "
                "Pass cast_dtype=True to convert it."
            )

    def _load_init(
        self, data: Any, ctx: Contexts, cast_dtype: bool = False, dtype_source: str = "current"
    ) -> None:
        """Take saved values, whether or not this parameter is initialized."""
        values = to_numpy(data)
        self._check_loadable(values, cast_dtype)
        placed = self._data is not None or self._deferred_init
        contexts = self.list_ctx() if ctx is None and placed else as_contexts(ctx)
        self.shape = values.shape
        if cast_dtype and dtype_source == "saved":
            self.cast(values.dtype)
        if contexts == self._ctx_list:
            self.set_data(values)
        else:
            self._init_impl(values, contexts)

    def _values(self) -> Array:
        """The mean of the copies, on the host. Running statistics differ between devices."""
        copies = [array.asnumpy() for array in self._arrays()]
        if all(np.array_equal(copy, copies[0]) for copy in copies[1:]):
            return copies[0]
        return np.mean(copies, axis=0, dtype=np.float64).astype(self._dtype)

    def _reduce(self) -> NDArray:
        return _new_array(self._values(), cpu(), self._dtype)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_trainer": None, "_share_values": None, "_var": None}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        _mark_as_parameters(self._data or ())
        for array, gradient in zip(self._data or (), self._grad or (), strict=False):
            if not (isinstance(array._link, Leaf) and array._link.grad is gradient):
                array._link = Leaf(gradient, self._grad_req)

    def __repr__(self) -> str:
        return f"{type(self).__name__} {self.name} (shape={self._shape}, dtype={self._dtype})"


class Constant(Parameter):
    """A parameter that holds `value` and is never trained."""

    def __init__(self, name: str, value: Any) -> None:
        with override(trace=None):
            self.value = as_plain(value) if isinstance(value, NDArray) else nd.array(value)
        shape, dtype = self.value.type
        super().__init__(
            name, "null", shape, dtype, init=initializer.Constant(self.value), differentiable=False
        )


class StoredValues(NamedTuple):
    """A parameter's arrays as they are, whatever a subclass's `data` does with them."""

    parameter: Parameter

    def data(self, ctx: Context | None = None) -> NDArray:
        return Parameter.data(self.parameter, ctx)


def parameter_behind(source: object) -> Parameter | None:
    """The parameter that a key of `Trace.externals` refers to, if any."""
    if isinstance(source, StoredValues):
        return source.parameter
    return source if isinstance(source, Parameter) else None
