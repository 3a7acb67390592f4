"""Linear algebra, on symbols. A matrix is the last two axes, and the axes before them are a batch."""

from gluonlike.array.functions import prefixed_functions
from gluonlike.symbolic.symbol import Symbol

globals().update(prefixed_functions(Symbol, "_linalg_"))
