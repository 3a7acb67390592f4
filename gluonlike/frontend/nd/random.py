"""Random samples, as arrays."""

from typing import TYPE_CHECKING

from gluonlike.frontend.functions import Function
from gluonlike.frontend.ndarray import NDArray
from gluonlike.frontend.sampling import random_functions

globals().update(random_functions(NDArray))

if TYPE_CHECKING:

    def __getattr__(name: str) -> Function: ...
