"""Random samples, as symbols."""

from gluonlike.frontend.sampling import random_functions
from gluonlike.frontend.symbol import Symbol

globals().update(random_functions(Symbol))
