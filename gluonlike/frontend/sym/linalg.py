"""Linear algebra, on symbols. A matrix is the last two axes, and the axes before them are a batch."""

from gluonlike.frontend.functions import prefixed_functions
from gluonlike.frontend.symbol import Symbol

globals().update(prefixed_functions(Symbol, "_linalg_"))
