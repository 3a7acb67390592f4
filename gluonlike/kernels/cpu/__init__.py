"""Kernels for float32 on the host. Importing this package registers them."""

from gluonlike.kernels.cpu import backend, convolution, dropout, lookup, matrix, sums

__all__ = ["backend", "convolution", "dropout", "lookup", "matrix", "sums"]
