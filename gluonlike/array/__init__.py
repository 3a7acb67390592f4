"""The array class, and the functions and methods that `nd` and `sym` are made from."""

from gluonlike.kernels import register_kernels

register_kernels()
