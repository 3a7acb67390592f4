"""The operators whose names start with an underscore, on symbols."""

from gluonlike.frontend.functions import internal_functions
from gluonlike.frontend.symbol import Symbol

globals().update(internal_functions(Symbol))
