"""CUDA kernels for floats and 8-bit codes. Importing this package registers them, without importing CuPy."""

from gluonlike.kernels.cuda import backend, convolution, detection, dropout, int8, matrix

__all__ = ["backend", "convolution", "detection", "dropout", "int8", "matrix"]
