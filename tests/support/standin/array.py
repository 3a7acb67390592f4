"""The device array. NumPy holds its values, but never gets at them unasked."""

import ctypes
import functools
import operator

import numpy as np

from tests.support.standin.hardware import Allocation, Device, count_launch, getDevice, machine, wait


def unwrap(value, found, any_device=False):
    """`value` with NumPy's arrays in place of the device's, which are added to `found`."""
    if isinstance(value, ndarray):
        if not any_device and value._memory.device_id != getDevice():
            raise ValueError(f"The array is on device {value.device.id}, but {getDevice()} is current.")
        found.append(value)
        return value._values
    if isinstance(value, np.ndarray):
        raise TypeError(f"Unsupported type {type(value)}")
    if type(value) in (list, tuple):
        return type(value)(unwrap(item, found, any_device) for item in value)
    return value


def wrap(result, sources=()):
    """NumPy's result as a device array: a view if it lies in one of `sources`. There are no scalars."""
    if not isinstance(result, np.ndarray | np.generic):
        return result
    result = np.asarray(result)
    for source in sources:
        if result is source._values:
            return source
        if np.may_share_memory(result, source._values) or not (result.size or source.size):
            return ndarray(result, source._memory, source if source.base is None else source.base)
    array = allocate(result.shape, result.dtype, np.empty_like(result).strides)
    array._values[...] = result
    return array


def allocate(shape, dtype, strides=None):
    memory = Allocation(int(np.prod(shape)) * np.dtype(dtype).itemsize)
    return ndarray(
        np.ndarray(shape, dtype, memory.bytes, strides=strides if memory.bytes.size else None), memory
    )


def compute(function, *arguments, any_device=False, **options):
    if not any_device:  # Only views are.
        count_launch()
    found = []
    arguments = unwrap(arguments, found, any_device)
    options = {name: unwrap(value, found, any_device) for name, value in options.items()}
    with np.errstate(all="ignore"):
        return wrap(function(*arguments, **options), found)


def require_operands(operands):
    for operand in operands:
        if not isinstance(operand, ndarray | np.generic | int | float):
            raise TypeError(f"Unsupported type {type(operand)}")


def like_numpy(declaration, source=np, any_device=False):
    """NumPy's function of the same name, taking only the arguments that `declaration` does."""

    @functools.wraps(declaration)
    def function(*arguments, **options):
        declaration(*arguments, **options)
        return compute(getattr(source, declaration.__name__), *arguments, any_device=any_device, **options)

    return function


_method = functools.partial(like_numpy, source=np.ndarray)
_view = functools.partial(_method, any_device=True)


def _operator(function, reflected=False):
    def method(*operands):
        require_operands(operands)
        return compute(function, *(operands[::-1] if reflected else operands))

    return method


def native_key(array, key):
    """NumPy's form of `key`. CuPy wraps arrays of indices around, and counts a mask's hits on the host."""
    entries = list(unwrap(key if isinstance(key, tuple) else (key,), []))
    widths = [
        0 if entry is None or entry is ... else entry.ndim if _is_mask(entry) else 1 for entry in entries
    ]
    axis = 0
    for position, (entry, width) in enumerate(zip(entries, widths, strict=True)):
        if _is_mask(entry):
            wait()
        elif isinstance(entry, np.ndarray) and entry.dtype.kind in "iu" and array.shape[axis]:
            entries[position] = np.asarray(entry.astype(np.int64) % array.shape[axis])
        axis += array.ndim - sum(widths) if entry is ... else width
    return tuple(entries) if any(entry is ... for entry in entries) else (*entries, ...)


def _is_mask(entry):
    return isinstance(entry, np.ndarray) and entry.dtype == bool


class MemoryPointer:
    def __init__(self, array):
        self._array = array

    @property
    def ptr(self):
        return self._array._values.ctypes.data

    def copy_from_device(self, src, size):
        count_launch()
        machine.peer_copies += src._array.device != self._array.device
        ctypes.memmove(self.ptr, src.ptr, size)


class ndarray:
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, values, memory, base=None):
        self._values, self._memory, self._base = values, memory, base

    base = property(lambda self: self._base)
    data = property(MemoryPointer)
    device = property(lambda self: Device(self._memory.device_id))
    T = property(lambda self: self.transpose())
    real = property(lambda self: compute(np.real, self))
    imag = property(lambda self: compute(np.imag, self))
    shape, dtype, ndim, size, nbytes, itemsize, strides, flags = (
        property(operator.attrgetter(f"_values.{name}"))
        for name in ("shape", "dtype", "ndim", "size", "nbytes", "itemsize", "strides", "flags")
    )

    def get(self, *, out=None):
        wait()
        machine.downloads += 1
        if out is None:
            return self._values.copy()
        if (out.shape, out.dtype) != (self.shape, self.dtype):
            raise ValueError("The output's shape or dtype differs.")
        out[...] = self._values
        return out

    def item(self):
        return self.get().item()

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __repr__(self):
        return repr(self.get())

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use `.get()`.")

    def __dlpack__(self, **options):
        """A view stands in for the capsule."""
        unwrap(self, [])
        return self.view()

    def __dlpack_device__(self):
        return 2, self.device.id

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key):
        key = native_key(self, key)
        if any(isinstance(entry, np.ndarray) for entry in key):
            count_launch()
            return wrap(unwrap(self, [])[key])
        return ndarray(self._values[key], self._memory, self if self.base is None else self.base)

    def __setitem__(self, key, value):
        require_operands([value])
        count_launch()
        target, key, value = unwrap(self, []), native_key(self, key), unwrap(value, [])
        with np.errstate(all="ignore"):
            if any(isinstance(entry, np.ndarray) for entry in key):
                # On a GPU any of several writes to one element may win. Here the first does, unlike in NumPy.
                places = np.arange(target.size).reshape(target.shape)[key]
                target.flat[places.ravel()[::-1]] = np.broadcast_to(value, places.shape).ravel()[::-1]
            else:
                target[key] = value

    @_view
    def reshape(self, *shape): ...
    @_view
    def transpose(self, *axes): ...
    @_view
    def swapaxes(self, axis1, axis2): ...
    @_view
    def view(self, dtype=None): ...
    @_method
    def ravel(self): ...
    @_method
    def astype(self, dtype, order="K", *, copy=True): ...
    @_method
    def copy(self, order="C"): ...
    @_method
    def fill(self, value): ...
    @_method
    def repeat(self, repeats, axis=None): ...
    @_method
    def sum(self, axis=None, dtype=None, out=None, keepdims=False): ...
    @_method
    def prod(self, axis=None): ...
    @_method
    def cumsum(self, axis=None, dtype=None): ...
    @_method
    def max(self, axis=None, out=None, keepdims=False): ...
    @_method
    def min(self, axis=None, out=None, keepdims=False): ...
    @_method
    def argmax(self, axis=None): ...
    @_method
    def argmin(self, axis=None): ...
    @_method
    def any(self, axis=None): ...
    @_method
    def all(self, axis=None): ...


for _name in (
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and",
    "or",
    "xor",
    "lshift",
    "rshift",
):
    setattr(ndarray, f"__{_name}__", _operator(getattr(operator, f"__{_name}__")))
    setattr(ndarray, f"__r{_name}__", _operator(getattr(operator, f"__{_name}__"), reflected=True))
    setattr(ndarray, f"__i{_name}__", _operator(getattr(operator, f"__i{_name}__")))
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "abs", "invert", "matmul"):
    setattr(ndarray, f"__{_name}__", _operator(getattr(operator, f"__{_name}__")))
