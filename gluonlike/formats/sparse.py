"""Sparse arrays on the host, and their checked conversion from and to MXNet's arrays of indices.

Both storage types are one structure: values at increasing positions along the first axis of a frame.
A `row_sparse` array is its own frame, and that of a `csr` matrix is its elements in one line.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gluonlike.core.types import Array, DType, Shape
from gluonlike.errors import ArgumentError, ShapeError

STORAGE_CODES = {"default": 0, "row_sparse": 1, "csr": 2}
"""Every storage type, with the number that MXNet's files give it."""

MAX_EXTENT = 2**56
"""The most elements in a shape. NumPy refuses huge sizes even beside a zero."""


def check_stype(stype: object) -> None:
    if not isinstance(stype, str) or stype not in STORAGE_CODES:
        raise ArgumentError(f"The storage types are 'default', 'row_sparse' and 'csr', but got {stype!r}.")


def frame_of(stype: str, shape: Shape) -> Shape:
    """Raises if no array of this storage type has this shape."""
    if not shape or min(shape) < 0 or math.prod(filter(None, shape)) > MAX_EXTENT:
        raise ShapeError(f"A {stype} array cannot have the shape {shape}.")
    if stype == "csr" and len(shape) != 2:
        raise ShapeError(f"A csr array has two axes, but got the shape {shape}.")
    return (math.prod(shape),) if stype == "csr" else shape


@dataclass(frozen=True)
class SparseValues:
    stype: str
    shape: Shape
    positions: Array
    values: Array

    @classmethod
    def from_rows(cls, data: Array, indices: Array, shape: Shape) -> Self:
        """Row `indices[i]` is `data[i]`. The rows may come in any order, but each only once."""
        frame_of("row_sparse", shape)
        _require_indices("row", indices, shape[0])
        if data.shape != (len(indices), *shape[1:]):
            raise ShapeError(
                f"{len(indices)} rows of an array of shape {shape} have the shape "
                f"{(len(indices), *shape[1:])}, but the data has {data.shape}."
            )
        order = np.argsort(indices)
        rows = indices[order].astype(np.int64)
        if len(repeated := rows[1:][rows[1:] == rows[:-1]]):
            raise ArgumentError(f"Row {repeated[0]} is listed more than once.")
        return cls("row_sparse", shape, rows, data[order])

    @classmethod
    def from_coordinates(cls, data: Array, rows: Array, columns: Array, shape: Shape) -> Self:
        """`data[i]` lies in `rows[i]` and `columns[i]`. Values at one place are added up."""
        frame_of("csr", shape)
        _require_indices("row", rows, shape[0])
        _require_indices("column", columns, shape[1])
        if not data.shape == rows.shape == columns.shape:
            raise ShapeError(
                f"Expected a row and a column for each value, but got data of shape {data.shape}, "
                f"{len(rows)} rows and {len(columns)} columns."
            )
        places = rows.astype(np.int64) * shape[1] + columns.astype(np.int64)
        order = np.argsort(places, kind="stable")
        positions, firsts = np.unique(places[order], return_index=True)
        return cls("csr", shape, positions, np.add.reduceat(data[order], firsts, dtype=data.dtype))

    @classmethod
    def from_compressed(cls, data: Array, indices: Array, indptr: Array, shape: Shape) -> Self:
        """Row `i` has the values and columns from `indptr[i]` up to `indptr[i + 1]`."""
        frame_of("csr", shape)
        if indptr.shape != (shape[0] + 1,):
            raise ShapeError(
                f"{shape[0]} rows need an indptr of shape {(shape[0] + 1,)}, not {indptr.shape}."
            )
        if indptr[0] != 0 or indptr[-1] != indices.size or (indptr[1:] < indptr[:-1]).any():
            raise ArgumentError(f"indptr must rise from 0 to the number of indices, {indices.size}.")
        _require_indices("indptr", indptr, indices.size + 1)
        rows = np.arange(shape[0]).repeat(np.diff(indptr.astype(np.int64)))
        return cls.from_coordinates(data, rows, indices, shape)

    @property
    def dtype(self) -> DType:
        dtype: DType = self.values.dtype
        return dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def index_arrays(self) -> list[Array]:
        """In the order of a file: the rows, or `indptr` and the columns."""
        if self.stype == "row_sparse":
            return [self.positions]
        return [row_starts(np, self.positions, self.shape), self.positions % self.shape[1]]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        dense = np.zeros(frame_of(self.stype, self.shape), self.dtype if dtype is None else dtype)
        dense[self.positions] = self.values
        return dense.reshape(self.shape)


def row_starts(xp: Any, positions: Array, shape: Shape) -> Array:
    """The `indptr` of a csr matrix."""
    return xp.searchsorted(positions, xp.arange(shape[0] + 1) * shape[1]).astype(xp.int64)


def _require_indices(kind: str, indices: Array, count: int) -> None:
    if indices.dtype == bool:
        raise ArgumentError(f"Expected {kind} indices, but got booleans. For a mask, use np.flatnonzero().")
    if indices.ndim != 1:
        raise ShapeError(f"Expected a vector of {kind} indices, but got the shape {indices.shape}.")
    is_valid = (indices >= 0) & (indices < count) & (indices == np.trunc(indices))
    if not is_valid.all():
        raise ArgumentError(f"The {kind} index {indices[~is_valid][0]} is no integer from 0 to {count - 1}.")
