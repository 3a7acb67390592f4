"""CuPy's top-level functions, with those of their arguments that gluonlike may use."""

import numpy as np

from tests.support.standin.array import (
    allocate,
    compute,
    like_numpy,
    native_key,
    ndarray,
    require_operands,
    unwrap,
    wrap,
)
from tests.support.standin.hardware import (
    MemoryPool,
    count_launch,
    getDevice,
    is_memory_pinned,
    machine,
    wait,
)

UFUNCS = """
    abs add arccos arccosh arcsin arcsinh arctan arctan2 arctanh cbrt ceil cos cosh divide exp expm1 floor
    fmax fmin fmod hypot isfinite isinf isnan log log10 log1p log2 maximum minimum mod multiply negative power
    nextafter rint sign sin sinh sqrt square subtract tan tanh trunc
    bitwise_and bitwise_or bitwise_xor copysign floor_divide gcd invert lcm left_shift right_shift
"""
_ATOMIC_TYPES = ("int32", "uint32", "uint64", "float16", "float32", "float64")


class ufunc:
    def __init__(self, function):
        self._function = function

    def __call__(self, *operands, out=None, dtype=None):
        require_operands(operands)
        return compute(self._function, *operands, out=out, dtype=dtype)

    def at(self, a, indices, b=None):
        if self._function not in (np.add, np.maximum):
            raise NotImplementedError(f"{self._function.__name__}.at is not supported.")
        if a.dtype.name not in _ATOMIC_TYPES:
            raise TypeError(f"{self._function.__name__}.at does not support {a.dtype}.")
        count_launch()
        self._function.at(unwrap(a, []), native_key(a, indices), unwrap(b, []))


def array(obj, dtype=None, *, order="K", blocking=False):
    count_launch()
    if isinstance(obj, ndarray):
        machine.peer_copies += obj.device.id != getDevice()
        return wrap(np.array(obj._values, dtype, order=order))
    machine.uploads += 1
    machine.synchronisations += blocking
    if isinstance(obj, np.ndarray) and is_memory_pinned(obj.ctypes.data) and not blocking:
        raise AssertionError("CuPy would read this pinned memory later, when it may have changed.")
    return wrap(np.array(obj, dtype, order=order))


def asarray(a, dtype=None, order=None, *, blocking=False):
    if isinstance(a, ndarray) and a.device.id == getDevice():
        return compute(np.asarray, a, dtype, order)
    return array(a, dtype, order=order or "K", blocking=blocking)


def asnumpy(a):
    return a.get() if isinstance(a, ndarray) else np.asarray(a)


def empty(shape, dtype=float):
    result = allocate(shape, dtype)
    # NaN or -1, so that reading it shows.
    result._values.reshape(-1).view(np.uint8).fill(1 if result.dtype == bool else 255)
    return result


def where(condition, x=None, y=None):
    require_operands([condition, x, y])
    return compute(np.where, condition, x, y)


def unique(ar, return_index=False, return_inverse=False, return_counts=False):
    wait()  # The result's size is read on the host.
    found = np.unique(*unwrap([ar], []), return_index, return_inverse, return_counts)
    return tuple(map(wrap, found)) if isinstance(found, tuple) else wrap(found)


def frexp(x):
    return tuple(map(wrap, np.frexp(*unwrap([x], []))))


def nonzero(a):
    wait()
    return tuple(wrap(axis, [a]) for axis in np.nonzero(*unwrap([a], [])))


def flatnonzero(a):
    wait()
    return compute(np.flatnonzero, a)


def ix_(*args):
    return tuple(wrap(grid, args) for grid in np.ix_(*unwrap(args, [])))


def from_dlpack(array):
    return array.__dlpack__(stream=1)


def get_default_memory_pool():
    return MemoryPool()


@like_numpy
def zeros(shape, dtype=float): ...
@like_numpy
def ones(shape, dtype=float): ...
@like_numpy
def full(shape, fill_value, dtype=None): ...
@like_numpy
def zeros_like(a, dtype=None): ...
@like_numpy
def arange(start, stop=None, step=1, dtype=None): ...
@like_numpy
def linspace(start, stop, num=50, endpoint=True): ...
@like_numpy
def eye(N, M=None, k=0, dtype=float): ...
@like_numpy
def ascontiguousarray(a, dtype=None): ...
@like_numpy
def broadcast_to(array, shape): ...
@like_numpy
def concatenate(tup, axis=0): ...
@like_numpy
def stack(tup, axis=0): ...
@like_numpy
def flip(a, axis=None): ...
@like_numpy
def pad(array, pad_width, mode="constant", *, constant_values=0): ...
@like_numpy
def copyto(dst, src, casting="same_kind", where=None): ...
@like_numpy
def matmul(x1, x2, out=None): ...
@like_numpy
def max(a, axis=None, out=None, keepdims=False): ...
@like_numpy
def min(a, axis=None, out=None, keepdims=False): ...
@like_numpy
def argsort(a, axis=-1, kind=None): ...
@like_numpy
def searchsorted(a, v, side="left"): ...
@like_numpy
def take(a, indices, axis=None): ...
@like_numpy
def take_along_axis(a, indices, axis): ...
@like_numpy
def may_share_memory(a, b): ...
@like_numpy
def result_type(*arrays_and_dtypes): ...
@like_numpy
def tril(m, k=0): ...
@like_numpy
def triu(m, k=0): ...
@like_numpy
def diagonal(a, offset=0, axis1=0, axis2=1): ...
