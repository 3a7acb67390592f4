"""Random samples, as arrays."""

from gluonlike.frontend.ndarray import NDArray
from gluonlike.frontend.sampling import random_functions

globals().update(random_functions(NDArray))
