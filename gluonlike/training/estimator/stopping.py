"""The handlers that end training."""

import math
from typing import TYPE_CHECKING, Any

from gluonlike.errors import ArgumentError
from gluonlike.training.estimator.events import BatchEnd, EpochEnd, TrainBegin, TrainEnd, checked_count
from gluonlike.training.estimator.metrics import direction, monitored_value
from gluonlike.training.metric import EvalMetric

if TYPE_CHECKING:
    from gluonlike.training.estimator.estimator import Estimator


class StoppingHandler(TrainBegin, BatchEnd, EpochEnd):
    """Stops after `max_epoch` epochs or `max_batch` batches, if that is sooner than `fit` would."""

    def __init__(self, max_epoch: int | None = None, max_batch: int | None = None) -> None:
        self.max_epoch = checked_count("max_epoch", max_epoch)
        self.max_batch = checked_count("max_batch", max_batch)
        self.stop_training = False

    def train_begin(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        self.stop_training = False

    def batch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> bool:
        self.stop_training |= estimator.current_batch >= (self.max_batch or math.inf)
        return self.stop_training

    def epoch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> bool:
        self.stop_training |= estimator.current_epoch + 1 >= (self.max_epoch or math.inf)
        return self.stop_training

    def _has_stopped(self, estimator: "Estimator") -> bool:
        epochs, batches = self.max_epoch or math.inf, self.max_batch or math.inf
        self.stop_training |= estimator.current_epoch >= epochs or estimator.current_batch >= batches
        return self.stop_training


class EarlyStoppingHandler(TrainBegin, EpochEnd, TrainEnd):
    """Stops once `monitor` has failed to improve for `patience` epochs in a row, and for at least one.

    To improve is to beat the best value so far, at first `baseline`, by more than `min_delta`. `mode` is
    "min" or "max"; "auto" wants accuracies and correlations to rise, and all else to fall.
    """

    best: float
    _keeps_state = True

    def __init__(
        self,
        monitor: EvalMetric,
        min_delta: float = 0,
        patience: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
    ) -> None:
        if not (min_delta >= 0 and patience >= 0):
            raise ArgumentError(
                f"min_delta and patience must be 0 or more, but got {min_delta} and {patience}."
            )
        self.monitor, self.min_delta, self.patience, self.baseline = monitor, min_delta, patience, baseline
        self._direction = direction(monitor, mode)
        self._reset()

    def train_begin(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        self._reset()

    def epoch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> bool:
        if (value := monitored_value(self.monitor, estimator._peers.group)) is None:
            return False
        if self._direction * (value - self.best) > self.min_delta:
            self.best, self.wait = value, 0
        else:
            self.wait += 1
            if self.wait >= self.patience:
                self.stop_training, self.stopped_epoch = True, estimator.current_epoch
        return self.stop_training

    def train_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        if self.stop_training:
            estimator.logger.info(f"Stopped early: {self.monitor.name} did not beat {self.best:.4f}.")

    def _has_stopped(self, estimator: "Estimator") -> bool:
        if self.wait >= max(self.patience, 1):
            self.stop_training, self.stopped_epoch = True, estimator.current_epoch - 1
        return self.stop_training

    @property
    def _goal(self) -> tuple[Any, ...]:
        """A saved `best` and `wait` serve a handler with the same goal, whatever its patience."""
        return self.monitor.name, self._direction, float(self.min_delta), self.baseline

    def _reset(self) -> None:
        self.best = -self._direction * math.inf if self.baseline is None else self.baseline
        self.wait, self.stopped_epoch, self.stop_training = 0, 0, False
