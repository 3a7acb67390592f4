"""The operators that MXNet lists for sparse arrays, on symbols."""

from gluonlike.array.sparse.names import sparse_functions
from gluonlike.symbolic.symbol import Symbol

globals().update(sparse_functions(Symbol))
