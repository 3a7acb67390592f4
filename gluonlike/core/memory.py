"""Host memory for results.

A large block from the system arrives as untouched pages, and faulting them in costs more than most
operators do. So large blocks are kept and lent again.
"""

import bisect
import contextlib
import functools
import math
import operator
import threading
from collections import deque
from typing import Any

import numpy as np

from gluonlike.core.types import Array, ArrayType
from gluonlike.support.locks import after_fork

ALIGNMENT = 64
POOLED_FROM = 1 << 16
"""Smaller blocks come straight from NumPy, whose allocator is quick for them."""

_SLACK = 1.25
"""A block may be this much larger than the request, and the pool than the most ever in use."""
_SPARE = 1 << 22
"""The pool may always hold this much more, or small programs would keep evicting their own blocks."""


class _Block:
    def __init__(self, size: int) -> None:
        self.size = size
        self.memory = np.empty(size + ALIGNMENT, np.uint8)
        self.address = self.memory.ctypes.data + -self.memory.ctypes.data % ALIGNMENT


class _Loan:
    """The base of an array over a block. It dies with the last view, and gives the block back."""

    __slots__ = ("__array_interface__", "block", "returned")

    def __init__(self, block: _Block, type: ArrayType, returned: deque[_Block]) -> None:
        self.block, self.returned = block, returned
        self.__array_interface__: dict[str, Any] = {
            "shape": type.shape,
            "typestr": _typestr(type.dtype),
            "data": (block.address, False),
            "version": 3,
        }

    def __del__(self) -> None:
        # No lock: the collector may run this at any moment, even inside the pool.
        self.returned.append(self.block)


class Pool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._returned: deque[_Block] = deque()
        self._free: list[_Block] = []  # By size, and the most recently used first.
        self._lent = 0
        self._most_lent = 0

    def lend(self, type: ArrayType, size: int, briefly: bool = False) -> Array:
        if (block := self._just_returned(size, briefly) or self._best_fit(size, briefly)) is None:
            return np.empty(*type)
        array = np.asarray(_Loan(block, type, self._returned))
        return array if array.dtype is type.dtype else array.view(type.dtype)  # No typestr names bfloat16.

    def _just_returned(self, size: int, briefly: bool) -> _Block | None:
        """The block that came back last, if it suits. It is still cached, and still counts as lent."""
        try:
            block = self._returned.pop()
        except IndexError:
            return None
        if size <= block.size <= (size + _SPARE if briefly else size * _SLACK):
            return block
        self._returned.append(block)
        return None

    def _best_fit(self, size: int, briefly: bool) -> _Block | None:
        if not self._lock.acquire(blocking=False):
            return None
        try:
            if self._returned:
                self._collect()
            index = bisect.bisect_left(self._free, size, key=_size_of)
            if index < len(self._free) and (briefly or self._free[index].size <= size * _SLACK):
                block = self._free.pop(index)
            else:
                size = _size_class(size)
                block = _Block(size)
                limit = max(self._most_lent, self._lent + size) * _SLACK + _SPARE
                self._shrink_to(limit - self._lent - size)
            self._lent += block.size
            self._most_lent = max(self._most_lent, self._lent)
        finally:
            self._lock.release()
        return block

    def unlock(self) -> None:
        self._lock = threading.Lock()

    @property
    def held_bytes(self) -> int:
        return self._lent + sum(map(_size_of, self._free))

    def _collect(self) -> None:
        with contextlib.suppress(IndexError):  # Another thread may take the last one.
            while self._returned:
                block = self._returned.popleft()
                self._lent -= block.size
                bisect.insort_left(self._free, block, key=_size_of)

    def _shrink_to(self, limit: float) -> None:
        excess = sum(map(_size_of, self._free)) - limit
        while excess > 0 and self._free:
            enough = bisect.bisect_left(self._free, excess, key=_size_of)
            excess -= self._free.pop(min(enough, len(self._free) - 1)).size


_typestr = functools.cache(operator.attrgetter("str"))
_size_of = operator.attrgetter("size")


def _size_class(size: int) -> int:
    """The next of eight sizes to an octave, so that an array that keeps growing seldom needs a new block."""
    step = 1 << max(size.bit_length() - 4, 0)
    return -(-size // step) * step


pool = Pool()
after_fork(pool.unlock)


def allocate(type: ArrayType, briefly: bool = False) -> Array:
    """An uninitialized host array. One that is needed only `briefly` may take up any larger block."""
    shape, dtype = type
    size = math.prod(shape) * dtype.itemsize
    return np.empty(shape, dtype) if size < POOLED_FROM else pool.lend(type, size, briefly)
