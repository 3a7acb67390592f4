"""The names of `mxnet.gluon.block`."""

from gluonlike.nn import (
    Block,
    DeferredInitializationError,
    HybridBlock,
    Parameter,
    ParameterDict,
    SymbolBlock,
)
from gluonlike.nn.structure import _flatten, _regroup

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
