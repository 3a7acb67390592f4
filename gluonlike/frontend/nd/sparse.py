"""Sparse arrays, and the operators that MXNet lists for them."""

from gluonlike.frontend.ndarray import NDArray
from gluonlike.frontend.sparse import BaseSparseNDArray as BaseSparseNDArray
from gluonlike.frontend.sparse import CSRNDArray as CSRNDArray
from gluonlike.frontend.sparse import RowSparseNDArray as RowSparseNDArray
from gluonlike.frontend.sparse.creation import array as array
from gluonlike.frontend.sparse.creation import csr_matrix as csr_matrix
from gluonlike.frontend.sparse.creation import empty as empty
from gluonlike.frontend.sparse.creation import row_sparse_array as row_sparse_array
from gluonlike.frontend.sparse.creation import zeros as zeros
from gluonlike.frontend.sparse.names import sparse_functions

globals().update(sparse_functions(NDArray))
