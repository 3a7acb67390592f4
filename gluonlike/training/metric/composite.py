"""Several metrics as one, and building a metric from any description."""

import copy
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from gluonlike.errors import ArgumentError
from gluonlike.training.metric.base import EvalMetric, Names, alias, as_pairs, create_registered, register
from gluonlike.training.metric.custom import CustomMetric


def create(metric: Any, *args: Any, **kwargs: Any) -> EvalMetric:
    """A metric from a name, a config, a function as for `CustomMetric`, or a list of those."""
    if isinstance(metric, list | tuple):
        return CompositeEvalMetric([create(each, *args, **kwargs) for each in metric])
    if isinstance(metric, type) and issubclass(metric, EvalMetric):
        return metric(*args, **kwargs)
    if callable(metric) and not isinstance(metric, EvalMetric):
        return CustomMetric(metric, *args, **kwargs)
    return create_registered(metric, *args, **kwargs)


@register
@alias("composite")
class CompositeEvalMetric(EvalMetric):
    """Passes each update to all of `metrics`. `get` returns a list of names and a list of values."""

    def __init__(
        self,
        metrics: Iterable[Any] | None = None,
        name: str = "composite",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        self.metrics: list[EvalMetric] = []
        super().__init__(name, output_names, label_names, has_global_stats=True)
        self.metrics = [create(metric) for metric in metrics or ()]

    def add(self, metric: Any) -> None:
        """Append what `create` makes of `metric`."""
        self.metrics.append(create(metric))

    def get_metric(self, index: int) -> EvalMetric:
        """The metric at this position."""
        if not -len(self.metrics) <= index < len(self.metrics):
            raise ArgumentError(f"There is no metric {index} among {len(self.metrics)}.")
        return self.metrics[index]

    def update(self, labels: Any, preds: Any) -> None:
        for metric in self.metrics:
            metric.update(labels, preds)

    def update_dict(self, labels: Mapping[str, Any], preds: Mapping[str, Any]) -> None:
        labels, preds = _only(labels, self.label_names), _only(preds, self.output_names)
        for metric in self.metrics:
            metric.update_dict(labels, preds)

    def reset(self) -> None:
        for metric in self.metrics:
            metric.reset()

    def reset_local(self) -> None:
        for metric in self.metrics:
            metric.reset_local()

    def get(self) -> tuple[list[Any], list[Any]]:
        return _joined(metric.get() for metric in self.metrics)

    def get_global(self) -> tuple[list[Any], list[Any]]:
        return _joined(metric.get_global() for metric in self.metrics)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"metrics": [metric.get_config() for metric in self.metrics]}

    def over_ranks(self) -> Self:
        return self._of([metric.over_ranks() for metric in self.metrics])

    def _for_log(self) -> Self:
        return self._of([metric._for_log() for metric in self.metrics])

    def _of(self, metrics: list[EvalMetric]) -> Self:
        other = copy.copy(self)
        other.metrics = metrics
        return other

    def get_sums(self) -> list[Any]:
        return [each for metric in self.metrics for each in metric.get_sums()]

    def set_sums(self, sums: Sequence[Any]) -> None:
        self._require_sums(sums)
        remaining = iter(sums)
        for metric in self.metrics:
            metric.set_sums(list(itertools.islice(remaining, len(metric.get_sums()))))


def _only(arrays: Mapping[str, Any], names: Names) -> Mapping[str, Any]:
    return arrays if names is None else {name: array for name, array in arrays.items() if name in names}


def _joined(results: Iterable[tuple[Any, Any]]) -> tuple[list[Any], list[Any]]:
    pairs = [pair for result in results for pair in as_pairs(*result)]
    return [name for name, _ in pairs], [value for _, value in pairs]
