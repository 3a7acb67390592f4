"""The names of `mxnet.gluon.contrib`."""

from gluonlike.gluon.contrib import data

__all__ = ["data"]
