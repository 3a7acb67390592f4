"""Text for language models: corpora, vocabularies and batches."""

from gluonlike.data.sampler import IntervalSampler
from gluonlike.data.text.corpus import CorpusDataset
from gluonlike.data.text.language_model import BPTTBatches, LanguageModelDataset
from gluonlike.data.text.published import PennTreebank, PublishedCorpus, WikiText2, WikiText103
from gluonlike.data.text.splits import CorpusSplits, open_splits
from gluonlike.data.text.tokens import EOS_TOKEN, count_tokens_from_str, normalize_text, tokenize
from gluonlike.data.text.vocabulary import Vocabulary

__all__ = [
    "EOS_TOKEN",
    "BPTTBatches",
    "CorpusDataset",
    "CorpusSplits",
    "IntervalSampler",
    "LanguageModelDataset",
    "PennTreebank",
    "PublishedCorpus",
    "Vocabulary",
    "WikiText2",
    "WikiText103",
    "count_tokens_from_str",
    "normalize_text",
    "open_splits",
    "tokenize",
]
