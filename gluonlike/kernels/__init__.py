"""Fast implementations of operators. Importing this package registers them."""

from gluonlike.kernels import cpu, cuda, shared

__all__ = ["cpu", "cuda", "shared"]
