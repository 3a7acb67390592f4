"""The operators that MXNet lists for sparse arrays, on symbols."""

from typing import TYPE_CHECKING

from gluonlike.frontend.functions import Function
from gluonlike.frontend.sparse.names import sparse_functions
from gluonlike.frontend.symbol import Symbol

globals().update(sparse_functions(Symbol))

if TYPE_CHECKING:

    def __getattr__(name: str) -> Function: ...
