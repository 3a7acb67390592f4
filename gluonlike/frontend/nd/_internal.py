"""The operators whose names start with an underscore, on arrays."""

from typing import TYPE_CHECKING

from gluonlike.frontend.functions import Function, internal_functions
from gluonlike.frontend.ndarray import NDArray

globals().update(internal_functions(NDArray))

if TYPE_CHECKING:

    def __getattr__(name: str) -> Function: ...
