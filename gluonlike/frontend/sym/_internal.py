"""The operators whose names start with an underscore, on symbols."""

from typing import TYPE_CHECKING

from gluonlike.frontend.functions import Function, internal_functions
from gluonlike.frontend.symbol import Symbol

globals().update(internal_functions(Symbol))

if TYPE_CHECKING:

    def __getattr__(name: str) -> Function: ...
