"""Random samples, as symbols."""

from gluonlike.array.sampling import random_functions
from gluonlike.symbolic.symbol import Symbol

globals().update(random_functions(Symbol))
