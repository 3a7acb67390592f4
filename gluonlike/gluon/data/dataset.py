"""The names of `mxnet.gluon.data.dataset`."""

from gluonlike.data.dataset import ArrayDataset, Dataset, SimpleDataset
from gluonlike.data.records import RecordFileDataset

__all__ = ["ArrayDataset", "Dataset", "RecordFileDataset", "SimpleDataset"]
