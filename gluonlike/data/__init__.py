"""Datasets, samplers and batching. Text for language models is in `gluonlike.data.text`."""

from gluonlike.data import text
from gluonlike.data.dataset import ArrayDataset, Dataset, SimpleDataset
from gluonlike.data.loader import DataLoader, default_batchify_fn
from gluonlike.data.records import RecordFileDataset
from gluonlike.data.sampler import (
    BatchSampler,
    FilterSampler,
    IntervalSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
)

__all__ = [
    "ArrayDataset",
    "BatchSampler",
    "DataLoader",
    "Dataset",
    "FilterSampler",
    "IntervalSampler",
    "RandomSampler",
    "RecordFileDataset",
    "Sampler",
    "SequentialSampler",
    "SimpleDataset",
    "default_batchify_fn",
    "text",
]
