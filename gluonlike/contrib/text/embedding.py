"""The names of `mxnet.contrib.text.embedding`."""

from gluonlike.compat.embedding.base import CompositeEmbedding, CustomEmbedding
from gluonlike.compat.embedding.base import TokenEmbedding as _TokenEmbedding
from gluonlike.compat.embedding.published import FastText, GloVe, create, get_pretrained_file_names, register

__all__ = [
    "CompositeEmbedding",
    "CustomEmbedding",
    "FastText",
    "GloVe",
    "_TokenEmbedding",
    "create",
    "get_pretrained_file_names",
    "register",
]
