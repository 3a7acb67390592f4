"""The names of `mxnet.contrib.io`."""

from gluonlike.compat.io.wrappers import DataLoaderIter

__all__ = ["DataLoaderIter"]
