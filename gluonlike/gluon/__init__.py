"""The names of `mxnet.gluon`. Submodules are imported when they are first used."""

from typing import Any

from gluonlike import nn
from gluonlike.gluon.block import Block, HybridBlock, SymbolBlock
from gluonlike.gluon.parameter import (
    Constant,
    DeferredInitializationError,
    Parameter,
    ParameterDict,
    tensor_types,
)
from gluonlike.support.aliases import lazy_attribute

__all__ = [
    "Block",
    "Constant",
    "DeferredInitializationError",
    "HybridBlock",
    "Parameter",
    "ParameterDict",
    "SymbolBlock",
    "nn",
    "tensor_types",
]

_MEMBERS = {"Trainer": "gluonlike.training"}


def __getattr__(name: str) -> Any:
    return lazy_attribute(__name__, name, _MEMBERS)
