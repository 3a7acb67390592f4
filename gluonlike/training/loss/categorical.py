"""Losses for distributions over classes."""

from typing import Any

from gluonlike.ops.math.weighting import weigh
from gluonlike.ops.nn.softmax import SparseCrossEntropy
from gluonlike.training.loss.base import (
    TINY,
    Loss,
    _reshape_like,
    at_least_float32,
    finite_if_unweighted,
    in_type_of,
)


class SoftmaxCrossEntropyLoss(Loss):
    """Minus the log-probability of the label, for scores `pred` with the classes along `axis`.

    With `sparse_label`, `label` holds class numbers and lacks that axis; without, it holds a distribution
    in the shape of `pred`. `from_logits` means that `pred` already holds log-probabilities.
    A negative class number counts as a loss of 0. One beyond the classes is an error, unless its
    `sample_weight` is zero.
    The result, of shape (batch,), is the mean over all axes but `batch_axis`.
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
        if not self._sparse_label:
            return self._of_distributions(F, pred, label, sample_weight)
        weights = [] if sample_weight is None else [in_type_of(pred, sample_weight)]
        losses = SparseCrossEntropy(self._axis, self._from_logits, bool(weights))(pred, label, *weights)
        return self._per_sample(F, losses, self._weight, None)

    @at_least_float32
    def _of_distributions(self, F: Any, pred: Any, label: Any, sample_weight: Any) -> Any:
        log_probabilities = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        label = finite_if_unweighted(_reshape_like(F, in_type_of(pred, label), pred), sample_weight)
        losses = -F.sum(weigh(log_probabilities, label), axis=self._axis, keepdims=True)
        return self._per_sample(F, losses, self._weight, sample_weight)


SoftmaxCELoss = SoftmaxCrossEntropyLoss


class KLDivLoss(Loss):
    """`label * (log(label) - pred)`, summed rather than averaged over all axes but `batch_axis`.

    `label` holds probabilities in the shape of `pred`. With `from_logits`, `pred` holds log-probabilities;
    without, scores that get a softmax along `axis`.
    The result has shape (batch,).
    """

    def __init__(
        self,
        from_logits: bool = True,
        axis: int = -1,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._axis = from_logits, axis

    @at_least_float32
    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        log_probabilities = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        label = finite_if_unweighted(in_type_of(pred, label), sample_weight)
        loss = weigh(F.log(label + TINY) - log_probabilities, label)
        return F.sum(
            self._weighted(F, loss, self._weight, sample_weight), axis=self._batch_axis, exclude=True
        )


class CTCLoss(Loss):
    """Minus the log-probability of each transcript, over all its alignments (Graves and others, 2006).

    `pred` holds scores before softmax in `layout`, "NTC" or "TNC", and its last class is the blank. `label`
    is in `label_layout`, "NT" or "TN", padded with -1 unless `label_lengths` are given. The lengths,
    `sample_weight` and the result have shape (batch,). A transcript that is too long for its sequence has an
    infinite loss and a gradient of zero.
    """

    def __init__(
        self, layout: str = "NTC", label_layout: str = "NT", weight: float | None = None, **kwargs: Any
    ) -> None:
        super().__init__(weight, label_layout.find("N"), **kwargs)
        self._layout = self._one_of("layout", layout, "NTC", "TNC")
        self._label_layout = self._one_of("label_layout", label_layout, "NT", "TN")

    def hybrid_forward(
        self,
        F: Any,
        pred: Any,
        label: Any,
        pred_lengths: Any = None,
        label_lengths: Any = None,
        sample_weight: Any = None,
    ) -> Any:
        loss = F.CTCLoss(
            pred if self._layout == "TNC" else F.swapaxes(pred, 0, 1),
            label if self._label_layout == "NT" else F.swapaxes(label, 0, 1),
            data_lengths=pred_lengths,
            label_lengths=label_lengths,
            use_data_lengths=pred_lengths is not None,
            use_label_lengths=label_lengths is not None,
            blank_label="last",
        )
        return self._weighted(F, loss, self._weight, sample_weight)
