"""The operators whose names start with an underscore, on arrays."""

from gluonlike.array.functions import internal_functions
from gluonlike.array.ndarray import NDArray

globals().update(internal_functions(NDArray))
