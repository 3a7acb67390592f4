"""Running scores of predictions against labels. Also known as `gluonlike.metric`."""

from gluonlike.training.metric.base import EvalMetric, alias, register
from gluonlike.training.metric.classification import Accuracy, TopKAccuracy
from gluonlike.training.metric.composite import CompositeEvalMetric, create
from gluonlike.training.metric.correlation import F1, MCC, PCC, PearsonCorrelation
from gluonlike.training.metric.custom import CustomMetric, np
from gluonlike.training.metric.inputs import check_label_shapes
from gluonlike.training.metric.likelihood import CrossEntropy, NegativeLogLikelihood, Perplexity
from gluonlike.training.metric.regression import MAE, MSE, RMSE, Caffe, Loss, Torch

__all__ = [
    "F1",
    "MAE",
    "MCC",
    "MSE",
    "PCC",
    "RMSE",
    "Accuracy",
    "Caffe",
    "CompositeEvalMetric",
    "CrossEntropy",
    "CustomMetric",
    "EvalMetric",
    "Loss",
    "NegativeLogLikelihood",
    "PearsonCorrelation",
    "Perplexity",
    "TopKAccuracy",
    "Torch",
    "alias",
    "check_label_shapes",
    "create",
    "np",
    "register",
]
