"""Accuracy metrics."""

from typing import Any

import numpy as np

from gluonlike.errors import ArgumentError
from gluonlike.training.metric.base import EvalMetric, Names, alias, register
from gluonlike.training.metric.inputs import class_numbers, host_pairs, require_classes, true_and_predicted


@register
@alias("acc")
class Accuracy(EvalMetric):
    """The share of labels that have the highest score along `axis`.

    Negative labels do not count, unless the predictions have the labels' shape and so are class numbers.
    """

    def __init__(
        self, axis: int = 1, name: str = "accuracy", output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True, axis=axis)
        self.axis = axis

    def update(self, labels: Any, preds: Any) -> None:
        pairs = [true_and_predicted(label, pred, self.axis) for label, pred in host_pairs(labels, preds)]
        for true, predicted in pairs:
            self._add(int(np.count_nonzero(true == predicted)), true.size)


@register
@alias("top_k_accuracy", "top_k_acc")
class TopKAccuracy(EvalMetric):
    """The share of labels among the `top_k` highest scores of a row.

    Later classes win ties, and negative labels do not count.
    """

    def __init__(
        self,
        top_k: int = 1,
        name: str = "top_k_accuracy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        if top_k < 1:
            raise ArgumentError(f"TopKAccuracy expects a top_k of 1 or more, but got {top_k}.")
        name = f"{name.removesuffix(f'_{top_k}')}_{top_k}"  # The name in a config has its suffix already.
        super().__init__(name, output_names, label_names, has_global_stats=True, top_k=top_k)
        self.top_k = top_k

    def update(self, labels: Any, preds: Any) -> None:
        pairs = [(class_numbers(label, pred, -1), pred) for label, pred in host_pairs(labels, preds)]
        for true, pred in pairs:
            require_classes(true, pred.shape[-1])
        for true, pred in pairs:
            best = np.argsort(pred.reshape(-1, pred.shape[-1]), kind="stable")[:, -self.top_k :]
            self._add(int(np.count_nonzero(best == true[:, None])), int(np.count_nonzero(true >= 0)))
