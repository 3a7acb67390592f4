"""Random samples, as symbols."""

from typing import TYPE_CHECKING

from gluonlike.frontend.functions import Function
from gluonlike.frontend.sampling import random_functions
from gluonlike.frontend.symbol import Symbol

globals().update(random_functions(Symbol))

if TYPE_CHECKING:

    def __getattr__(name: str) -> Function: ...
