"""Compiled kernels, which the shim runs on the host."""

from typing import NamedTuple

import numpy as np

from tests.support.standin.array import unwrap
from tests.support.standin.hardware import CUDARuntimeError, getDevice, machine, memory_at
from tests.support.standin.streams import enqueue, get_current_stream

_SHARED_WITHOUT_ASKING = 48 << 10


def getVersion():
    return 13, 0


class RawKernel:
    def __init__(self, code, name, options=()):
        self.code, self.name, self.options = code, name, options
        self._function = Function(code, name)

    @property
    def kernel(self):
        return self._function

    @property
    def max_dynamic_shared_size_bytes(self):
        return self._function._most_shared

    @max_dynamic_shared_size_bytes.setter
    def max_dynamic_shared_size_bytes(self, size):
        if size > machine.attributes["MaxSharedMemoryPerBlockOptin"]:
            raise CUDARuntimeError("CUDA_ERROR_INVALID_VALUE: more shared memory than the device has")
        self._function._most_shared = size


class Function:
    def __init__(self, code, name):
        self._code, self._name, self._device_id = code, name, getDevice()
        self._most_shared = _SHARED_WITHOUT_ASKING

    def __call__(self, grid, block, args, shared_mem=0, stream=None, enable_cooperative_groups=False):
        from tests.support import shim

        if self._device_id != getDevice():
            raise CUDARuntimeError("CUDA_ERROR_INVALID_HANDLE: the kernel was loaded on another device")
        if shared_mem > self._most_shared:
            raise CUDARuntimeError("CUDA_ERROR_INVALID_VALUE: more shared memory than was asked for")
        if enable_cooperative_groups and grid[0] > machine.attributes["MultiProcessorCount"]:
            raise CUDARuntimeError("CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE")
        # As on a GPU, the launch keeps only the addresses of its arrays.
        given = [
            _Pointer.to(each) if isinstance(each, np.ndarray) else each for each in unwrap(tuple(args), [])
        ]

        def run():
            arguments = [each.array() if isinstance(each, _Pointer) else each for each in given]
            options = {"shared_bytes": shared_mem, "cooperative": enable_cooperative_groups}
            shim.launch(
                self._code, self._name, grid, block, arguments, find_races=machine.finds_races, **options
            )

        enqueue((stream or get_current_stream()).ptr, run)


class _Pointer(NamedTuple):
    address: int
    nbytes: int
    dtype: np.dtype

    @classmethod
    def to(cls, array):
        return cls(array.ctypes.data, array.nbytes, array.dtype)

    def array(self):
        return memory_at(self.address, self.nbytes).view(self.dtype)
