"""Indexing, slicing and transposing sparse arrays. `rules` dispatches to these."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonlike.array.sparse.arrays import CSRNDArray
from gluonlike.array.sparse.base import BaseSparseNDArray, dense
from gluonlike.array.sparse.selection import is_small, selected_places
from gluonlike.core.context import array_namespace
from gluonlike.core.devices import activated
from gluonlike.core.types import INT64
from gluonlike.ops.tensor.gather import ResolveIndices, check_bounds
from gluonlike.ops.tensor.subscript import EVERYTHING, Entries, selected_shape, spelled_out


def subscripted(op: Any, data: Any, *indices: Any) -> Any:
    return _selected(data, op.entries, indices) if data._is_sparse else None


def sliced(op: Any, data: BaseSparseNDArray) -> Any:
    return _selected(data, tuple(zip(op.begin, op.end, op.step or [None] * len(op.begin), strict=True)))


def sliced_on_axis(op: Any, data: BaseSparseNDArray) -> Any:
    return _selected(data, (*[EVERYTHING] * (op.axis % data.ndim), (op.begin, op.end, None)))


def taken(op: Any, data: Any, indices: Any) -> Any:
    if not data._is_sparse:
        return None
    axis = op.axis % data.ndim
    return _selected(
        data, (*[EVERYTHING] * axis, "array"), [ResolveIndices(data.shape[axis], op.mode)(indices)]
    )


def picked(op: Any, data: Any, index: Any) -> Any:
    return op.expand(data, dense(index))


def taken_along(op: Any, data: Any, indices: Any) -> Any:
    if not data._is_sparse or not is_small(indices.shape, data.shape):
        return None
    grids = list(np.ix_(*(range(size if axis != op.axis else 1) for axis, size in enumerate(data.shape))))
    grids[op.axis] = indices.asnumpy()
    return data._read_places(selected_places(("array",) * data.ndim, data.shape, grids))


def diagonal(op: Any, data: BaseSparseNDArray) -> Any:
    if data.ndim != 2 or (op.axis1, op.axis2) != (0, 1):
        return None
    steps = np.arange(op.result_types([data.type])[0].size)
    return data._read_places((steps + max(-op.k, 0)) * data.shape[1] + steps + max(op.k, 0))


def transposed(op: Any, data: BaseSparseNDArray) -> Any:
    if not isinstance(data, CSRNDArray):
        return None
    is_swapped = (op.dim1 - op.dim2) % 2 if op.name == "SwapAxis" else not op.axes or op.axes[0] % 2
    if not is_swapped:
        return data._converted(data)
    rows, columns = data._coordinates()
    with activated(data._ctx):
        return data._from_elements(
            data.shape[::-1], columns * len(data) + rows, data._values._array, data._ctx
        )


def _selected(data: BaseSparseNDArray, entries: Entries, indices: Sequence[Any] = ()) -> Any:
    """csr for slices or a vector of rows of a csr matrix, and otherwise dense."""
    arrays = [index.asnumpy().astype(INT64) for index in indices]
    if isinstance(data, CSRNDArray):
        match spelled_out(entries, 2):
            case (tuple(rows), tuple(columns)):
                return _block(data, range(len(data))[slice(*rows)], range(data.shape[1])[slice(*columns)])
            case ("array", tuple(columns)) if arrays[0].ndim == 1:
                check_bounds((arrays[0],), data.shape)
                part = data._rows(data._native(arrays[0] % max(len(data), 1)))
                return _block(part, range(len(part)), range(data.shape[1])[slice(*columns)])
    if not is_small(selected_shape(entries, data.shape, arrays), data.shape):
        return None
    return data._read_places(selected_places(entries, data.shape, arrays))


def _block(data: CSRNDArray, rows: range, columns: range) -> CSRNDArray:
    """The work is in proportion to what is stored from the first of the rows to the last."""
    xp, width = array_namespace(data._ctx), data.shape[1]
    low, high = sorted([rows[0], rows[-1]]) if rows else (0, -1)
    with activated(data._ctx):
        first, end = map(int, xp.searchsorted(data._positions, xp.asarray([low * width, (high + 1) * width])))
        down, across = data._positions[first:end] // width - rows.start, data._positions[first:end] % width
        across = across - columns.start
        row, column = down // rows.step, across // columns.step
        is_on_grid = (down % rows.step == 0) & (across % columns.step == 0)
        kept = xp.flatnonzero(is_on_grid & (column >= 0) & (column < len(columns)))
        places, values = (row * len(columns) + column)[kept], data._values._array[first:end][kept]
        return data._from_elements((len(rows), len(columns)), places, values, data._ctx)
