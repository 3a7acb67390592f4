"""The operators whose names start with an underscore, on arrays."""

from gluonlike.frontend.functions import internal_functions
from gluonlike.frontend.ndarray import NDArray

globals().update(internal_functions(NDArray))
