"""The names of `mxnet.gluon.data.dataloader`."""

from gluonlike.data.loader import DataLoader, default_batchify_fn

__all__ = ["DataLoader", "default_batchify_fn"]
