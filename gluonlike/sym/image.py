"""Image operators, on symbols."""

from gluonlike.array.functions import prefixed_functions
from gluonlike.symbolic.symbol import Symbol

globals().update(prefixed_functions(Symbol, "_image_"))
