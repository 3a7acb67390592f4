"""Kernels for float32 on the host. Importing this package registers them."""

from gluonlike.kernels.cpu import copies, dropout, elementwise, lookup, matrix, sums, sweep

__all__ = ["copies", "dropout", "elementwise", "lookup", "matrix", "sums", "sweep"]
