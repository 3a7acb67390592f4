"""The Gluon API of Apache MXNet, on NumPy and generated kernels."""

__version__ = "0.1.0"
