"""The names of `mxnet.contrib.text`."""

from gluonlike.contrib.text import embedding
from gluonlike.data.text import tokens as utils
from gluonlike.data.text import vocabulary as vocab

__all__ = ["embedding", "utils", "vocab"]
