"""The names of `mxnet.contrib.tensorboard`."""

from gluonlike.training.tensorboard import LogMetricsCallback

__all__ = ["LogMetricsCallback"]
