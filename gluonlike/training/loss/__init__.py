"""Losses. Each gives one value per sample: the mean over all axes but `batch_axis`.

`weight` scales the whole loss. A call's `sample_weight` is broadcast against the loss before that mean, so
one weight per sample has shape (batch, 1).
"""

from gluonlike.training.loss.base import Loss
from gluonlike.training.loss.base import _apply_weighting as _apply_weighting
from gluonlike.training.loss.base import _reshape_like as _reshape_like
from gluonlike.training.loss.binary import (
    HingeLoss,
    LogisticLoss,
    SigmoidBCELoss,
    SigmoidBinaryCrossEntropyLoss,
    SquaredHingeLoss,
)
from gluonlike.training.loss.categorical import CTCLoss, KLDivLoss, SoftmaxCELoss, SoftmaxCrossEntropyLoss
from gluonlike.training.loss.regression import HuberLoss, L1Loss, L2Loss, PoissonNLLLoss
from gluonlike.training.loss.similarity import CosineEmbeddingLoss, SDMLLoss, TripletLoss

__all__ = [
    "CTCLoss",
    "CosineEmbeddingLoss",
    "HingeLoss",
    "HuberLoss",
    "KLDivLoss",
    "L1Loss",
    "L2Loss",
    "LogisticLoss",
    "Loss",
    "PoissonNLLLoss",
    "SDMLLoss",
    "SigmoidBCELoss",
    "SigmoidBinaryCrossEntropyLoss",
    "SoftmaxCELoss",
    "SoftmaxCrossEntropyLoss",
    "SquaredHingeLoss",
    "TripletLoss",
]
