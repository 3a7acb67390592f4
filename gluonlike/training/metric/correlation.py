"""Scores that are not means over samples, but functions of sums such as a confusion matrix."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError
from gluonlike.training.metric.base import EvalMetric, Names, alias, register
from gluonlike.training.metric.inputs import check_label_shapes, class_numbers, host_pairs, true_and_predicted

Confusion = Counter[tuple[int, int]]
"""How often each pair of a true and a predicted class came up."""


class _Pooled(EvalMetric):
    """The mean of each batch's score ("macro"), or the score of all batches' sums together ("micro")."""

    _sums = (*EvalMetric._sums, "_pooled", "_global_pooled")

    def __init__(
        self, name: str, output_names: Names, label_names: Names, average: str, **config: Any
    ) -> None:
        if average not in ("macro", "micro"):
            raise ArgumentError(
                f"{type(self).__name__} expects average 'macro' or 'micro', but got {average!r}."
            )
        self.average = average
        super().__init__(name, output_names, label_names, **{"has_global_stats": True} | config)

    def reset(self) -> None:
        super().reset()
        self._pooled, self._global_pooled = self._nothing(), self._nothing()

    def reset_local(self) -> None:
        super().reset_local()
        self._pooled = self._nothing()

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | ({"average": "micro"} if self.average == "micro" else {})

    def set_sums(self, sums: Sequence[Any]) -> None:
        super().set_sums(sums)
        self._rescore()

    def _pool(self, sums: Any, count: int) -> None:
        self._pooled, self._global_pooled = self._pooled + sums, self._global_pooled + sums
        self._add(0.0, count)
        self._rescore()

    def _rescore(self) -> None:
        if self.average == "micro":
            self.sum_metric = self._score(self._pooled) * self.num_inst if self.num_inst else 0.0
            self.global_sum_metric = self._score(self._global_pooled) * self.global_num_inst

    def _nothing(self) -> Any:
        return Counter()

    def _score(self, sums: Any) -> float:
        raise NotImplementedError


class _Binary(_Pooled):
    def update(self, labels: Any, preds: Any) -> None:
        confusion: Confusion = Counter()
        for label, pred in host_pairs(labels, preds):
            true = class_numbers(label, pred, 1)
            if len(classes := np.unique(true)) > 2:
                raise ArgumentError(
                    f"{type(self).__name__} scores two classes, but got the labels {classes.tolist()}. "
                    "Use PCC for more."
                )
            confusion += _confusion(true == 1, pred.argmax(1).ravel() == 1)
        if self.average == "macro":
            self._add(self._score(confusion), 1)
        else:
            self._pool(confusion, confusion.total())


@register
class F1(_Binary):
    """The harmonic mean of precision and recall for class 1, from scores of shape (batch, 2).

    `average` is "macro" for the mean over updates, or "micro" for the score of all samples together.
    """

    def __init__(
        self, name: str = "f1", output_names: Names = None, label_names: Names = None, average: str = "macro"
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def _score(self, sums: Confusion) -> float:
        hits = sums[1, 1]
        return 2 * hits / (2 * hits + sums[0, 1] + sums[1, 0]) if hits else 0.0


@register
class MCC(_Binary):
    """Matthews' correlation for two classes, or 0 where one side is constant. `average` is as in `F1`."""

    def __init__(
        self, name: str = "mcc", output_names: Names = None, label_names: Names = None, average: str = "macro"
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def _score(self, sums: Confusion) -> float:
        return _class_correlation(sums, undefined=0.0)


@register
class PCC(_Pooled):
    """Matthews' correlation for any number of classes (Gorodkin, 2004), over all samples together."""

    def __init__(
        self,
        name: str = "pcc",
        output_names: Names = None,
        label_names: Names = None,
        has_global_stats: bool = True,
    ) -> None:
        super().__init__(name, output_names, label_names, "micro", has_global_stats=has_global_stats)

    def update(self, labels: Any, preds: Any) -> None:
        batches = [_confusion(*true_and_predicted(*pair, axis=1)) for pair in host_pairs(labels, preds)]
        self._pool(sum(batches, Counter()), 1)

    def get_config(self) -> dict[str, Any]:
        return EvalMetric.get_config(self)

    def _score(self, sums: Confusion) -> float:
        return _class_correlation(sums, undefined=math.nan)


@register
@alias("pearsonr")
class PearsonCorrelation(_Pooled):
    """The correlation between the elements of labels and predictions. `average` is as in `F1`."""

    def __init__(
        self,
        name: str = "pearsonr",
        output_names: Names = None,
        label_names: Names = None,
        average: str = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def update(self, labels: Any, preds: Any) -> None:
        pairs = [check_label_shapes(label, pred, shape=True) for label, pred in host_pairs(labels, preds)]
        for label, pred in pairs:
            x, y = label.astype(np.float64).ravel(), pred.astype(np.float64).ravel()
            if self.average == "micro":
                self._pool(_moments(x, y), 1)
            elif x.size:
                self._add(self._score(_moments(x - x.mean(), y - y.mean())), 1)

    def _nothing(self) -> Array:
        return np.zeros(6)

    def _score(self, sums: Array) -> float:
        count, x, y, xx, yy, xy = sums.tolist()
        return _correlation(count * xy - x * y, count * xx - x * x, count * yy - y * y, math.nan)


def _moments(x: Array, y: Array) -> Array:
    return np.array([x.size, x.sum(), y.sum(), x @ x, y @ y, x @ y])


def _confusion(true: Array, predicted: Array) -> Confusion:
    return Counter(zip(true.astype(int).tolist(), predicted.astype(int).tolist(), strict=True))


def _class_correlation(confusion: Confusion, undefined: float) -> float:
    true: Counter[int] = Counter()
    predicted: Counter[int] = Counter()
    for (row, column), count in confusion.items():
        true[row] += count
        predicted[column] += count
    total, hits = confusion.total(), sum(confusion[each, each] for each in true)

    def overlap(first: Counter[int], second: Counter[int]) -> int:
        return sum(count * second[each] for each, count in first.items())

    return _correlation(
        hits * total - overlap(true, predicted),
        total**2 - overlap(true, true),
        total**2 - overlap(predicted, predicted),
        undefined,
    )


def _correlation(covariance: float, first: float, second: float, undefined: float) -> float:
    """From a covariance and two variances, which may share a factor."""
    return covariance / math.sqrt(first * second) if first > 0 and second > 0 else undefined
