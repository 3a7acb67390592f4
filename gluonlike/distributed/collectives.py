"""Calls that every rank makes together, in the same order. With one rank they change nothing."""

from collections.abc import Sequence
from typing import TypeVar

from gluonlike.core.dispatch import as_list
from gluonlike.core.errors import ArgumentError, DTypeError
from gluonlike.core.tensor import Tensor
from gluonlike.distributed.world import current

T = TypeVar("T")


def barrier() -> None:
    """Wait until every rank has come this far."""
    current().agree("waiting at a barrier")


def allgather(value: T) -> list[T]:
    """The `value` of each rank, in their order. It may be anything that pickle can copy."""
    return current().gather(value, "gathering values")


def allreduce(arrays: Tensor | Sequence[Tensor]) -> None:
    """Replace an array, or each of a list, by its sum over the ranks."""
    tensors = _distinct_tensors("allreduce", arrays)
    if any(tensor.type.dtype.kind == "b" for tensor in tensors):
        raise DTypeError("allreduce cannot sum bool arrays. Convert them with astype().")
    current().sum([tensor._array for tensor in tensors], "summing arrays")
    for tensor in tensors:
        tensor._storage.mark_written()


def broadcast(arrays: Tensor | Sequence[Tensor]) -> None:
    """Overwrite an array, or each of a list, with that of rank 0."""
    tensors = _distinct_tensors("broadcast", arrays)
    current().broadcast([tensor._array for tensor in tensors], "broadcasting arrays")
    for tensor in tensors:
        tensor._storage.mark_written()


def _distinct_tensors(user: str, arrays: Tensor | Sequence[Tensor]) -> list[Tensor]:
    tensors = as_list(arrays)
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise ArgumentError(
                f"{user} expects arrays, but got {type(tensor).__name__}. Use allgather for other values."
            )
    return list({id(tensor): tensor for tensor in tensors}.values())
