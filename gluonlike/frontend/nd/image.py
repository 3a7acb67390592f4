"""Image operators, on arrays."""

from gluonlike.frontend.functions import prefixed_functions
from gluonlike.frontend.ndarray import NDArray

globals().update(prefixed_functions(NDArray, "_image_"))
