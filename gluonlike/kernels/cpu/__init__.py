"""Kernels for float32 on the host. Importing this package registers them."""

from gluonlike.kernels.cpu import (
    convolution,
    copies,
    dropout,
    elementwise,
    lookup,
    matrix,
    moments,
    pooling,
    sums,
    sweep,
)

__all__ = [
    "convolution",
    "copies",
    "dropout",
    "elementwise",
    "lookup",
    "matrix",
    "moments",
    "pooling",
    "sums",
    "sweep",
]
