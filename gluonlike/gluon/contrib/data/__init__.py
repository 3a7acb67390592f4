"""The names of `mxnet.gluon.contrib.data`."""

from gluonlike.gluon.contrib.data import sampler, text
from gluonlike.gluon.contrib.data.sampler import IntervalSampler

__all__ = ["IntervalSampler", "sampler", "text"]
