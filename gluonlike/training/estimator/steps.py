"""The handlers that do the work: updating weights, scoring batches and validating."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gluonlike.core.tree import arrays_in
from gluonlike.training import metric
from gluonlike.training.estimator.events import (
    BatchEnd,
    EpochBegin,
    EpochEnd,
    Handlers,
    TrainBegin,
    checked_count,
    is_due,
)
from gluonlike.training.estimator.metrics import Metrics, listed

if TYPE_CHECKING:
    from gluonlike.training.estimator.estimator import Estimator


class GradientUpdateHandler(BatchEnd):
    """Takes the trainer's step after each batch. A subclass that is passed to `fit` replaces it."""

    def __init__(self, priority: float = -2000) -> None:
        self.priority = priority

    def batch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        counts = estimator.trainer._exchange.group.gather(sample_count(kwargs["loss"]), "counting samples")
        estimator.trainer.step(sum(counts))


class MetricHandler(EpochBegin, BatchEnd):
    """Resets `metrics` before each epoch and updates them after each batch. A `Loss` gets the losses."""

    def __init__(self, metrics: Metrics, priority: float = -1000) -> None:
        self.metrics = listed(metrics)
        self.priority = priority

    def epoch_begin(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        for each in self.metrics:
            each.reset()

    def batch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        for each in self.metrics:
            each.update(kwargs["label"], kwargs["loss" if isinstance(each, metric.Loss) else "pred"])


class ValidationHandler(TrainBegin, BatchEnd, EpochEnd):
    """Calls `eval_fn`, usually `estimator.evaluate`, every so many epochs and batches. None means never."""

    def __init__(
        self,
        val_data: Any,
        eval_fn: Callable[..., object],
        epoch_period: int | None = 1,
        batch_period: int | None = None,
        priority: float = -1000,
        event_handlers: Handlers = None,
    ) -> None:
        self.val_data, self.eval_fn, self.event_handlers = val_data, eval_fn, event_handlers
        self.epoch_period = checked_count("epoch_period", epoch_period or None)
        self.batch_period = checked_count("batch_period", batch_period or None)
        self.priority = priority

    def batch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        if is_due(estimator.current_batch, self.batch_period):
            self._validate(estimator)

    def epoch_end(self, estimator: "Estimator", *args: Any, **kwargs: Any) -> None:
        if is_due(estimator.current_epoch + 1, self.epoch_period):
            self._validate(estimator)

    def _validate(self, estimator: "Estimator") -> None:
        self.eval_fn(
            val_data=self.val_data, batch_axis=estimator.batch_axis, event_handlers=self.event_handlers
        )


def sample_count(losses: Any) -> int:
    """A loss has one value per sample, whatever the batch axis of the data."""
    return sum(len(loss) for loss in arrays_in(losses))
