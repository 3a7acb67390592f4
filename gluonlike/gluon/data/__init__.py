"""The names of `mxnet.gluon.data`."""

from typing import Any

from gluonlike.gluon.data import dataloader, dataset, sampler
from gluonlike.gluon.data.dataloader import DataLoader
from gluonlike.gluon.data.dataset import ArrayDataset, Dataset, RecordFileDataset, SimpleDataset
from gluonlike.gluon.data.sampler import (
    BatchSampler,
    FilterSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
)
from gluonlike.support.aliases import lazy_attribute

__all__ = [
    "ArrayDataset",
    "BatchSampler",
    "DataLoader",
    "Dataset",
    "FilterSampler",
    "RandomSampler",
    "RecordFileDataset",
    "Sampler",
    "SequentialSampler",
    "SimpleDataset",
    "dataloader",
    "dataset",
    "sampler",
]


def __getattr__(name: str) -> Any:
    return lazy_attribute(__name__, name, {})
