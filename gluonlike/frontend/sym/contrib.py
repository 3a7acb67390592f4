"""MXNet's contributed operators, on symbols."""

from typing import TYPE_CHECKING

from gluonlike.frontend.control_flow.functions import cond as cond
from gluonlike.frontend.control_flow.functions import foreach as foreach
from gluonlike.frontend.control_flow.functions import while_loop as while_loop
from gluonlike.frontend.functions import Function, prefixed_functions
from gluonlike.frontend.symbol import Symbol

globals().update(prefixed_functions(Symbol, "_contrib_"))

if TYPE_CHECKING:

    def __getattr__(name: str) -> Function: ...
