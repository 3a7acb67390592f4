"""The names of `mxnet.util`. Its NumPy modes can be asked about and turned off, but not turned on."""

import contextlib
import os
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from gluonlike.core.context import Context, array_namespace, gpu_memory_info, num_gpus
from gluonlike.errors import ArgumentError, MXNetError

_Definition = TypeVar("_Definition")


def is_np_array() -> bool:
    """Whether blocks work on `mx.np` arrays: never."""
    return False


def is_np_shape() -> bool:
    """Whether -1 and not 0 marks an unknown size: never."""
    return False


def set_np(shape: bool = True, array: bool = True) -> None:
    if shape or array:
        _refuse_numpy_mode()


def reset_np() -> None:
    set_np(shape=False, array=False)


def set_np_shape(active: bool) -> bool:
    set_np(shape=active, array=False)
    return is_np_shape()


def np_shape(active: bool = True) -> contextlib.AbstractContextManager[None]:
    set_np(shape=active, array=False)
    return contextlib.nullcontext()


def np_array(active: bool = True) -> contextlib.AbstractContextManager[None]:
    set_np(shape=False, array=active)
    return contextlib.nullcontext()


def use_np(func: Any) -> NoReturn:
    _refuse_numpy_mode()


use_np_shape = use_np_array = use_np


def get_gpu_count() -> int:
    return num_gpus()


def get_gpu_memory(gpu_dev_id: int) -> tuple[int, int]:
    """The free and the total bytes of a GPU."""
    return gpu_memory_info(gpu_dev_id)


def get_cuda_compute_capability(ctx: Context) -> int:
    """A GPU's architecture, such as 90 for version 9.0."""
    if ctx.is_host:
        raise ArgumentError(f"Only a GPU has a compute capability, but got {ctx}.")
    return int(array_namespace(ctx).cuda.Device(ctx.device_id).compute_capability)


def getenv(name: str) -> str | None:
    return os.environ.get(name)


def setenv(name: str, value: str | None) -> None:
    """Set an environment variable, or with None remove it."""
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def set_module(module: str | None) -> Callable[[_Definition], _Definition]:
    """A decorator that sets the `__module__` of a function or class."""

    def decorate(definition: _Definition) -> _Definition:
        if module is not None:
            definition.__module__ = module
        return definition

    return decorate


def _refuse_numpy_mode() -> NoReturn:
    raise MXNetError("gluonlike has no NumPy mode and no mx.np arrays. Use the arrays of mx.nd.")
