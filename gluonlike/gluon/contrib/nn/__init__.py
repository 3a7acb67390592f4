"""The names of `mxnet.gluon.contrib.nn`, which is also its own submodule `basic_layers`."""

from gluonlike.gluon.contrib import nn as basic_layers
from gluonlike.nn import (
    Concurrent,
    HybridConcurrent,
    Identity,
    PixelShuffle1D,
    PixelShuffle2D,
    PixelShuffle3D,
    SyncBatchNorm,
)
from gluonlike.nn.layers.basic import SparseEmbedding

__all__ = [
    "Concurrent",
    "HybridConcurrent",
    "Identity",
    "PixelShuffle1D",
    "PixelShuffle2D",
    "PixelShuffle3D",
    "SparseEmbedding",
    "SyncBatchNorm",
    "basic_layers",
]
