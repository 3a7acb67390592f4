"""The names of `mxnet.gluon.contrib.data.sampler`."""

from gluonlike.data.sampler import IntervalSampler

__all__ = ["IntervalSampler"]
