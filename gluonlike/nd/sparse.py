"""Sparse arrays, and the operators that MXNet lists for them."""

from gluonlike.array.ndarray import NDArray
from gluonlike.array.sparse import BaseSparseNDArray as BaseSparseNDArray
from gluonlike.array.sparse import CSRNDArray as CSRNDArray
from gluonlike.array.sparse import RowSparseNDArray as RowSparseNDArray
from gluonlike.array.sparse.creation import array as array
from gluonlike.array.sparse.creation import csr_matrix as csr_matrix
from gluonlike.array.sparse.creation import empty as empty
from gluonlike.array.sparse.creation import row_sparse_array as row_sparse_array
from gluonlike.array.sparse.creation import zeros as zeros
from gluonlike.array.sparse.names import sparse_functions

globals().update(sparse_functions(NDArray))
