"""The names of `mxnet.gluon.contrib.data`."""

from gluonlike.data import sampler, text
from gluonlike.data.sampler import IntervalSampler

__all__ = ["IntervalSampler", "sampler", "text"]
