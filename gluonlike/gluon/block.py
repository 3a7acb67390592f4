"""The names of `mxnet.gluon.block`."""

from gluonlike.core.tree import _flatten, _regroup
from gluonlike.nn import (
    Block,
    DeferredInitializationError,
    HybridBlock,
    Parameter,
    ParameterDict,
    SymbolBlock,
)

__all__ = [
    "Block",
    "DeferredInitializationError",
    "HybridBlock",
    "Parameter",
    "ParameterDict",
    "SymbolBlock",
    "_flatten",
    "_regroup",
]
