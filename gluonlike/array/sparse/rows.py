"""Gathering and scattering rows of a dense or row-sparse table, without recording on the tape.

`rows` are int64, distinct and increasing, as `rows_of` and `distinct_rows` give them.
"""

import contextlib
from collections.abc import Iterator, Sequence

from gluonlike.array.ndarray import NDArray
from gluonlike.array.sparse.arrays import RowSparseNDArray
from gluonlike.array.sparse.base import stored_values
from gluonlike.core.context import array_namespace
from gluonlike.core.devices import activated, array_on
from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError


def rows_of(array: RowSparseNDArray) -> NDArray:
    """The rows that `array` stores. Unlike `indices` this is no copy, so it must not be changed."""
    return array._wrap(array._positions)


def distinct_rows(row_ids: NDArray, height: int) -> NDArray:
    """The rows that ids of any shape and type name in a table of this height."""
    if not isinstance(row_ids, NDArray):
        raise ArgumentError(f"Row ids are an NDArray, but got {type(row_ids).__name__}. Use nd.array().")
    if row_ids.type.dtype == bool:
        raise ArgumentError("Row ids are numbers, but got booleans. Convert a mask with np.flatnonzero().")
    xp = array_namespace(row_ids._ctx)
    with activated(row_ids._ctx):
        ids = xp.unique(row_ids._array)
        for end in (ids[0].item(), ids[-1].item()) if len(ids) else ():
            if not 0 <= end < height:
                raise ArgumentError(f"Row id {end} is outside the range 0 to {height - 1}.")
        return NDArray(xp.unique(ids.astype(xp.int64)), row_ids._ctx)


def read_rows(table: NDArray, rows: NDArray) -> RowSparseNDArray:
    """A copy of `table` that stores just these rows."""
    positions = _beside(rows, table)
    if isinstance(table, RowSparseNDArray):
        values = table._values_at(positions)
    else:
        with activated(table._ctx):
            values = NDArray(table._array[positions], table._ctx)
    return RowSparseNDArray._of(table.shape, positions, values)


def write_rows(table: NDArray, source: RowSparseNDArray) -> None:
    """Give `table` the rows that `source` stores, which may be on another device. Its others stay."""
    if table._is_sparse and not isinstance(table, RowSparseNDArray):
        raise ArgumentError(f"Rows are written to dense and row_sparse arrays, but got a {table.stype} one.")
    xp, places = array_namespace(table._ctx), _beside(rows_of(source), table)
    with activated(table._ctx):
        if isinstance(table, RowSparseNDArray):
            if len(table._locate(places)[0]) < len(places):
                union = xp.unique(xp.concatenate([table._positions, places]))
                table._replace(table._of(table.shape, union, table._values_at(union)))
            places = xp.searchsorted(table._positions, places)
        target = stored_values(table)
        target._array[places] = _beside(source._values, table)
    target._storage.mark_written()


@contextlib.contextmanager
def only_rows(tables: Sequence[NDArray], rows: NDArray) -> Iterator[list[NDArray]]:
    """A scope with these rows of each table as a small dense array. Changes to them are written back."""
    parts = [read_rows(table, rows) for table in tables]
    yield [part._values for part in parts]
    for table, part in zip(tables, parts, strict=True):
        if part._values._storage.version:
            write_rows(table, part)


def _beside(array: NDArray, other: NDArray) -> Array:
    return array_on(array._array, array._ctx, other._ctx)
