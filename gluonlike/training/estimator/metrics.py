"""An estimator's lists of metrics, and telling whether one has improved."""

import copy
import math
import warnings
from collections.abc import Iterable
from typing import TypeAlias

from gluonlike.distributed import Group
from gluonlike.errors import ArgumentError
from gluonlike.nn import Block
from gluonlike.training import metric
from gluonlike.training.loss import SoftmaxCrossEntropyLoss
from gluonlike.training.metric import CompositeEvalMetric, EvalMetric

Metrics: TypeAlias = EvalMetric | Iterable[EvalMetric] | None

_RISING_KINDS = (
    metric.Accuracy,
    metric.TopKAccuracy,
    metric.F1,
    metric.MCC,
    metric.PCC,
    metric.PearsonCorrelation,
)
_RISING_WORDS = "acc", "f1"


def listed(metrics: Metrics) -> list[EvalMetric]:
    """The metrics one by one, with composite ones taken apart."""
    if isinstance(metrics, CompositeEvalMetric):
        return listed(metrics.metrics)
    if isinstance(metrics, EvalMetric):
        return [metrics]
    if isinstance(metrics, str) or not isinstance(metrics, Iterable | None):
        raise ArgumentError(f"Expected a metric such as metric.Accuracy(), or a list, but got {metrics!r}.")
    return [each for item in metrics or () for each in listed(item)]


def for_estimator(train: Metrics, val: Metrics, loss: Block) -> tuple[list[EvalMetric], list[EvalMetric]]:
    """The metrics of training and of validation, with names that tell them apart."""
    training = listed(train)
    if not training and isinstance(loss, SoftmaxCrossEntropyLoss):
        training.append(metric.Accuracy())
    if not any(isinstance(each, metric.Loss) for each in training):
        training.append(metric.Loss(loss.name.rstrip("0123456789")))
    validation = [copy.deepcopy(each) if each in training else each for each in listed(val) or training]
    for phase, metrics in ("training", training), ("validation", validation):
        for each in metrics:
            each.name = f"{phase} {str(each.name).removeprefix('training ').removeprefix('validation ')}"
    return training, validation


def values_of(metrics: Iterable[EvalMetric]) -> dict[str, float]:
    return {name: value for each in metrics for name, value in each.get_name_value()}


def described(metrics: Iterable[EvalMetric]) -> list[str]:
    return [f"{name}: {value:.4f}" for name, value in values_of(metrics).items()]


def direction(monitor: EvalMetric | None, mode: str) -> int:
    """1 if higher values of `monitor` are better, and -1 if lower ones are."""
    if not isinstance(monitor, EvalMetric) or isinstance(monitor, CompositeEvalMetric):
        raise ArgumentError(
            f"monitor must be one of the estimator's train_metrics or val_metrics, but got {monitor!r}."
        )
    if mode not in ("auto", "min", "max"):
        raise ArgumentError(f"mode must be 'auto', 'min' or 'max', but got {mode!r}.")
    if mode != "auto":
        return 1 if mode == "max" else -1
    is_named_so = not isinstance(monitor, metric.Loss) and any(
        w in monitor.name.lower() for w in _RISING_WORDS
    )
    return 1 if is_named_so or isinstance(monitor, _RISING_KINDS) else -1


def monitored_value(monitor: EvalMetric, group: Group) -> float | None:
    """The metric's value over `group`, or None and a warning if nothing has updated it. NaN is divergence."""
    value = float(monitor.get()[1])
    # Ranks that agree, as when each validates on all the data, need no metric that can be pooled.
    if len(set(map(repr, group.gather(value, "comparing a metric")))) > 1:
        monitor = monitor.over_ranks()
        value = float(monitor.get()[1])
    if math.isnan(value) and not getattr(monitor, "num_inst", 0):
        warnings.warn(
            f"{monitor.name!r} has no value yet. Monitor one of the estimator's train_metrics, "
            "or one of its val_metrics and pass val_data.",
            RuntimeWarning,
            stacklevel=2,
        )
        return None
    return value
