"""Kernels for float32 and 8-bit codes on the host. Importing this package registers them."""

from gluonlike.kernels.cpu import (
    backend,
    convolution,
    dropout,
    int8,
    lookup,
    matrix,
    multibox,
    region_averages,
    region_maxima,
    reversal,
    sums,
    suppression,
)

__all__ = [
    "backend",
    "convolution",
    "dropout",
    "int8",
    "lookup",
    "matrix",
    "multibox",
    "region_averages",
    "region_maxima",
    "reversal",
    "sums",
    "suppression",
]
