"""The names of `mxnet.contrib.text.vocab`."""

from gluonlike.data.text import Vocabulary

__all__ = ["Vocabulary"]
