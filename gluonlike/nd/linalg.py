"""Linear algebra, on arrays. A matrix is the last two axes, and the axes before them are a batch."""

from gluonlike.array.functions import prefixed_functions
from gluonlike.array.ndarray import NDArray

globals().update(prefixed_functions(NDArray, "_linalg_"))
