"""Losses for yes-or-no labels. `label` may have any shape with as many elements as `pred`."""

from typing import Any

from gluonlike.ops.math.weighting import weigh
from gluonlike.training.loss.base import TINY, Loss, at_least_float32, in_type_of, paired


def _surprises(F: Any, logits: Any) -> tuple[Any, Any]:
    """`-log(sigmoid(logits))` and `-log(1 - sigmoid(logits))`, without overflow."""
    return F.Activation(-logits, act_type="softrelu"), F.Activation(logits, act_type="softrelu")


def _expected(label: Any, if_yes: Any, if_no: Any) -> Any:
    return weigh(if_yes, label) + weigh(if_no, 1 - label)


class SigmoidBinaryCrossEntropyLoss(Loss):
    """`-(pos_weight * label * log(p) + (1 - label) * log(1 - p))`, for labels from 0 to 1.

    `p` is `sigmoid(pred)`, or with `from_sigmoid` `pred` itself. `label` has as many elements as `pred`,
    and `pos_weight` is broadcast against it.
    The result, of shape (batch,), is the mean over all axes but `batch_axis`.
    """

    def __init__(
        self, from_sigmoid: bool = False, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_sigmoid = from_sigmoid

    @at_least_float32
    def hybrid_forward(
        self, F: Any, pred: Any, label: Any, sample_weight: Any = None, pos_weight: Any = None
    ) -> Any:
        pred, label = paired(F, pred, label, sample_weight)
        if self._from_sigmoid:
            if_yes, if_no = -F.log(pred + TINY), -F.log(1 - pred + TINY)
        else:
            if_yes, if_no = _surprises(F, pred)
        if pos_weight is not None:
            if_yes = F.broadcast_mul(if_yes, in_type_of(pred, pos_weight))
        return self._per_sample(F, _expected(label, if_yes, if_no), self._weight, sample_weight)


SigmoidBCELoss = SigmoidBinaryCrossEntropyLoss


class LogisticLoss(Loss):
    """`log(1 + exp(-label * pred))` for "signed" labels of -1 or 1. "binary" labels have 0 for -1.

    `label` has as many elements as `pred`.
    The result, of shape (batch,), is the mean over all axes but `batch_axis`.
    """

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, label_format: str = "signed", **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._label_format = self._one_of("label_format", label_format, "signed", "binary")

    @at_least_float32
    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        pred, label = paired(F, pred, label, sample_weight)
        if self._label_format == "signed":
            label = (label + 1) / 2
        if_yes, if_no = _surprises(F, pred)
        return self._per_sample(F, _expected(label, if_yes, if_no), self._weight, sample_weight)


class _MarginLoss(Loss):
    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def _shortfall(self, F: Any, pred: Any, label: Any, sample_weight: Any) -> Any:
        pred, label = paired(F, pred, label, sample_weight)
        return F.relu(self._margin - pred * label)


class HingeLoss(_MarginLoss):
    """`max(0, margin - label * pred)`, for as many labels of -1 or 1 as `pred` has elements.

    The result, of shape (batch,), is the mean over all axes but `batch_axis`.
    """

    @at_least_float32
    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._per_sample(
            F, self._shortfall(F, pred, label, sample_weight), self._weight, sample_weight
        )


class SquaredHingeLoss(_MarginLoss):
    """`max(0, margin - label * pred)**2`, for as many labels of -1 or 1 as `pred` has elements.

    The result, of shape (batch,), is the mean over all axes but `batch_axis`.
    """

    @at_least_float32
    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._per_sample(
            F, F.square(self._shortfall(F, pred, label, sample_weight)), self._weight, sample_weight
        )
