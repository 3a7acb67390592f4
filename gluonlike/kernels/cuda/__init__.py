"""CUDA kernels for float32 and float16. Importing this package registers them, without importing CuPy."""

from gluonlike.kernels.cuda import backend, convolution, dropout, matrix

__all__ = ["backend", "convolution", "dropout", "matrix"]
