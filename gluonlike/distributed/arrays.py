"""All-reduce and broadcast of `NDArray`s, in place. A sparse one sends only its stored values."""

from collections.abc import Sequence

from gluonlike.array.ndarray import NDArray
from gluonlike.array.sparse import BaseSparseNDArray
from gluonlike.core import devices
from gluonlike.core.types import Array
from gluonlike.distributed.group import Group


def sum_over(group: Group, arrays: Sequence[NDArray], action: str) -> None:
    """Replace each array by its sum over the ranks."""
    if group.size > 1:
        dense, sparse = _by_storage(group, arrays, action)
        group.sum([array._array for array in dense], action)
        for array in dense:
            array._storage.mark_written()
        for array in sparse:
            _sum_stored(group, array, array._positions, array._values._array, action)


def broadcast_over(group: Group, arrays: Sequence[NDArray], action: str) -> None:
    """Overwrite each array with that of rank 0."""
    if group.size > 1:
        dense, sparse = _by_storage(group, arrays, action)
        group.broadcast([array._array for array in dense], action)
        for array in dense:
            array._storage.mark_written()
        sent = slice(None if group.rank == 0 else 0)
        for array in sparse:
            _sum_stored(group, array, array._positions[sent], array._values._array[sent], action)


def _by_storage(
    group: Group, arrays: Sequence[NDArray], action: str
) -> tuple[list[NDArray], list[BaseSparseNDArray]]:
    sparse = [array for array in arrays if isinstance(array, BaseSparseNDArray)]
    group.agree(action, [f"a {array.stype} array of shape {array.shape}" for array in sparse])
    return [array for array in arrays if not array._is_sparse], sparse


def _sum_stored(group: Group, array: BaseSparseNDArray, positions: Array, values: Array, action: str) -> None:
    """Have `array` store the sum of all ranks' `values`, at the union of their `positions`."""
    all_positions, all_values = group.gather_arrays(positions, action), group.gather_arrays(values, action)
    ctx = array._ctx
    with devices.activated(ctx):
        xp = devices.array_namespace(ctx)
        union = xp.unique(xp.concatenate(all_positions))
        total = xp.zeros((len(union), *values.shape[1:]), values.dtype)
        # One rank at a time, so that every rank adds in the same order and gets the same bits.
        for places, terms in zip(all_positions, all_values, strict=True):
            total[xp.searchsorted(union, places)] += terms
    array._replace(array._of(array.shape, union, NDArray(total, ctx)))
