"""The base class of metrics, and their registry."""

import copy
import functools
import math
import operator
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from gluonlike import distributed
from gluonlike.errors import ArgumentError
from gluonlike.support import registry

Names: TypeAlias = Sequence[str] | None


class EvalMetric:
    """The ratio `sum_metric / num_inst`. A subclass defines `update`, which adds to both.

    `reset_local` starts a new window, such as the batches between two log lines. A subclass made with
    `has_global_stats=True` also adds to `global_sum_metric` and `global_num_inst`, which outlast windows.
    `output_names` and `label_names` choose what `update_dict` reads. Other keywords go into `get_config`.
    """

    _sums: ClassVar[tuple[str, ...]] = ("sum_metric", "num_inst", "global_sum_metric", "global_num_inst")
    """The attributes that hold the running state. Each is a sum over the updates."""

    def __init__(
        self, name: Any, output_names: Names = None, label_names: Names = None, **kwargs: Any
    ) -> None:
        self.name: Any = str(name)
        self.output_names, self.label_names = output_names, label_names
        self._has_global_stats = kwargs.pop("has_global_stats", False)
        self._kwargs = kwargs
        self.reset()

    def update(self, labels: Any, preds: Any) -> None:
        """Score a batch. Each argument is an array, or a list with one array per output or device."""
        raise NotImplementedError(f"{type(self).__name__} must define update().")

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        """`update`, from arrays by name."""
        self.update(self._select(label, self.label_names), self._select(pred, self.output_names))

    def reset(self) -> None:
        """Forget all updates."""
        self.sum_metric: Any = 0.0
        self.num_inst: Any = 0
        self.global_sum_metric: Any = 0.0
        self.global_num_inst: Any = 0

    def reset_local(self) -> None:
        """Forget the updates for `get`, but not for `get_global`."""
        self.sum_metric, self.num_inst = 0.0, 0

    def get(self) -> tuple[Any, Any]:
        """The name and the value since the last reset of either kind. Before any update it is NaN."""
        return self.name, self._value(self.sum_metric, self.num_inst)

    def get_global(self) -> tuple[Any, Any]:
        """The name and the value since the last `reset`."""
        if not self._has_global_stats:
            return self.get()
        return self.name, self._value(self.global_sum_metric, self.global_num_inst)

    def get_name_value(self) -> list[tuple[Any, Any]]:
        """`get`, as a list of pairs."""
        return as_pairs(*self.get())

    def get_global_name_value(self) -> list[tuple[Any, Any]]:
        """`get_global`, as a list of pairs."""
        return as_pairs(*self.get_global())

    def get_config(self) -> dict[str, Any]:
        """The dict from which `create` builds a fresh metric like this one."""
        return self._kwargs | {
            "metric": type(self).__name__,
            "name": self.name,
            "output_names": self.output_names,
            "label_names": self.label_names,
        }

    def get_sums(self) -> list[Any]:
        """A copy of the running state. Those of workers that saw different batches add up item by item."""
        return [copy.copy(getattr(self, name)) for name in self._sums]

    def set_sums(self, sums: Sequence[Any]) -> None:
        """Replace the running state by one from `get_sums`, or by the total of several."""
        self._require_sums(sums)
        for name, value in zip(self._sums, sums, strict=True):
            setattr(self, name, copy.copy(value))

    def over_ranks(self) -> Self:
        """A copy that has seen the batches of all ranks of the job. They must all ask for it together."""
        if (pooled := self._over_ranks_or_none()) is None:
            raise distributed.DistributedError(
                f"{type(self).__name__}.get() depends on more than its sums, so it cannot be pooled over "
                "the ranks. Define get_sums() and set_sums() for all that update() keeps: lists are joined."
            )
        return pooled

    def _for_log(self) -> "EvalMetric":
        """`over_ranks`, or else this rank's values under names that say so: a log must not end a job."""
        return self._over_ranks_or_none() or _OfOneRank(self)

    def _over_ranks_or_none(self) -> Self | None:
        """`over_ranks`, or None on all ranks if the sums of any leave out some of its state."""
        group = distributed.current()
        sums = self.get_sums() if group.size == 1 or self._is_given_by_sums() else None
        everyones: list[Any] = group.gather(sums, "pooling a metric", [type(self).__name__])
        if any(each is None for each in everyones):
            return None
        pooled = copy.copy(self)
        pooled.set_sums([functools.reduce(operator.add, parts) for parts in zip(*everyones, strict=True)])
        return pooled

    def _is_given_by_sums(self) -> bool:
        """Whether a fresh metric that gets these sums has this value. One that defines them is believed."""
        kind = type(self)
        if kind.get is EvalMetric.get or kind.get_sums is not EvalMetric.get_sums:
            return True
        own = self.get()
        try:
            rebuilt = copy.deepcopy(self)
            rebuilt.reset()
            rebuilt.set_sums(self.get_sums())
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                np.testing.assert_equal(rebuilt.get(), own)
        except Exception:  # A user's get() may fail in any way without its state.
            return False
        return True

    def _require_sums(self, sums: Sequence[Any]) -> None:
        if len(sums) != (expected := len(self.get_sums())):
            raise ArgumentError(f"{type(self).__name__} keeps {expected} sums, but got {len(sums)}.")

    def _add(self, total: Any, count: Any) -> None:
        self.sum_metric += total
        self.num_inst += count
        self.global_sum_metric += total
        self.global_num_inst += count

    def _value(self, total: Any, count: Any) -> Any:
        return total / count if count else math.nan

    def _select(self, arrays: Mapping[str, Any], names: Names) -> list[Any]:
        if names is None:
            return list(arrays.values())
        if missing := [name for name in names if name not in arrays]:
            raise ArgumentError(f"Metric {self.name!r} needs {missing}, but got only {list(arrays)}.")
        return [arrays[name] for name in names]

    def __str__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"


class _OfOneRank(EvalMetric):
    """Shows a metric with this rank's number in its names."""

    def __init__(self, metric: EvalMetric) -> None:
        super().__init__(metric.name)
        self._metric = metric

    def get(self) -> tuple[Any, Any]:
        return self._marked(self._metric.get_name_value())

    def get_global(self) -> tuple[Any, Any]:
        return self._marked(self._metric.get_global_name_value())

    def _marked(self, pairs: list[tuple[Any, Any]]) -> tuple[Any, Any]:
        return [f"{name} on rank {distributed.rank()}" for name, _ in pairs], [value for _, value in pairs]


def as_pairs(names: Any, values: Any) -> list[tuple[Any, Any]]:
    """What `get` returned, whether for one value or for lists of them."""
    if not isinstance(names, list | tuple):
        return [(names, values)]
    return list(zip(names, values if isinstance(values, Iterable) else [values], strict=False))


register = registry.get_register_func(EvalMetric, "metric")
alias = registry.get_alias_func(EvalMetric, "metric")
create_registered = registry.get_create_func(EvalMetric, "metric")
