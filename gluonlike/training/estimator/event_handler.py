"""Every handler, at the path that MXNet has them."""

from gluonlike.training.estimator.checkpoints import CheckpointHandler
from gluonlike.training.estimator.events import (
    BatchBegin,
    BatchEnd,
    EpochBegin,
    EpochEnd,
    EventHandler,
    TrainBegin,
    TrainEnd,
)
from gluonlike.training.estimator.reporting import LoggingHandler, ProgressHandler, TensorBoardHandler
from gluonlike.training.estimator.steps import GradientUpdateHandler, MetricHandler, ValidationHandler
from gluonlike.training.estimator.stopping import EarlyStoppingHandler, StoppingHandler

__all__ = [
    "BatchBegin",
    "BatchEnd",
    "CheckpointHandler",
    "EarlyStoppingHandler",
    "EpochBegin",
    "EpochEnd",
    "EventHandler",
    "GradientUpdateHandler",
    "LoggingHandler",
    "MetricHandler",
    "ProgressHandler",
    "StoppingHandler",
    "TensorBoardHandler",
    "TrainBegin",
    "TrainEnd",
    "ValidationHandler",
]
