"""Metrics made from a function."""

from collections.abc import Callable
from typing import Any

from gluonlike.training.metric.base import EvalMetric, Names, register
from gluonlike.training.metric.inputs import host_pairs, listed


@register
class CustomMetric(EvalMetric):
    """The mean of `feval(label, pred)`, which gets NumPy arrays and returns a value, or a sum and a count.

    With `allow_extra_outputs`, predictions beyond the labels, such as recurrent states, are passed over.
    """

    def __init__(
        self,
        feval: Callable[[Any, Any], Any],
        name: str | None = None,
        allow_extra_outputs: bool = False,
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        if name is None:
            title = getattr(feval, "__name__", type(feval).__name__)
            name = title if title.isidentifier() else f"custom({title})"
        super().__init__(name, output_names, label_names, has_global_stats=True)
        self._feval, self._allow_extra_outputs = feval, allow_extra_outputs

    def update(self, labels: Any, preds: Any) -> None:
        if self._allow_extra_outputs:
            count = min(len(listed(labels)), len(listed(preds)))
            labels, preds = listed(labels)[:count], listed(preds)[:count]
        for label, pred in host_pairs(labels, preds):
            result = self._feval(label, pred)
            self._add(*(result if isinstance(result, tuple) else (result, 1)))

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError(f"Metric {self.name!r} holds a function, which a config cannot describe.")


def np(
    numpy_feval: Callable[[Any, Any], Any], name: str | None = None, allow_extra_outputs: bool = False
) -> CustomMetric:
    """A `CustomMetric` of this function."""
    return CustomMetric(numpy_feval, name, allow_extra_outputs)
