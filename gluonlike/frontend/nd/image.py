"""Image operators, on arrays."""

from typing import TYPE_CHECKING

from gluonlike.frontend.functions import Function, prefixed_functions
from gluonlike.frontend.ndarray import NDArray

globals().update(prefixed_functions(NDArray, "_image_"))

if TYPE_CHECKING:

    def __getattr__(name: str) -> Function: ...
