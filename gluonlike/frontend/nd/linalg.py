"""Linear algebra, on arrays. A matrix is the last two axes, and the axes before them are a batch."""

from typing import TYPE_CHECKING

from gluonlike.frontend.functions import Function, prefixed_functions
from gluonlike.frontend.ndarray import NDArray

globals().update(prefixed_functions(NDArray, "_linalg_"))

if TYPE_CHECKING:

    def __getattr__(name: str) -> Function: ...
