"""Sparse-dense matrix multiplication. It reads and differentiates only what the stored values touch."""

from typing import Any

from gluonlike.array.ndarray import NDArray
from gluonlike.array.sparse.arrays import CSRNDArray, RowSparseNDArray
from gluonlike.array.sparse.base import dense
from gluonlike.array.sparse.selection import is_small
from gluonlike.core.context import array_namespace
from gluonlike.core.devices import activated
from gluonlike.core.state import state
from gluonlike.core.tape import OperatorEntry, any_tracked
from gluonlike.ops.math.casting import accumulating
from gluonlike.ops.math.matrix import Dot, FullyConnected
from gluonlike.ops.primitives import view
from gluonlike.ops.tensor.gather import ScatterRows, TakeRows, summed_at
from gluonlike.ops.tensor.sparse import SparseProduct


def dot(op: Dot, lhs: Any, rhs: Any) -> Any:
    """The result has MXNet's storage type, unless `forward_stype` names another."""
    if (result := _product_of_two(op, lhs, rhs)) is not None:
        stype = "default"
    elif _has_few_rows(lhs) and rhs.ndim <= 2 and not _needs_gradient(lhs):
        result, stype = dot(Dot(op.transpose_a, op.transpose_b), lhs.tostype("csr"), rhs), "default"
    elif isinstance(lhs, CSRNDArray) and rhs.ndim <= 2 and not _needs_gradient(lhs):
        matrix = view(rhs, (len(rhs), 1)) if rhs.ndim == 1 else rhs.T if op.transpose_b else rhs
        result = _transposed_product(lhs, matrix) if op.transpose_a else _product(lhs, matrix)
        if rhs.ndim == 1:
            result = view(result, (len(result),))
        stype = "row_sparse" if op.transpose_a and not isinstance(rhs, CSRNDArray) else "default"
    elif isinstance(rhs, CSRNDArray) and lhs.ndim == 2 and not _needs_gradient(rhs):
        matrix = dense(lhs) if op.transpose_a else lhs.T
        result = (_product(rhs, matrix) if op.transpose_b else _transposed_product(rhs, matrix)).T
        stype = "default" if lhs._is_sparse else "csr"
    else:
        return None
    stype = op.forward_stype or stype
    return result if result.stype == stype else result.tostype(stype)


def fully_connected(op: FullyConnected, data: Any, weight: Any, *bias: Any) -> Any:
    if not (isinstance(data, CSRNDArray) or _has_few_rows(data)) or _needs_gradient(data):
        return None
    result = _product(data if isinstance(data, CSRNDArray) else data.tostype("csr"), weight.T)
    return result + dense(bias[0]) if bias else result


def _product_of_two(op: Dot, lhs: Any, rhs: Any) -> Any:
    """Sparse-sparse multiplication of csr matrices, unless a dense copy of `rhs` is smaller."""
    if not all(isinstance(each, CSRNDArray) and not _needs_gradient(each) for each in (lhs, rhs)):
        return None
    lhs, rhs = lhs.T if op.transpose_a else lhs, rhs.T if op.transpose_b else rhs
    xp, (rows, inner), width = array_namespace(lhs._ctx), lhs._coordinates(), rhs.shape[1]
    with activated(lhs._ctx):
        first, end = (xp.searchsorted(rhs._positions, each * width) for each in (inner, inner + 1))
        if not is_small((int((end - first).sum()),), rhs.shape):
            return None
        met = rhs._rows(inner)
        sources, columns = met._coordinates()
        places, wide = rows[sources] * width + columns, accumulating(lhs.type.dtype)
        terms = lhs._values._array[sources].astype(wide) * met._values._array
        positions = xp.unique(places)
        totals = summed_at(xp, (len(positions),), xp.searchsorted(positions, places), terms)
        return CSRNDArray._of((len(lhs), width), positions, lhs._wrap(totals.astype(lhs.type.dtype)))


def _product(sparse: CSRNDArray, matrix: NDArray) -> Any:
    rows, used, columns = _without_empty_columns(sparse)
    return SparseProduct(len(sparse))(sparse._values, rows, columns, TakeRows(sparse_grad=True)(matrix, used))


def _transposed_product(sparse: CSRNDArray, matrix: NDArray) -> RowSparseNDArray:
    rows, used, columns = _without_empty_columns(sparse)
    values, height = SparseProduct(len(used))(sparse._values, columns, rows, matrix), sparse.shape[1]
    result = RowSparseNDArray._of((height, matrix.shape[1]), used._array, values)
    if _needs_gradient(values):
        OperatorEntry(ScatterRows(height), [values, used], [result])
    return result


def _without_empty_columns(sparse: CSRNDArray) -> list[NDArray]:
    """The row of each value, the columns that hold any, and the place of each value's among those."""
    xp, (rows, columns) = array_namespace(sparse._ctx), sparse._coordinates()
    with activated(sparse._ctx):
        used = xp.unique(columns)
        return [sparse._wrap(each) for each in (rows, used, xp.searchsorted(used, columns))]


def _has_few_rows(array: NDArray) -> bool:
    """Whether this is a row-sparse matrix that is better converted to csr than made dense."""
    return (
        isinstance(array, RowSparseNDArray) and array.ndim == 2 and is_small(array._values.shape, array.shape)
    )


def _needs_gradient(array: NDArray) -> bool:
    return state.recording and any_tracked([array])
