"""Symbolic buffers and addresses, and liveness-based memory planning."""

import bisect
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gluonlike.core.memory import ALIGNMENT
from gluonlike.core.sizes import Quantity, example_of, most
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
    stride: int = 0
    """In a loop of launches, the bytes by which it moves with each iteration."""

    def __add__(self, elements: int) -> "Address":  # type: ignore[override]
        return self.plus_bytes(elements * self.dtype.itemsize)

    def plus_bytes(self, count: int) -> "Address":
        return Address(self.buffer, self.offset + count, self.dtype, self.stride)

    def resolved(self) -> "Address":
        """The same place, in the outermost buffer."""
        buffer, offset, dtype, stride = self
        while (home := buffer.home) is not None:
            buffer, offset = home.buffer, offset + home.offset
        return Address(buffer, offset, dtype, stride)

    def move_to(self, destination: "Address", size: int) -> bool:
        """Have these `size` bytes be produced at `destination`, if they are a whole temporary."""
        buffer, offset, *_ = self.resolved()
        is_temporary = buffer.slot is None and not buffer.is_filled
        if not is_temporary or offset or buffer.size != size or buffer is destination.resolved().buffer:
            return False
        buffer.home = destination
        return True


def aligned(size: int) -> int:
    return (size + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT


def pack_by_liveness(lifetimes: Mapping[Buffer, tuple[int, int]]) -> tuple[dict[Buffer, int], int]:
    """Offsets in one arena, and its size. Buffers overlap only if their ranges of steps do not."""
    sizes = {buffer: aligned(example_of(buffer.size)) for buffer in lifetimes}
    offsets: dict[Buffer, int] = {}
    live: list[tuple[int, int, int]] = []  # Start, end and last step, in order of address.
    total = 0
    for buffer, (first, last) in sorted(lifetimes.items(), key=lambda item: (item[1][0], -sizes[item[0]])):
        live = [block for block in live if block[2] >= first]
        size, end_of_previous, gaps = sizes[buffer], 0, []
        for start, end, _ in live:
            if start - end_of_previous >= size:
                gaps.append((start - end_of_previous, end_of_previous))
            end_of_previous = end
        offsets[buffer] = offset = min(gaps)[1] if gaps else end_of_previous
        bisect.insort(live, (offset, offset + size, last))
        total = max(total, offset + size)
    if any(isinstance(buffer.size, Quantity) for buffer in lifetimes):
        return _stack(sorted(offsets, key=offsets.__getitem__), lifetimes)
    return offsets, total


def _stack(
    order: Sequence[Buffer], lifetimes: Mapping[Buffer, tuple[int, int]]
) -> tuple[dict[Buffer, int], int]:
    """The same for symbolic sizes: in the example's `order`, each buffer rests on those alive with it."""
    skyline = [0] * (max(last for _, last in lifetimes.values()) + 1)
    offsets = {}
    for buffer in order:
        first, last = lifetimes[buffer]
        offsets[buffer] = most(*{id(top): top for top in skyline[first : last + 1]}.values())
        skyline[first : last + 1] = [offsets[buffer] + aligned(buffer.size)] * (last + 1 - first)
    return offsets, most(*skyline)
