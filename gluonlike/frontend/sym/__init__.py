"""Symbols, and a function for each operator. It has what `nd` has, so either can be a block's `F`."""

from typing import TYPE_CHECKING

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
from gluonlike.frontend.nd import array, empty
from gluonlike.frontend.sym import _internal, contrib, image, random
from gluonlike.frontend.sym.creation import (
    Group,
    arange,
    eye,
    full,
    linspace,
    load,
    load_json,
    ones,
    var,
    zeros,
)
from gluonlike.frontend.symbol import Symbol

__all__ = [
    "Group",
    "Symbol",
    "Variable",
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
    "load_json",
    "maximum",
    "minimum",
    "modulo",
    "moveaxis",
    "multiply",
    "not_equal",
    "ones",
    "pow",
    "power",
    "random",
    "subtract",
    "true_divide",
    "var",
    "zeros",
]

Variable = var
pow = power

_operators = {name: function for name, function in public_functions(Symbol).items() if name not in __all__}
globals().update(_operators)
__all__.extend(_operators)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Function: ...
