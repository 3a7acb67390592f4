"""The names of `mxnet.contrib`."""

from gluonlike.contrib import text

__all__ = ["text"]
