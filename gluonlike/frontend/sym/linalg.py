"""Linear algebra, on symbols. A matrix is the last two axes, and the axes before them are a batch."""

from typing import TYPE_CHECKING

from gluonlike.frontend.functions import Function, prefixed_functions
from gluonlike.frontend.symbol import Symbol

globals().update(prefixed_functions(Symbol, "_linalg_"))

if TYPE_CHECKING:

    def __getattr__(name: str) -> Function: ...
