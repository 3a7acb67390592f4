"""Metric-learning losses, which pull similar embeddings together and push others apart."""

from typing import Any

from gluonlike.errors import ShapeError
from gluonlike.ops.math.weighting import weigh
from gluonlike.training.loss.base import (
    TINY,
    Loss,
    _apply_weighting,
    _reshape_like,
    at_least_float32,
    finite_if_unweighted,
    in_type_of,
)


class TripletLoss(Loss):
    """`max(0, sum((positive - pred)**2) - sum((negative - pred)**2) + margin)`, one value per sample.

    `positive` and `negative` may have any shape with as many elements as `pred`.
    The result has shape (batch,).
    """

    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    @at_least_float32
    def hybrid_forward(self, F: Any, pred: Any, positive: Any, negative: Any) -> Any:
        near, far = (F.square(_reshape_like(F, other, pred) - pred) for other in (positive, negative))
        excess = F.sum(near - far, axis=self._batch_axis, exclude=True)
        return _apply_weighting(F, F.relu(excess + self._margin), self._weight)


class CosineEmbeddingLoss(Loss):
    """`1 - cos` where `label` is 1, and `max(0, cos - margin)` where it is -1.

    `cos` is the cosine between the inputs' vectors, which lie along the last axis. There is one label for
    each pair, and the result has shape (pairs, 1).
    """

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, margin: float = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    @at_least_float32
    def hybrid_forward(self, F: Any, input1: Any, input2: Any, label: Any, sample_weight: Any = None) -> Any:
        per_pair = None if sample_weight is None else F.reshape(sample_weight, (-1, 1))
        first, second = (
            _directions(F, finite_if_unweighted(F.reshape(vectors, (-1, 0), reverse=True), per_pair))
            for vectors in (_reshape_like(F, input1, input2), input2)
        )
        cosine = F.sum(first * second, axis=1, keepdims=True)
        label = F.reshape(in_type_of(cosine, label), (-1, 1))
        loss = (label == 1) * (1 - cosine) + (label == -1) * F.relu(cosine - self._margin)
        return self._weighted(F, loss, self._weight, sample_weight)


def _directions(F: Any, rows: Any) -> Any:
    """Each row at length 1, unless it is zero."""
    lengths = F.norm(rows, axis=1, keepdims=True)
    return F.broadcast_div(rows, lengths + (lengths == 0))


class SDMLLoss(Loss):
    """Smoothed deep metric learning (Bonadiman and others, 2019), for paired rows of shape (batch, size).

    Row i's loss is the KL divergence of `softmax(-sum((x1[i] - x2)**2, axis=1))` from a target that gives
    `1 - smoothing_parameter` to row i of `x2` and spreads the rest over the other rows.
    The result has shape (batch,).
    """

    def __init__(
        self, smoothing_parameter: float = 0.3, weight: float | None = 1.0, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self.smoothing_parameter = smoothing_parameter

    @at_least_float32
    def hybrid_forward(self, F: Any, x1: Any, x2: Any) -> Any:
        if x1.shape != x2.shape or x1.ndim != 2 or x1.shape[self._batch_axis] < 2:
            raise ShapeError(
                f"SDMLLoss expects two matrices of one shape with at least 2 samples, but got "
                f"{x1.shape} and {x2.shape}."
            )
        if self._batch_axis % 2:
            x1, x2 = F.transpose(x1), F.transpose(x2)
        distances = F.sum(F.square(F.broadcast_sub(F.expand_dims(x1, 1), F.expand_dims(x2, 0))), axis=2)
        count, smoothing = x1.shape[0], self.smoothing_parameter
        target = F.one_hot(
            F.arange(count, ctx=x1._ctx),
            count,
            on_value=1 - smoothing,
            off_value=smoothing / (count - 1),
            dtype=x1.dtype,
        )
        loss = F.sum(weigh(F.log(target + TINY) - F.log_softmax(-distances, axis=1), target), axis=1)
        return _apply_weighting(F, loss, self._weight)
