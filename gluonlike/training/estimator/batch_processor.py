"""What an estimator does with one batch."""

from typing import TYPE_CHECKING, Any

from gluonlike import autograd
from gluonlike.errors import ArgumentError
from gluonlike.training.utils import split_and_load

if TYPE_CHECKING:
    from gluonlike.training.estimator.estimator import Estimator


class BatchProcessor:
    """Handles batches of (data, label). For other batches, such as several inputs, override both methods.

    Each returns the data, the labels, the predictions and the losses, as lists with an item per context.
    """

    def fit_batch(self, estimator: "Estimator", train_batch: Any, batch_axis: int = 0) -> tuple[Any, ...]:
        """Compute the losses and their gradients. `GradientUpdateHandler` takes the step."""
        data, labels = self._get_data_and_label(train_batch, estimator.context, batch_axis)
        with autograd.record():
            predictions = list(map(estimator.net, data))
            losses = list(map(estimator.loss, predictions, labels))
        autograd.backward(losses)
        return data, labels, predictions, losses

    def evaluate_batch(self, estimator: "Estimator", val_batch: Any, batch_axis: int = 0) -> tuple[Any, ...]:
        """Compute the losses of `val_net` and `val_loss`."""
        data, labels = self._get_data_and_label(val_batch, estimator.context, batch_axis)
        predictions = list(map(estimator.val_net, data))
        return data, labels, predictions, list(map(estimator.val_loss, predictions, labels))

    def _get_data_and_label(self, batch: Any, ctx: Any, batch_axis: int = 0) -> tuple[list[Any], list[Any]]:
        # MXNet's name, which subclasses call and override.
        if not isinstance(batch, list | tuple) or len(batch) < 2:
            raise ArgumentError(
                f"Expected batches of (data, label), but got {type(batch).__name__}. "
                "Use a DataLoader over pairs, or pass a batch_processor of your own."
            )
        data, labels = (split_and_load(part, ctx, batch_axis, even_split=False) for part in batch[:2])
        return data, labels
