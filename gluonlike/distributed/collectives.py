"""Collective operations, which every rank calls in the same order. With one rank they change nothing."""

from collections.abc import Sequence
from typing import TypeVar

from gluonlike.array.ndarray import NDArray
from gluonlike.core.dispatch import as_list
from gluonlike.distributed.arrays import broadcast_over, sum_over
from gluonlike.distributed.world import current
from gluonlike.errors import ArgumentError, DTypeError

T = TypeVar("T")


def barrier() -> None:
    """Wait until every rank has come this far."""
    current().agree("waiting at a barrier")


def allgather(value: T) -> list[T]:
    """The `value` of each rank, in their order. It may be anything that pickle can copy."""
    return current().gather(value, "gathering values")


def allreduce(arrays: NDArray | Sequence[NDArray]) -> None:
    """Replace an array, or each of a list, by its sum over the ranks."""
    listed = _distinct("allreduce", arrays)
    if any(array.type.dtype.kind == "b" for array in listed):
        raise DTypeError("allreduce cannot sum bool arrays. Convert them with astype().")
    sum_over(current(), listed, "summing arrays")


def broadcast(arrays: NDArray | Sequence[NDArray]) -> None:
    """Overwrite an array, or each of a list, with that of rank 0."""
    listed = _distinct("broadcast", arrays)
    broadcast_over(current(), listed, "broadcasting arrays")


def _distinct(user: str, arrays: NDArray | Sequence[NDArray]) -> list[NDArray]:
    listed = as_list(arrays)
    for array in listed:
        if not isinstance(array, NDArray):
            raise ArgumentError(
                f"{user} expects arrays, but got {type(array).__name__}. Use allgather for other values."
            )
    return list({id(array): array for array in listed}.values())
