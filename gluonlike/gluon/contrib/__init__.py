"""The names of `mxnet.gluon.contrib`."""

from gluonlike.gluon.contrib import data, rnn

__all__ = ["data", "rnn"]
