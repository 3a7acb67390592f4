"""The names of `mxnet.gluon.data.dataset`."""

from gluonlike.data.dataset import ArrayDataset, Dataset, SimpleDataset

__all__ = ["ArrayDataset", "Dataset", "SimpleDataset"]
