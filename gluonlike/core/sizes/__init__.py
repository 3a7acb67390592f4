"""Symbolic sizes, which let the compiler's ordinary code run once for a whole family of shapes."""

from gluonlike.core.sizes.quantities import Quantity, as_float, as_whole, example_of, if_less, least, most
from gluonlike.core.sizes.templates import Template, is_symbolic, pinned

__all__ = [
    "Quantity",
    "Template",
    "as_float",
    "as_whole",
    "example_of",
    "if_less",
    "is_symbolic",
    "least",
    "most",
    "pinned",
]
