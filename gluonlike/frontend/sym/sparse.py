"""The operators that MXNet lists for sparse arrays, on symbols."""

from gluonlike.frontend.sparse.names import sparse_functions
from gluonlike.frontend.symbol import Symbol

globals().update(sparse_functions(Symbol))
