"""Blocks, parameters and layers."""

from gluonlike.nn.activations import Activation, LeakyReLU
from gluonlike.nn.basic_layers import Dense, Dropout, Embedding, Flatten
from gluonlike.nn.block import Block
from gluonlike.nn.containers import HybridLambda, HybridSequential, Lambda, Sequential
from gluonlike.nn.conv_layers import Conv1D, Conv1DTranspose, Conv2D, Conv2DTranspose, Conv3D, Conv3DTranspose
from gluonlike.nn.errors import CheckpointError, DeferredInitializationError, UninitializedError
from gluonlike.nn.hybrid_block import HybridBlock
from gluonlike.nn.normalization import BatchNorm, LayerNorm
from gluonlike.nn.parameter import Constant, Parameter
from gluonlike.nn.parameter_dict import ParameterDict
from gluonlike.nn.pooling_layers import (
    AvgPool1D,
    AvgPool2D,
    AvgPool3D,
    GlobalAvgPool1D,
    GlobalAvgPool2D,
    GlobalAvgPool3D,
    GlobalMaxPool1D,
    GlobalMaxPool2D,
    GlobalMaxPool3D,
    MaxPool1D,
    MaxPool2D,
    MaxPool3D,
)
from gluonlike.nn.symbol_block import SymbolBlock

__all__ = [
    "Activation",
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "BatchNorm",
    "Block",
    "CheckpointError",
    "Constant",
    "Conv1D",
    "Conv1DTranspose",
    "Conv2D",
    "Conv2DTranspose",
    "Conv3D",
    "Conv3DTranspose",
    "DeferredInitializationError",
    "Dense",
    "Dropout",
    "Embedding",
    "Flatten",
    "GlobalAvgPool1D",
    "GlobalAvgPool2D",
    "GlobalAvgPool3D",
    "GlobalMaxPool1D",
    "GlobalMaxPool2D",
    "GlobalMaxPool3D",
    "HybridBlock",
    "HybridLambda",
    "HybridSequential",
    "Lambda",
    "LayerNorm",
    "LeakyReLU",
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
    "Parameter",
    "ParameterDict",
    "Sequential",
    "SymbolBlock",
    "UninitializedError",
]
