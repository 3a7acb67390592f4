"""Blocks, parameters and layers."""

from gluonlike.errors import CheckpointError, DeferredInitializationError, UninitializedError
from gluonlike.nn.block import Block
from gluonlike.nn.hybrid_block import HybridBlock
from gluonlike.nn.layers import activations as activations
from gluonlike.nn.layers import basic, conv
from gluonlike.nn.layers.activations import ELU, GELU, SELU, Activation, LeakyReLU, PReLU, Swish
from gluonlike.nn.layers.attention import MultiHeadAttention, scaled_dot_product_attention
from gluonlike.nn.layers.basic import Dense, Dropout, Embedding, Flatten
from gluonlike.nn.layers.containers import (
    Concurrent,
    HybridConcurrent,
    HybridLambda,
    HybridSequential,
    Identity,
    Lambda,
    Sequential,
)
from gluonlike.nn.layers.conv import Conv1D, Conv1DTranspose, Conv2D, Conv2DTranspose, Conv3D, Conv3DTranspose
from gluonlike.nn.layers.deformable import DeformableConvolution, ModulatedDeformableConvolution
from gluonlike.nn.layers.normalization import (
    BatchNorm,
    BatchNormReLU,
    GroupNorm,
    InstanceNorm,
    LayerNorm,
    RMSNorm,
    SyncBatchNorm,
)
from gluonlike.nn.layers.pixel import PixelShuffle1D, PixelShuffle2D, PixelShuffle3D, ReflectionPad2D
from gluonlike.nn.layers.pooling import (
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
from gluonlike.nn.parameter import Constant, Parameter
from gluonlike.nn.parameter_dict import ParameterDict
from gluonlike.nn.symbol_block import SymbolBlock

__all__ = [
    "ELU",
    "GELU",
    "SELU",
    "Activation",
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "BatchNorm",
    "BatchNormReLU",
    "Block",
    "CheckpointError",
    "Concurrent",
    "Constant",
    "Conv1D",
    "Conv1DTranspose",
    "Conv2D",
    "Conv2DTranspose",
    "Conv3D",
    "Conv3DTranspose",
    "DeferredInitializationError",
    "DeformableConvolution",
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
    "GroupNorm",
    "HybridBlock",
    "HybridConcurrent",
    "HybridLambda",
    "HybridSequential",
    "Identity",
    "InstanceNorm",
    "Lambda",
    "LayerNorm",
    "LeakyReLU",
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
    "ModulatedDeformableConvolution",
    "MultiHeadAttention",
    "PReLU",
    "Parameter",
    "ParameterDict",
    "PixelShuffle1D",
    "PixelShuffle2D",
    "PixelShuffle3D",
    "RMSNorm",
    "ReflectionPad2D",
    "Sequential",
    "Swish",
    "SymbolBlock",
    "SyncBatchNorm",
    "UninitializedError",
    "scaled_dot_product_attention",
]

basic_layers, conv_layers = basic, conv  # MXNet's names for these modules.
