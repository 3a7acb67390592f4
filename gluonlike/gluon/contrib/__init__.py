"""The names of `mxnet.gluon.contrib`."""

from gluonlike.gluon.contrib import data, nn, rnn

__all__ = ["data", "nn", "rnn"]
