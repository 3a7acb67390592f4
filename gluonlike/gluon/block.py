"""The names of `mxnet.gluon.block`."""

from gluonlike.nn import Block, HybridBlock, SymbolBlock
from gluonlike.nn.structure import _flatten

__all__ = ["Block", "HybridBlock", "SymbolBlock", "_flatten"]
