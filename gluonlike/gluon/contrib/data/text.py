"""The names of `mxnet.gluon.contrib.data.text`, and gluonlike's other text datasets."""

from gluonlike.data.text import CorpusDataset, LanguageModelDataset, PennTreebank, WikiText2, WikiText103

__all__ = ["CorpusDataset", "LanguageModelDataset", "PennTreebank", "WikiText2", "WikiText103"]
