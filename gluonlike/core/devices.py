"""Memory on devices, transfers between them, and waiting for them.

Work for a GPU is queued on its default stream. Only `to_host` and `synchronize` wait for it.
"""

import contextlib
import importlib
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from gluonlike.core import cupy_loader, ranges
from gluonlike.core.context import Context, array_namespace
from gluonlike.core.memory import allocate
from gluonlike.core.types import Array, ArrayType, is_bfloat16
from gluonlike.errors import DeviceError

__all__ = [
    "activated",
    "array_namespace",
    "array_on",
    "empty",
    "forget_gpus",
    "has_used_gpu",
    "synchronize",
    "to_device",
    "to_host",
    "zeros",
]

_NOTHING_TO_DO = contextlib.nullcontext()
_used_gpus: set[Context] = set()


class _CurrentGPU:
    __slots__ = ("_ctx", "_cuda", "_previous")

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._cuda = ctx, array_namespace(ctx).cuda
        _used_gpus.add(ctx)

    def __enter__(self) -> None:
        self._previous = self._cuda.runtime.getDevice()
        self._cuda.runtime.setDevice(self._ctx.device_id)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._cuda.runtime.setDevice(self._previous)
        if isinstance(error, self._cuda.memory.OutOfMemoryError):
            raise DeviceError(
                f"{self._ctx} is out of memory. {error} Use a smaller batch or model, cast to float16, "
                "drop arrays that are no longer needed, or predict outside autograd.record()."
            ) from None


def activated(ctx: Context) -> AbstractContextManager[None]:
    """A scope in which CuPy works on `ctx`, and running out of its memory is a `DeviceError`."""
    return _NOTHING_TO_DO if ctx.is_host else _CurrentGPU(ctx)


def require_supported(arrays: Iterable[Any], ctx: Context) -> None:
    """Raise unless `ctx` can hold these arrays, or arrays of these types."""
    if not ctx.is_host and any(is_bfloat16(array.dtype) for array in arrays):
        raise DeviceError(f"bfloat16 runs only on the CPU, but was asked for on {ctx}. Use float16 there.")


def empty(type: ArrayType, ctx: Context) -> Array:
    """An uninitialized array."""
    xp = array_namespace(ctx)
    if xp is not np:
        require_supported([type], ctx)
        with _CurrentGPU(ctx):
            return xp.empty(*type)
    if ctx.device_type == "cpu_pinned" and _used_gpus and type.size:
        return importlib.import_module("cupyx").empty_pinned(*type)
    return allocate(type)


def zeros(type: ArrayType, ctx: Context) -> Array:
    """An array of zeros. On the host it takes no memory until it is touched."""
    require_supported([type], ctx)
    with activated(ctx):
        return array_namespace(ctx).zeros(*type)


def to_device(array: Array, ctx: Context) -> Array:
    """A contiguous copy on `ctx` of a host array, or of a contiguous array on any GPU."""
    xp, is_from_host = array_namespace(ctx), isinstance(array, np.ndarray)
    if is_from_host and xp is not np:
        require_supported([array], ctx)
        with _CurrentGPU(ctx):
            # CuPy stages other memory at once, but would read pinned memory later, when it may have changed.
            is_pinned = xp.cuda.pinned_memory.is_memory_pinned(array.ctypes.data)
            return xp.asarray(array, order="C", blocking=is_pinned)
    copy = empty(ArrayType(array.shape, array.dtype), ctx)
    if is_from_host:
        copy[...] = array
    elif xp is np:
        to_host(array, copy)
    else:
        with _CurrentGPU(ctx), cupy_loader.capture_lock:
            # Unlike CuPy's array copies, this is ordered after the queued work of both GPUs.
            copy.data.copy_from_device(array.data, array.nbytes)
    return copy


def array_on(array: Array, source: Context, target: Context) -> Array:
    """`array`, which is on `source`, or a copy if `target` cannot read it there."""
    return array if source.shares_memory(target) else to_device(array, target)


def to_host(array: Array, out: Array = None) -> Array:
    """A host array itself, or else the values of a GPU's, in `out` if that is given."""
    if isinstance(array, np.ndarray):
        return array
    with array.device:
        values = array.get(out=out)
    ranges.report()
    return values


def synchronize() -> None:
    """Wait for every GPU that has been used, and report the range checks that failed."""
    for ctx in tuple(_used_gpus):
        with cupy_loader.capture_lock:
            array_namespace(ctx).cuda.Device(ctx.device_id).synchronize()
    ranges.report()


def has_used_gpu() -> bool:
    return bool(_used_gpus)


def forget_gpus() -> None:
    """Start afresh, as if CuPy had never been imported."""
    _used_gpus.clear()
    ranges.forget()
    cupy_loader.load_cupy.cache_clear()
    cupy_loader.cupy_for.cache_clear()
