"""Likelihood metrics: cross-entropy and perplexity."""

import math
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.nd import NDArray
from gluonlike.training.metric.base import EvalMetric, Names, alias, register
from gluonlike.training.metric.inputs import (
    check_label_shapes,
    class_numbers,
    host_pairs,
    listed,
    on_host,
    require_classes,
)

_LEAST_PROBABILITY = 1e-10


class _LogLoss(EvalMetric):
    def __init__(self, eps: float, name: str, output_names: Names, label_names: Names) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True, eps=eps)
        self.eps = eps

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in host_pairs(labels, preds):
            true, classes = class_numbers(label, pred, -1), pred.shape[-1]
            require_classes(true, classes)
            (counted,) = np.nonzero(true >= 0)
            chosen = pred.reshape(-1, classes)[counted, true[counted]]
            self._add(-float(np.log(chosen.astype(np.float64) + self.eps).sum()), chosen.size)


@register
@alias("ce")
class CrossEntropy(_LogLoss):
    """The mean of `-log(p + eps)`, where `p` is the probability that a row gives its label.

    Negative labels do not count.
    """

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "cross-entropy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(eps, name, output_names, label_names)


@register
@alias("nll_loss")
class NegativeLogLikelihood(_LogLoss):
    """`CrossEntropy` under another name."""

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "nll-loss",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(eps, name, output_names, label_names)


@register
class Perplexity(EvalMetric):
    """`exp(mean(-log p))`, for probabilities along `axis`.

    Negative labels and `ignore_label` do not count.
    """

    def __init__(
        self,
        ignore_label: int | None,
        axis: int = -1,
        name: str = "perplexity",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(
            name, output_names, label_names, has_global_stats=True, ignore_label=ignore_label, axis=axis
        )
        self.ignore_label, self.axis = ignore_label, axis

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in zip(*check_label_shapes(listed(labels), listed(preds)), strict=True):
            scores = pred.detach() if isinstance(pred, NDArray) else nd.array(pred, dtype=np.float64)
            true = class_numbers(on_host(label), scores, self.axis)
            counted = (true != self.ignore_label) & (true >= 0)
            require_classes(true[counted], scores.shape[self.axis])
            # A whole vocabulary's probabilities are too many to fetch from a GPU.
            shape = list(scores.shape)
            shape[self.axis] = 1
            indices = nd.array(np.where(counted, true, 0).reshape(shape), scores.context, np.int32)
            chosen = nd.pick(scores, indices, axis=self.axis, keepdims=True).asnumpy().ravel()[counted]
            logs = np.log(np.maximum(chosen.astype(np.float64), _LEAST_PROBABILITY))
            self._add(-float(logs.sum()), chosen.size)

    def _value(self, total: Any, count: Any) -> Any:
        return math.exp(super()._value(total, count))
