"""Optimizers: rules that turn gradients into changes of weights."""

from gluonlike.training.optimizer.adam import Adam
from gluonlike.training.optimizer.base import Optimizer, create, register
from gluonlike.training.optimizer.sgd import SGD

__all__ = ["SGD", "Adam", "Optimizer", "create", "register"]
