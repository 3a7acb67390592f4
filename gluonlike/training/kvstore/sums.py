"""Summing and broadcasting a store's or a trainer's arrays, over devices and ranks."""

from collections.abc import Sequence

from gluonlike.core.context import Context
from gluonlike.distributed import Group
from gluonlike.frontend.nd import NDArray


def total(arrays: Sequence[NDArray], ctx: Context) -> NDArray:
    """The sum, as a new array on `ctx`."""
    result: NDArray = arrays[0].copyto(ctx)
    for array in arrays[1:]:
        result += array.as_in_context(ctx)
    return result


def allreduce(group: Group, arrays: Sequence[NDArray], action: str) -> None:
    """Replace each array by its sum over the ranks."""
    group.sum([array._array for array in arrays], action)
    for array in arrays:
        array._storage.mark_written()


def broadcast(group: Group, arrays: Sequence[NDArray], action: str) -> None:
    """Overwrite each array with that of rank 0."""
    group.broadcast([array._array for array in arrays], action)
    for array in arrays:
        array._storage.mark_written()
