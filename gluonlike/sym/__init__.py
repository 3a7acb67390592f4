"""Symbols, and a function for each operator. It has what `nd` has, so either can be a block's `F`."""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

from gluonlike.array.arithmetic import (
    add,
    concatenate,
    divide,
    equal,
    greater,
    greater_equal,
    lesser,
    lesser_equal,
    logical_and,
    logical_or,
    logical_xor,
    modulo,
    moveaxis,
    multiply,
    not_equal,
    power,
    split_v2,
    subtract,
    true_divide,
)
from gluonlike.array.functions import public_functions
from gluonlike.nd import array, empty
from gluonlike.support.aliases import alias_submodules as _alias_submodules
from gluonlike.sym import _internal, contrib, image, linalg, random, sparse
from gluonlike.sym.creation import Group, arange, eye, full, linspace, load, load_json, ones, var, zeros
from gluonlike.symbolic.custom_op import custom_function as _custom_function
from gluonlike.symbolic.functions import histogram, hypot, maximum, minimum
from gluonlike.symbolic.symbol import Symbol

__all__ = [
    "Custom",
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
    "histogram",
    "hypot",
    "image",
    "lesser",
    "lesser_equal",
    "linalg",
    "linspace",
    "load",
    "load_json",
    "logical_and",
    "logical_or",
    "logical_xor",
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
    "sparse",
    "split_v2",
    "subtract",
    "true_divide",
    "var",
    "zeros",
]

Variable = var
pow = power

Custom = _custom_function(Symbol)

_operators = {name: function for name, function in public_functions(Symbol).items() if name not in __all__}
globals().update(_operators)
__all__.extend(_operators)

_alias_submodules(__name__, "op", "symbol")


def __getattr__(name: str) -> _ModuleType:
    """`F.np` and `F.npx`, which lie above this package and load on demand."""
    if name not in ("np", "npx"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, _import_module(f"gluonlike.{name}"))
