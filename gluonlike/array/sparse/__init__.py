"""Arrays that store only some of their rows or elements. `nd.sparse` has the names for users."""

from gluonlike.array.ndarray import sparse_class
from gluonlike.array.sparse import rules
from gluonlike.array.sparse.arrays import CSRNDArray, RowSparseNDArray
from gluonlike.array.sparse.base import BaseSparseNDArray, dense, dense_copies, stored_values
from gluonlike.array.sparse.rows import distinct_rows, only_rows, read_rows, rows_of, write_rows
from gluonlike.core import dispatch

__all__ = [
    "BaseSparseNDArray",
    "CSRNDArray",
    "RowSparseNDArray",
    "dense",
    "dense_copies",
    "distinct_rows",
    "only_rows",
    "read_rows",
    "rows_of",
    "sparse_class",
    "stored_values",
    "write_rows",
]

dispatch.register_sparse_rules(rules.apply)
