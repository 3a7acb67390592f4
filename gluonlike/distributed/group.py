"""The process group: collective operations on NumPy's and CuPy's arrays."""

from collections.abc import Sequence
from typing import TypeVar

from gluonlike.core.types import Array

T = TypeVar("T")


class Group:
    """A job of one rank, and the base of larger ones.

    Every rank must make the same calls in the same order. `action` completes the sentence "rank 1 is ...":
    ranks that give different ones all raise `DistributedError`, as do those whose arrays differ in type.
    """

    rank = local_rank = 0
    size = 1

    def agree(self, action: str, details: Sequence[object] = ()) -> None:
        """Wait for all ranks, and check that they give the same action and details."""

    def gather(self, value: T, action: str, details: Sequence[object] = ()) -> list[T]:
        """Each rank's `value`, which pickle must be able to copy."""
        return [value]

    def sum(self, arrays: Sequence[Array], action: str) -> None:
        """Replace each contiguous array by its sum over the ranks."""

    def broadcast(self, arrays: Sequence[Array], action: str) -> None:
        """Overwrite each contiguous array with rank 0's."""

    def gather_arrays(self, array: Array, action: str) -> list[Array]:
        """Each rank's contiguous array, not to be changed. They may differ in length."""
        return [array]

    def share_of(self, count: int) -> slice:
        """This rank's run of `count` items. The runs differ in length by at most one."""
        return slice(count * self.rank // self.size, count * (self.rank + 1) // self.size)
