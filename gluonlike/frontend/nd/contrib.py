"""MXNet's contributed operators, on arrays."""

from typing import TYPE_CHECKING

from gluonlike.frontend.control_flow.functions import cond as cond
from gluonlike.frontend.control_flow.functions import foreach as foreach
from gluonlike.frontend.control_flow.functions import while_loop as while_loop
from gluonlike.frontend.functions import Function, prefixed_functions
from gluonlike.frontend.ndarray import NDArray

globals().update(prefixed_functions(NDArray, "_contrib_"))

if TYPE_CHECKING:

    def __getattr__(name: str) -> Function: ...
