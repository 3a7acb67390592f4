"""Arrays over the memory of other libraries, whose owners can write to it at any time."""

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np

from gluonlike.array.dlpack import DLPACK_CPU, DLPACK_CUDA, DLPACK_PINNED
from gluonlike.array.ndarray import NDArray
from gluonlike.core.context import Context, array_namespace, cpu, gpu
from gluonlike.core.devices import activated
from gluonlike.core.types import Array, as_dtype
from gluonlike.errors import ArgumentError, DeviceError, DTypeError

_LEGACY, _VERSIONED = b"dltensor", b"dltensor_versioned"
_DEVICE_OFFSETS = {_LEGACY: 8, _VERSIONED: 40}
"""By the name of a capsule, where `dlpack.h` puts the kind and the index of the device."""


def from_numpy(ndarray: Any, zero_copy: bool = True, array_cls: type[NDArray] = NDArray) -> Any:
    """An array over the memory of a NumPy array, with its element type, or a copy without `zero_copy`.

    Memory that is read-only is always copied.
    """
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"from_numpy expects a NumPy array, but got {type(ndarray).__name__}.")
    if zero_copy and ndarray.flags.writeable and ndarray.flags.aligned:
        # A view, because the owner may give its own array another shape.
        return _over(ndarray.view(np.ndarray), cpu(), array_cls)
    return array_cls._from_values(np.atleast_1d(ndarray), as_dtype(ndarray.dtype), cpu())


def from_dlpack(dlpack: Any) -> Any:
    """An array over the memory of a DLPack capsule, or of an object that has `__dlpack__`."""
    source = dlpack if hasattr(dlpack, "__dlpack__") else _Capsule(dlpack)
    kind, index = source.__dlpack_device__()
    if kind == DLPACK_CUDA:
        with activated(ctx := gpu(index)):
            return _over(array_namespace(ctx).from_dlpack(source), ctx)
    if kind not in (DLPACK_CPU, DLPACK_PINNED):
        raise DeviceError(f"from_dlpack takes memory of the host or of CUDA, but got device type {kind}.")
    return from_numpy(_on_host(source))


def is_on_gpu(source: Any) -> bool:
    """Whether `source` is an array of any library in the memory of a GPU."""
    return hasattr(source, "__dlpack_device__") and source.__dlpack_device__()[0] == DLPACK_CUDA


def copy_from_gpu(source: Any) -> NDArray:
    """A copy, on the same GPU, of another library's array, which may have any strides."""
    with activated(ctx := gpu(source.__dlpack_device__()[1])):
        return _over(array_namespace(ctx).from_dlpack(source).copy(), ctx)


class _Capsule:
    """A bare capsule, as the object that NumPy and CuPy expect."""

    def __init__(self, capsule: Any) -> None:
        if type(capsule).__name__ != "PyCapsule":
            kind = type(capsule).__name__
            raise TypeError(f"from_dlpack expects a capsule or an object with __dlpack__, but got {kind}.")
        self._capsule = capsule
        self.name = _python_api("PyCapsule_GetName", ctypes.c_char_p)(capsule)
        if self.name not in _DEVICE_OFFSETS:
            raise ArgumentError("from_dlpack got a capsule that holds no array. Each can be used only once.")

    def __dlpack__(self, **options: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        start = _python_api("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.c_char_p)(
            self._capsule, self.name
        )
        kind, index = (ctypes.c_int32 * 2).from_address(start + _DEVICE_OFFSETS[self.name])
        return kind, index


def _python_api(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, *arguments)((name, ctypes.pythonapi))


def _on_host(source: Any) -> Array:
    try:
        capsule = _Capsule(source.__dlpack__(max_version=(1, 0)))
    except TypeError:  # Older producers take no version.
        capsule = _Capsule(source.__dlpack__())
    try:
        array = np.from_dlpack(capsule)
    except (BufferError, RuntimeError) as error:
        raise DTypeError(f"from_dlpack cannot read this array: {error} Convert it to float32.") from None
    if capsule.name == _VERSIONED:
        return array
    # The first version of DLPack has no read-only flag, so NumPy assumes one. Other consumers write.
    interface = array.__array_interface__ | {"data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))


def _over(array: Array, ctx: Context, kind: type[NDArray] = NDArray) -> NDArray:
    as_dtype(array.dtype)
    if not array.flags.c_contiguous:
        raise ArgumentError(
            f"Only contiguous memory in C order can be shared, but got shape {array.shape} with strides "
            f"{array.strides}. Make it contiguous first, or copy it with nd.array()."
        )
    result = kind(array if array.ndim else array.reshape(1), ctx)
    result._storage.mark_escaped()
    return result
