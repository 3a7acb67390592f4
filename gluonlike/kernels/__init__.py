"""Fast implementations of operators. Importing this package registers them."""

from gluonlike.kernels import cpu

__all__ = ["cpu"]
