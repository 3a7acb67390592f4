"""Random samples, as arrays."""

from gluonlike.array.ndarray import NDArray
from gluonlike.array.sampling import random_functions

globals().update(random_functions(NDArray))
