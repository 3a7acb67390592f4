"""Datasets, samplers and batching. Text for language models is in `gluonlike.data.text`."""

from gluonlike.data import batchify, text
from gluonlike.data.buckets import FixedBucketSampler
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
from gluonlike.data.shards import ShardSampler
from gluonlike.data.workers import WorkerError, WorkerTimeout

__all__ = [
    "ArrayDataset",
    "BatchSampler",
    "DataLoader",
    "Dataset",
    "FilterSampler",
    "FixedBucketSampler",
    "IntervalSampler",
    "RandomSampler",
    "RecordFileDataset",
    "Sampler",
    "SequentialSampler",
    "ShardSampler",
    "SimpleDataset",
    "WorkerError",
    "WorkerTimeout",
    "batchify",
    "default_batchify_fn",
    "text",
]
