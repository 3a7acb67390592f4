"""Inter-process transport of batches.

Large arrays go through anonymous shared memory. The system frees it with its last descriptor, so
none can be left behind, however either side ends.
"""

import io
import os
import pickle
from multiprocessing import reduction
from typing import Any

import numpy as np

from gluonlike.array.ndarray import NDArray
from gluonlike.core.context import Context
from gluonlike.core.memory import allocate
from gluonlike.core.types import Array, ArrayType

_SHARED_FROM = 1 << 16
"""Fewer bytes than this travel faster through the pipe."""


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, NDArray) and value._plain_class is NDArray and value.context.is_host:
            return _adopt, (type(value), value._array, value.context)
        return NotImplemented


def _adopt(kind: type[NDArray], array: Array, ctx: Context) -> NDArray:
    # The received memory has no other owner, which saves the copy that unpickling an NDArray makes.
    return kind(np.require(array, requirements=["C", "ALIGNED", "WRITEABLE"]), ctx)


class PickledMessage:
    """A value, pickled in full before anything is sent, so that a failure leaves the pipe in order."""

    def __init__(self, value: Any) -> None:
        self._buffers: list[memoryview] = []
        stream = io.BytesIO()
        _Pickler(stream, 5, buffer_callback=self._keeps_inline).dump(value)
        self._pickled = stream.getvalue()

    def _keeps_inline(self, buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _SHARED_FROM or not hasattr(os, "memfd_create"):
            return True
        self._buffers.append(buffer.raw())
        return False

    def send(self, connection: Any) -> None:
        if not self._buffers:
            connection.send((self._pickled, []))
            return
        with open(os.memfd_create("gluonlike-batch"), "wb") as memory:
            memory.writelines(self._buffers)
            memory.flush()
            connection.send((self._pickled, [buffer.nbytes for buffer in self._buffers]))
            reduction.send_handle(connection, memory.fileno(), os.getppid())


def receive(connection: Any) -> tuple[bytes, list[Array]]:
    """A message's pickle and its buffers. They are private copies, so a kept batch holds no descriptor."""
    pickled, sizes = connection.recv()
    buffers = [allocate(ArrayType((size,), np.dtype(np.uint8))) for size in sizes]
    if buffers:
        with open(reduction.recv_handle(connection), "rb") as memory:
            memory.seek(0)
            for buffer in buffers:
                memory.readinto(buffer)
    return pickled, buffers
