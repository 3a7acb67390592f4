"""The names of `mxnet.contrib.text`."""

from gluonlike.contrib.text import utils, vocab

__all__ = ["utils", "vocab"]
