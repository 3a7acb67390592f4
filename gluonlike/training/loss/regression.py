"""Losses for predicted quantities."""

import math
from typing import Any

from gluonlike.errors import ArgumentError
from gluonlike.ops.math.weighting import weigh
from gluonlike.training.loss.base import Loss, at_least_float32, paired


class L2Loss(Loss):
    """`(label - pred)**2 / 2`. `label` may have any shape with as many elements as `pred`.

    The result, of shape (batch,), is the mean over all axes but `batch_axis`.
    """

    def __init__(self, weight: float | None = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    @at_least_float32
    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        half = 0.5 if self._weight is None else self._weight / 2
        pred, label = paired(F, pred, label, sample_weight)
        return self._per_sample(F, F.square(label - pred), half, sample_weight)


class L1Loss(Loss):
    """`abs(label - pred)`. `label` may have any shape with as many elements as `pred`.

    The result, of shape (batch,), is the mean over all axes but `batch_axis`.
    """

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    @at_least_float32
    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        pred, label = paired(F, pred, label, sample_weight)
        return self._per_sample(F, F.abs(label - pred), self._weight, sample_weight)


class HuberLoss(Loss):
    """With `d = abs(label - pred)`: `d**2 / (2 * rho)` up to `rho`, and `d - rho / 2` beyond.

    `label` may have any shape with as many elements as `pred`.
    The result, of shape (batch,), is the mean over all axes but `batch_axis`.
    """

    def __init__(
        self, rho: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        if not rho > 0:
            raise ArgumentError(f"HuberLoss expects a positive rho, but got {rho}.")
        super().__init__(weight, batch_axis, **kwargs)
        self._rho = rho

    @at_least_float32
    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        pred, label = paired(F, pred, label, sample_weight)
        distance = F.abs(label - pred)
        loss = F.where(distance > self._rho, distance - self._rho / 2, F.square(distance) / (2 * self._rho))
        return self._per_sample(F, loss, self._weight, sample_weight)


class PoissonNLLLoss(Loss):
    """`rate - target * log(rate)`, averaged over all axes into shape (1,), the batch included.

    `pred` is `log(rate)` with `from_logits`, and otherwise the rate. `compute_full` adds Stirling's
    approximation of `log(target!)`. `target` may have any shape with as many elements as `pred`.
    """

    def __init__(
        self,
        weight: float | None = None,
        from_logits: bool = True,
        batch_axis: int = 0,
        compute_full: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._compute_full = from_logits, compute_full

    @at_least_float32
    def hybrid_forward(
        self, F: Any, pred: Any, target: Any, sample_weight: Any = None, epsilon: float = 1e-8
    ) -> Any:
        pred, target = paired(F, pred, target, sample_weight)
        rate, log_rate = (F.exp(pred), pred) if self._from_logits else (pred, F.log(pred + epsilon))
        loss = rate - weigh(log_rate, target)
        if self._compute_full:
            count = F.maximum(target, 1)
            loss = loss + (target > 1) * (count * F.log(count) - count + F.log(2 * math.pi * count) / 2)
        return F.mean(self._weighted(F, loss, self._weight, sample_weight))
