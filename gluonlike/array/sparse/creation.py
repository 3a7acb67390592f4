"""Making sparse arrays. They keep the element type of an array that they are made from, else are float32."""

import numbers
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from gluonlike.array.functions import operator_function
from gluonlike.array.ndarray import NDArray, as_numbers, sparse_class
from gluonlike.array.sparse.base import BaseSparseNDArray
from gluonlike.core.context import Context, current_context
from gluonlike.core.types import FLOAT32, Array, ArrayType, DType, Shape, as_dtype
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.formats.sparse import SparseValues


def csr_matrix(arg1: Any, shape: Any = None, ctx: Context | None = None, dtype: Any = None) -> Any:
    """A `CSRNDArray` from one of:

    - a dense matrix, a sparse array or a SciPy sparse matrix;
    - `(rows, columns)`, for zeros of that shape;
    - `(data, indices, indptr)`;
    - `(data, (row, column))`, with the coordinates of each value.

    Without `shape`, the matrix is just large enough. Values at one place are added up.
    """
    if not isinstance(arg1, tuple) or _is_shape(arg1):
        return _from_whole("csr", arg1, shape, ctx, dtype)
    if len(arg1) == 3:
        data, indices, indptr = map(as_numbers, arg1)
        size = (indptr.size - 1, _extent(indices)) if shape is None else _as_shape(shape)
        stored = SparseValues.from_compressed(data, indices, indptr, size)
    elif len(arg1) == 2 and isinstance(arg1[1], tuple | list) and len(arg1[1]) == 2:
        data, rows, columns = map(as_numbers, (arg1[0], *arg1[1]))
        size = (_extent(rows), _extent(columns)) if shape is None else _as_shape(shape)
        stored = SparseValues.from_coordinates(data, rows, columns, size)
    else:
        raise ArgumentError("csr_matrix expects a shape, (data, indices, indptr) or (data, (row, column)).")
    return from_host(stored, ctx, _dtype_of(arg1[0], dtype))


def row_sparse_array(arg1: Any, shape: Any = None, ctx: Context | None = None, dtype: Any = None) -> Any:
    """A `RowSparseNDArray` from a dense or sparse array, from a shape for zeros, or from `(data, indices)`.

    Without `shape`, the last of the indices is the last row.
    """
    if not isinstance(arg1, tuple) or _is_shape(arg1):
        return _from_whole("row_sparse", arg1, shape, ctx, dtype)
    if len(arg1) != 2:
        raise ArgumentError(f"row_sparse_array expects a shape or (data, indices), not {len(arg1)} arrays.")
    data, indices = map(as_numbers, arg1)
    size = (_extent(indices), *data.shape[1:]) if shape is None else _as_shape(shape)
    data = data if data.size or indices.size else data.reshape(0, *size[1:])
    return from_host(SparseValues.from_rows(data, indices, size), ctx, _dtype_of(arg1[0], dtype))


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> Any:
    """A copy of a sparse array, or of a SciPy sparse matrix as a `CSRNDArray`."""
    if not (isinstance(source_array, BaseSparseNDArray) or is_scipy_sparse(source_array)):
        kind = type(source_array).__name__
        raise ArgumentError(f"sparse.array expects a sparse array, but got {kind}. Use tostype().")
    return _from_whole(getattr(source_array, "stype", "csr"), source_array, None, ctx, dtype)


def zeros(stype: str, shape: Any, ctx: Context | None = None, dtype: Any = None, **options: Any) -> Any:
    """An array of this storage type that holds only zeros."""
    if stype == "default":
        return operator_function("_zeros", NDArray)(shape=shape, ctx=ctx, dtype=dtype, **options)
    if unknown := options.keys() - {"out", "name"}:
        raise ArgumentError(f"sparse.zeros has no option {min(unknown)!r}.")
    array_type = ArrayType(_as_shape(shape), _dtype_of(None, dtype))
    result = sparse_class(stype)._zeros(array_type, ctx or current_context())
    return result if options.get("out") is None else result.copyto(options["out"])


def empty(stype: str, shape: Any, ctx: Context | None = None, dtype: Any = None) -> Any:
    """`zeros`: a sparse array starts with nothing stored."""
    return zeros(stype, shape, ctx, dtype)


def from_host(stored: SparseValues, ctx: Context | None = None, dtype: DType | None = None) -> Any:
    if dtype is not None:
        stored = replace(stored, values=stored.values.astype(dtype, copy=False))
    return sparse_class(stored.stype)._from_host(stored, ctx or current_context())


def is_scipy_sparse(value: object) -> bool:
    scipy_sparse = sys.modules.get("scipy.sparse")  # Whoever has such a matrix has imported this.
    return scipy_sparse is not None and bool(scipy_sparse.issparse(value))


def _from_whole(stype: str, source: Any, shape: Any, ctx: Context | None, dtype: Any) -> Any:
    dtype, ctx = _dtype_of(source, dtype), ctx or current_context()
    if isinstance(source, tuple):
        result = zeros(stype, source, ctx, dtype)
    elif is_scipy_sparse(source):
        listed = source.tocoo()
        stored = SparseValues.from_coordinates(as_numbers(listed.data), listed.row, listed.col, listed.shape)
        result = from_host(stored, ctx, dtype).tostype(stype)
    elif isinstance(source, NDArray):
        result = source.astype(dtype, copy=False).tostype(stype).as_in_context(ctx)
    else:
        result = NDArray._from_values(as_numbers(source), dtype, ctx).tostype(stype)
    if shape is not None and _as_shape(shape) != result.shape:
        raise ShapeError(f"Got shape={shape} for an array of shape {result.shape}.")
    return result


def _dtype_of(source: Any, dtype: Any) -> DType:
    return as_dtype(getattr(source, "dtype", FLOAT32) if dtype is None else dtype)


def _is_shape(value: Any) -> bool:
    return isinstance(value, tuple | list) and all(isinstance(size, numbers.Integral) for size in value)


def _as_shape(shape: Any) -> Shape:
    sizes = (shape,) if isinstance(shape, numbers.Integral) else shape
    if not _is_shape(sizes):
        raise ArgumentError(f"A shape is a tuple of integers, but got {shape!r}.")
    return tuple(map(int, sizes))


def _extent(indices: Array) -> int:
    if not indices.size or not np.isfinite(indices).all():
        raise ArgumentError("These indices do not tell the array's size. Pass shape.")
    return max(int(indices.max()) + 1, 0)
