"""Losses. Each gives one value per sample: the mean over all axes but `batch_axis`.

`weight` scales the whole loss. A call's `sample_weight` is broadcast against the loss before that mean, so
one weight per sample has shape (batch, 1).
"""

import numbers
from typing import Any

from gluonlike.core.errors import ArgumentError
from gluonlike.nn import HybridBlock
from gluonlike.ops.cross_entropy import SparseCrossEntropy

__all__ = ["L1Loss", "L2Loss", "Loss", "SoftmaxCELoss", "SoftmaxCrossEntropyLoss"]


def _apply_weighting(F: Any, loss: Any, weight: float | None = None, sample_weight: Any = None) -> Any:
    """`loss` times the array `sample_weight` and the number `weight`, each of which may be None."""
    if sample_weight is not None:
        loss = F.broadcast_mul(loss, sample_weight)
    if weight is None:
        return loss
    if not isinstance(weight, numbers.Real):
        raise ArgumentError(
            f"A loss's weight is a number, but got {type(weight).__name__}. Use sample_weight."
        )
    return loss * weight


def _reshape_like(F: Any, x: Any, y: Any) -> Any:
    """`x` in the shape of `y`."""
    return F.reshape_like(x, y)


class Loss(HybridBlock):
    """The base class of losses."""

    def __init__(self, weight: float | None, batch_axis: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._weight = weight
        self._batch_axis = batch_axis

    def _per_sample(self, F: Any, loss: Any, weight: float | None, sample_weight: Any) -> Any:
        return F.mean(_apply_weighting(F, loss, weight, sample_weight), axis=self._batch_axis, exclude=True)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(batch_axis={self._batch_axis}, w={self._weight})"


class L2Loss(Loss):
    """`(label - pred)**2 / 2`. `label` may have any shape with as many elements as `pred`."""

    def __init__(self, weight: float | None = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        half = 0.5 if self._weight is None else self._weight / 2
        return self._per_sample(F, F.square(_reshape_like(F, label, pred) - pred), half, sample_weight)


class L1Loss(Loss):
    """`abs(label - pred)`. `label` may have any shape with as many elements as `pred`."""

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._per_sample(F, F.abs(_reshape_like(F, label, pred) - pred), self._weight, sample_weight)


class SoftmaxCrossEntropyLoss(Loss):
    """Minus the log-probability of the label, for scores `pred` with the classes along `axis`.

    With `sparse_label`, `label` holds class numbers and lacks that axis; without, it holds a distribution
    in the shape of `pred`. `from_logits` means that `pred` already holds log-probabilities.
    """

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        from_logits: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._axis = axis
        self._sparse_label = sparse_label
        self._from_logits = from_logits

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._per_sample(F, self._cross_entropy(F, pred, label), self._weight, sample_weight)

    def _cross_entropy(self, F: Any, pred: Any, label: Any) -> Any:
        classes_come_last = self._axis == -1 or (pred._is_typed and self._axis == pred.ndim - 1)
        if self._sparse_label and classes_come_last and not self._from_logits:
            return SparseCrossEntropy()(pred, label)
        log_probabilities = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        if self._sparse_label:
            return -F.pick(log_probabilities, label, axis=self._axis, keepdims=True)
        return -F.sum(log_probabilities * _reshape_like(F, label, pred), axis=self._axis, keepdims=True)


SoftmaxCELoss = SoftmaxCrossEntropyLoss
