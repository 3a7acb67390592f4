"""Image operators, on symbols."""

from gluonlike.frontend.functions import prefixed_functions
from gluonlike.frontend.symbol import Symbol

globals().update(prefixed_functions(Symbol, "_image_"))
