"""Mean errors and mean losses."""

import math
from typing import Any

import numpy as np

from gluonlike.core.types import Array
from gluonlike.errors import ShapeError
from gluonlike.training.metric.base import EvalMetric, Names, register
from gluonlike.training.metric.inputs import host_pairs, listed, on_host


class _BatchError(EvalMetric):
    """The mean of one number per batch. As in MXNet, a short batch weighs as much as a full one."""

    def __init__(self, name: str, output_names: Names, label_names: Names) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def update(self, labels: Any, preds: Any) -> None:
        for errors in [self._errors(label, pred) for label, pred in host_pairs(labels, preds)]:
            if errors.size:
                self._add(self._summarize(errors), 1)

    def _errors(self, label: Array, pred: Array) -> Array:
        true, predicted = (array[:, None] if array.ndim == 1 else array for array in (label, pred))
        try:
            return np.subtract(true, predicted, dtype=np.float64)
        except ValueError:
            raise ShapeError(
                f"Metric {self.name!r} cannot compare labels of shape {label.shape} with predictions of "
                f"shape {pred.shape}."
            ) from None

    def _summarize(self, errors: Array) -> float:
        raise NotImplementedError


@register
class MAE(_BatchError):
    """The mean over batches of `mean(abs(label - pred))`."""

    def __init__(self, name: str = "mae", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)

    def _summarize(self, errors: Array) -> float:
        return float(np.abs(errors).mean())


@register
class MSE(_BatchError):
    """The mean over batches of `mean((label - pred)**2)`."""

    def __init__(self, name: str = "mse", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)

    def _summarize(self, errors: Array) -> float:
        return float(np.square(errors).mean())


@register
class RMSE(_BatchError):
    """The mean over batches of `sqrt(mean((label - pred)**2))`."""

    def __init__(self, name: str = "rmse", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)

    def _summarize(self, errors: Array) -> float:
        return math.sqrt(np.square(errors).mean())


@register
class Loss(EvalMetric):
    """The mean of all elements of the predictions, which are losses. Labels are not read."""

    def __init__(self, name: str = "loss", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def update(self, _: Any, preds: Any) -> None:
        for losses in map(on_host, listed(preds)):
            self._add(float(losses.sum(dtype=np.float64)), losses.size)


@register
class Torch(Loss):
    """`Loss` under another name."""

    def __init__(self, name: str = "torch", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)


@register
class Caffe(Loss):
    """`Loss` under another name."""

    def __init__(self, name: str = "caffe", output_names: Names = None, label_names: Names = None) -> None:
        super().__init__(name, output_names, label_names)
