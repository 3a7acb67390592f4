"""Blocks, parameters and layers."""

from gluonlike.nn.activations import Activation, LeakyReLU
from gluonlike.nn.basic_layers import Dense, Dropout, Embedding, Flatten
from gluonlike.nn.block import Block
from gluonlike.nn.containers import HybridLambda, HybridSequential, Lambda, Sequential
from gluonlike.nn.conv_layers import Conv1D, Conv2D, Conv3D
from gluonlike.nn.errors import CheckpointError, DeferredInitializationError, UninitializedError
from gluonlike.nn.hybrid_block import HybridBlock
from gluonlike.nn.normalization import BatchNorm, LayerNorm
from gluonlike.nn.parameter import Constant, Parameter
from gluonlike.nn.parameter_dict import ParameterDict
from gluonlike.nn.symbol_block import SymbolBlock

__all__ = [
    "Activation",
    "BatchNorm",
    "Block",
    "CheckpointError",
    "Constant",
    "Conv1D",
    "Conv2D",
    "Conv3D",
    "DeferredInitializationError",
    "Dense",
    "Dropout",
    "Embedding",
    "Flatten",
    "HybridBlock",
    "HybridLambda",
    "HybridSequential",
    "Lambda",
    "LayerNorm",
    "LeakyReLU",
    "Parameter",
    "ParameterDict",
    "Sequential",
    "SymbolBlock",
    "UninitializedError",
]
