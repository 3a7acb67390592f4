"""Collectives on host memory, through mpi4py. Their waits end at a time limit, or on Ctrl-C."""

import contextlib
import math
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import numpy as np

from gluonlike.core.types import FLOAT32, INT32, Array, DType
from gluonlike.errors import DistributedError

T = TypeVar("T")

BUCKET_BYTES = 1 << 19
"""The size of one call. A larger one would push MPI's temporary copy out of the cache."""
_PACKED_BELOW = BUCKET_BYTES // 8
"""Copying so small an array into a bucket costs less than a call of its own."""
_SUMMED_AS: dict[str, DType] = {"float16": FLOAT32, "bfloat16": FLOAT32, "bool": INT32}
"""Few MPI libraries can add in 16-bit floats, and none in bool."""
_CALLS_IN_FLIGHT = 4
_SPIN_SECONDS, _NAP_SECONDS = 0.1, 0.001


class MpiEngine:
    """Works on its own copy of the world's communicator, so that a program may use MPI as well."""

    def __init__(self, library: Any, timeout: float) -> None:
        self._library, self._timeout = library, timeout
        self._world = library.COMM_WORLD.Dup()
        self.rank: int = self._world.rank
        self.size: int = self._world.size
        self.local_rank: int = self._world.Split_type(library.COMM_TYPE_SHARED).rank
        self._is_broken = False

    @property
    def is_finalized(self) -> bool:
        return bool(self._library.Is_finalized())

    def activated(self) -> AbstractContextManager[Any]:
        return contextlib.nullcontext(np)

    def abort(self, status: int) -> None:
        self._library.COMM_WORLD.Abort(status)

    def meet(self, token: bytes, action: str, is_patient: bool = False) -> list[bytes]:
        """Wait for all ranks, and return the token of each. All have one length."""
        if self._is_broken:
            raise DistributedError(f"Rank {self.rank} gave up waiting earlier, so the job cannot go on.")
        tokens = bytearray(len(token) * self.size)
        request = self._world.Iallgather(token, tokens)
        self._wait(request, action, math.inf if is_patient else self._timeout, naps=True)
        return [bytes(tokens[start : start + len(token)]) for start in range(0, len(tokens), len(token))]

    def gather(self, value: T) -> list[T]:
        return list(self._world.allgather(value))

    def sum(self, arrays: Sequence[Array]) -> None:
        """Large arrays are summed where they lie, and small ones together in a copy."""
        buffers: list[Array] = []
        small: dict[DType, list[Array]] = {}
        for flat in (array.reshape(-1) for array in arrays):
            wire_dtype = _SUMMED_AS.get(flat.dtype.type.__name__, flat.dtype)
            if flat.nbytes < _PACKED_BELOW or wire_dtype != flat.dtype:
                small.setdefault(wire_dtype, []).append(flat)
            else:
                buffers.append(flat)
        packed = {dtype: np.concatenate(flats, dtype=dtype) for dtype, flats in small.items()}
        buckets = _buckets([*buffers, *packed.values()])
        self._run(self._world.Iallreduce(self._library.IN_PLACE, bucket) for bucket in buckets)
        with np.errstate(over="ignore"):  # A loss scaler looks for the infinities.
            for dtype, flats in small.items():
                start = 0
                for flat in flats:
                    flat[:] = packed[dtype][start : start + flat.size]
                    start += flat.size

    def broadcast(self, arrays: Sequence[Array], root: int) -> None:
        buckets = _buckets(array.reshape(-1).view(np.uint8) for array in arrays)
        self._run(self._world.Ibcast(bucket, root) for bucket in buckets)

    def _run(self, requests: Iterator[Any]) -> None:
        """Complete the calls that `requests` starts, a few at a time."""
        pending: deque[Any] = deque()
        for request in requests:
            pending.append(request)
            if len(pending) == _CALLS_IN_FLIGHT:
                self._wait(pending.popleft(), "exchanging arrays", self._timeout)
        for request in pending:
            self._wait(request, "exchanging arrays", self._timeout)

    def _wait(self, request: Any, action: str, timeout: float, naps: bool = False) -> None:
        # Until the call completes, MPI may write to its buffers and would pair it with a later one.
        self._is_broken, began = True, time.monotonic()
        while not request.Test():
            waited = time.monotonic() - began
            if waited > timeout:
                raise DistributedError(
                    f"Rank {self.rank} is {action}, and has waited {timeout:g} seconds for the others. One "
                    "is stuck or cut off. If it is only slow, raise GLUONLIKE_TIMEOUT."
                )
            if naps and waited > _SPIN_SECONDS:
                time.sleep(_NAP_SECONDS)
            elif hasattr(os, "sched_yield"):
                os.sched_yield()  # The rank that this one waits for may need the same core.
        self._is_broken = False


def _buckets(flats: Iterable[Array]) -> Iterator[Array]:
    for flat in flats:
        length = BUCKET_BYTES // flat.itemsize
        yield from (flat[start : start + length] for start in range(0, flat.size, length))
