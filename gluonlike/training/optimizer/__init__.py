"""Optimizers: rules that turn gradients into changes of weights."""

from gluonlike import nd as _nd
from gluonlike.support.aliases import alias_submodules as _alias_submodules
from gluonlike.training.optimizer import contrib
from gluonlike.training.optimizer.adam import FTML, Adam, Adamax, AdamW, Nadam
from gluonlike.training.optimizer.adaptive import AdaDelta, AdaGrad, Ftrl, RMSProp
from gluonlike.training.optimizer.base import Optimizer, create, register
from gluonlike.training.optimizer.layerwise import LAMB, LARS, LBSGD
from gluonlike.training.optimizer.sgd import DCASGD, NAG, SGD, SGLD, Signum, Test, ccSGD
from gluonlike.training.optimizer.updater import Updater, get_updater

NDabs = _nd.abs  # MXNet exports it from here.

__all__ = [
    "DCASGD",
    "FTML",
    "LAMB",
    "LARS",
    "LBSGD",
    "NAG",
    "SGD",
    "SGLD",
    "AdaDelta",
    "AdaGrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Ftrl",
    "NDabs",
    "Nadam",
    "Optimizer",
    "RMSProp",
    "Signum",
    "Test",
    "Updater",
    "ccSGD",
    "contrib",
    "create",
    "get_updater",
    "register",
]

_alias_submodules(__name__, "optimizer")
