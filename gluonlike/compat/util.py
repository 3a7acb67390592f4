"""The names of `mxnet.util`."""

import os
from collections.abc import Callable
from typing import TypeVar

from gluonlike.core.context import get_cuda_compute_capability as get_cuda_compute_capability
from gluonlike.core.context import gpu_memory_info, num_gpus
from gluonlike.core.numpy_switch import is_np_array as is_np_array
from gluonlike.core.numpy_switch import is_np_shape as is_np_shape
from gluonlike.core.numpy_switch import np_array as np_array
from gluonlike.core.numpy_switch import np_shape as np_shape
from gluonlike.core.numpy_switch import reset_np as reset_np
from gluonlike.core.numpy_switch import set_np as set_np
from gluonlike.core.numpy_switch import set_np_shape as set_np_shape
from gluonlike.core.numpy_switch import use_np as use_np
from gluonlike.core.numpy_switch import use_np_array as use_np_array
from gluonlike.core.numpy_switch import use_np_shape as use_np_shape

_Definition = TypeVar("_Definition")


def get_gpu_count() -> int:
    return num_gpus()


def get_gpu_memory(gpu_dev_id: int) -> tuple[int, int]:
    """The free and the total bytes of a GPU."""
    return gpu_memory_info(gpu_dev_id)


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
