"""Zero-copy export of an array to NumPy, CuPy, PyTorch and other consumers of DLPack.

The consumer can write at any time without notice. So the storage is marked as escaped, and nothing that is
derived from it, such as packed weights, is cached again.
"""

from typing import Any

import numpy as np

from gluonlike.core.devices import activated
from gluonlike.core.tensor import Tensor
from gluonlike.errors import ArgumentError

DLPACK_CPU, DLPACK_CUDA, DLPACK_PINNED = 1, 2, 3
"""DLPack's numbers for kinds of memory."""


class ArrayProtocols(Tensor):
    """The protocols through which other libraries read an array."""

    __slots__ = ()

    def to_dlpack_for_read(self) -> Any:
        """A DLPack capsule of the array's memory. It can be consumed once."""
        return self.__dlpack__()

    def to_dlpack_for_write(self) -> Any:
        """`to_dlpack_for_read`, counted as a write: a recording that saved the values refuses them."""
        capsule = self.__dlpack__()
        self._storage.mark_written()
        return capsule

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """A copy, unless NumPy is told `copy=False`."""
        if copy is not False:
            return np.array(self._read(), dtype)
        if not self._ctx.is_host:
            raise ArgumentError(f"NumPy cannot share the memory of an array on {self._ctx}. Use asnumpy().")
        shared = np.asarray(self._array.view(), dtype, copy=False)
        self._storage.mark_escaped()
        self._storage.mark_written()
        return shared

    def __dlpack__(self, **options: Any) -> Any:
        with activated(self._ctx):
            capsule = self._array.__dlpack__(**options)
        if not options.get("copy"):
            self._storage.mark_escaped()
        return capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DLPACK_CPU, 0) if self._ctx.is_host else (DLPACK_CUDA, self._ctx.device_id)

    @property
    def __cuda_array_interface__(self) -> Any:
        if self._ctx.is_host:
            raise AttributeError(f"An array on {self._ctx} has no __cuda_array_interface__.")
        self._storage.mark_escaped()
        with activated(self._ctx):
            return self._array.__cuda_array_interface__


def to_dlpack_for_read(data: ArrayProtocols) -> Any:
    """`data.to_dlpack_for_read()`."""
    return _exportable(data).to_dlpack_for_read()


def to_dlpack_for_write(data: ArrayProtocols) -> Any:
    """`data.to_dlpack_for_write()`."""
    return _exportable(data).to_dlpack_for_write()


def _exportable(data: object) -> ArrayProtocols:
    if not isinstance(data, ArrayProtocols):
        raise TypeError(f"Only an NDArray has memory to export, but got {type(data).__name__}.")
    return data
