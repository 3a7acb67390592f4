"""The names of `mxnet.contrib.text.utils`."""

from gluonlike.data.text import count_tokens_from_str

__all__ = ["count_tokens_from_str"]
