"""Image operators, on arrays."""

from gluonlike.array.functions import prefixed_functions
from gluonlike.array.ndarray import NDArray

globals().update(prefixed_functions(NDArray, "_image_"))
