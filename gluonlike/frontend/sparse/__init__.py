"""Arrays that store only some of their rows or elements. `nd.sparse` has the names for users."""

from gluonlike.core import dispatch
from gluonlike.frontend.ndarray import sparse_class
from gluonlike.frontend.sparse import rules
from gluonlike.frontend.sparse.arrays import CSRNDArray, RowSparseNDArray
from gluonlike.frontend.sparse.base import BaseSparseNDArray, dense, dense_copies, stored_values
from gluonlike.frontend.sparse.rows import distinct_rows, only_rows, read_rows, rows_of, write_rows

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
