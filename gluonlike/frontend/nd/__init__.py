"""Arrays, and a function for each operator."""

from typing import TYPE_CHECKING

from gluonlike.core import devices as _devices
from gluonlike.frontend.arithmetic import (
    add,
    concatenate,
    divide,
    equal,
    greater,
    greater_equal,
    lesser,
    lesser_equal,
    maximum,
    minimum,
    modulo,
    moveaxis,
    multiply,
    not_equal,
    power,
    subtract,
    true_divide,
)
from gluonlike.frontend.functions import Function, public_functions
from gluonlike.frontend.nd import _internal, contrib, image, random
from gluonlike.frontend.nd.creation import arange, array, empty, eye, full, linspace, ones, zeros
from gluonlike.frontend.nd.files import load, save
from gluonlike.frontend.ndarray import NDArray

__all__ = [
    "NDArray",
    "_internal",
    "add",
    "arange",
    "array",
    "concatenate",
    "contrib",
    "divide",
    "empty",
    "equal",
    "eye",
    "full",
    "greater",
    "greater_equal",
    "image",
    "lesser",
    "lesser_equal",
    "linspace",
    "load",
    "maximum",
    "minimum",
    "modulo",
    "moveaxis",
    "multiply",
    "not_equal",
    "ones",
    "power",
    "random",
    "save",
    "subtract",
    "true_divide",
    "waitall",
    "zeros",
]


def waitall() -> None:
    """Wait for all work on GPUs. On the host, operators finish before they return."""
    _devices.synchronize()


_operators = {name: function for name, function in public_functions(NDArray).items() if name not in __all__}
globals().update(_operators)
__all__.extend(_operators)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Function: ...
