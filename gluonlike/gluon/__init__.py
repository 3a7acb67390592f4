"""The names of `mxnet.gluon`."""

from gluonlike.gluon import contrib, data

__all__ = ["contrib", "data"]
