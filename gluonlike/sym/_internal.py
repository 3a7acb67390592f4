"""The operators whose names start with an underscore, on symbols."""

from gluonlike.array.functions import internal_functions
from gluonlike.symbolic.symbol import Symbol

globals().update(internal_functions(Symbol))
