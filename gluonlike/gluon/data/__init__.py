"""The names of `mxnet.gluon.data`."""

from gluonlike.gluon.data import dataloader, dataset, sampler
from gluonlike.gluon.data.dataloader import DataLoader
from gluonlike.gluon.data.dataset import ArrayDataset, Dataset, SimpleDataset
from gluonlike.gluon.data.sampler import (
    BatchSampler,
    FilterSampler,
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
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "SimpleDataset",
    "dataloader",
    "dataset",
    "sampler",
]
