"""`dot` with a csr matrix, written with operators that read and differentiate only the rows it reaches."""

from typing import Any

from gluonlike.core.context import array_namespace
from gluonlike.core.devices import activated
from gluonlike.core.state import state
from gluonlike.core.tape import OperatorEntry, any_tracked
from gluonlike.frontend.ndarray import NDArray
from gluonlike.frontend.sparse.arrays import CSRNDArray, RowSparseNDArray
from gluonlike.frontend.sparse.base import dense
from gluonlike.ops.indexing import ScatterRows, TakeRows
from gluonlike.ops.matrix import Dot
from gluonlike.ops.primitives import view
from gluonlike.ops.sparse import SparseProduct


def dot(op: Dot, lhs: Any, rhs: Any) -> Any:
    """The result has MXNet's storage type, unless `forward_stype` names another."""
    if isinstance(lhs, CSRNDArray) and rhs.ndim <= 2 and not _needs_gradient(lhs):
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


def _needs_gradient(array: NDArray) -> bool:
    return state.recording and any_tracked([array])
