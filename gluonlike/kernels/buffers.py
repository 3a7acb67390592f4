"""Symbolic buffers and addresses, and liveness-based memory planning."""

import bisect
from collections.abc import Mapping
from typing import NamedTuple

from gluonlike.core.memory import ALIGNMENT
from gluonlike.core.types import FLOAT32, DType


class Buffer:
    """A block of memory. It is a temporary until it is given a slot or placed inside another buffer."""

    __slots__ = ("home", "is_filled", "size", "slot")

    def __init__(self, size: int, slot: int | None = None) -> None:
        self.size = size
        self.slot = slot
        """Which of the arrays passed to the program this is."""
        self.is_filled = False
        """Whether its contents exist before any step runs, so that it cannot be produced elsewhere."""
        self.home: Address | None = None
        """Where inside another buffer this one lies."""


class Address(NamedTuple):
    buffer: Buffer
    offset: int = 0
    """In bytes."""
    dtype: DType = FLOAT32

    def __add__(self, elements: int) -> "Address":  # type: ignore[override]
        return self.plus_bytes(elements * self.dtype.itemsize)

    def plus_bytes(self, count: int) -> "Address":
        return Address(self.buffer, self.offset + count, self.dtype)

    def resolved(self) -> "Address":
        """The same place, in the outermost buffer."""
        buffer, offset, dtype = self
        while (home := buffer.home) is not None:
            buffer, offset = home.buffer, offset + home.offset
        return Address(buffer, offset, dtype)

    def move_to(self, destination: "Address", size: int) -> bool:
        """Have these `size` bytes be produced at `destination`, if they are a whole temporary."""
        buffer, offset, _ = self.resolved()
        if (
            offset
            or buffer.size != size
            or buffer.slot is not None
            or buffer.is_filled
            or buffer is destination.resolved().buffer
        ):
            return False
        buffer.home = destination
        return True


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


def pack_by_liveness(lifetimes: Mapping[Buffer, tuple[int, int]]) -> tuple[dict[Buffer, int], int]:
    """Offsets in one arena, and its size. Buffers overlap only if their ranges of steps do not."""
    offsets: dict[Buffer, int] = {}
    live: list[tuple[int, int, int]] = []  # Start, end and last step, in order of address.
    total = 0
    for buffer, (first, last) in sorted(lifetimes.items(), key=lambda item: (item[1][0], -item[0].size)):
        live = [block for block in live if block[2] >= first]
        size, end_of_previous, gaps = aligned(buffer.size), 0, []
        for start, end, _ in live:
            if start - end_of_previous >= size:
                gaps.append((start - end_of_previous, end_of_previous))
            end_of_previous = end
        offsets[buffer] = offset = min(gaps)[1] if gaps else end_of_previous
        bisect.insort(live, (offset, offset + size, last))
        total = max(total, offset + size)
    return offsets, total
