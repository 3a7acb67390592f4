"""MXNet's contributed operators, on symbols."""

from typing import TYPE_CHECKING

from gluonlike.frontend.functions import Function, prefixed_functions
from gluonlike.frontend.symbol import Symbol

globals().update(prefixed_functions(Symbol, "_contrib_"))

if TYPE_CHECKING:

    def __getattr__(name: str) -> Function: ...
