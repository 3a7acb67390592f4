"""The Gluon API of Apache MXNet, on NumPy and generated kernels.

Both `from gluonlike import nn, Trainer` and `import gluonlike as mx; mx.gluon.nn` work. Each part is
imported when it is first used.
"""

from typing import TYPE_CHECKING, Any

from gluonlike.core.aliases import ModuleAliases, lazy_attribute

if TYPE_CHECKING:
    from gluonlike import data as data
    from gluonlike import gluon as gluon
    from gluonlike import nn as nn
    from gluonlike import rnn as rnn
    from gluonlike.core.context import Context as Context
    from gluonlike.core.context import cpu as cpu
    from gluonlike.core.context import gpu as gpu
    from gluonlike.core.errors import MXNetError as MXNetError
    from gluonlike.frontend import autograd as autograd
    from gluonlike.frontend import nd as nd
    from gluonlike.frontend import random as random
    from gluonlike.frontend import runtime as runtime
    from gluonlike.frontend import sym as sym
    from gluonlike.training import Trainer as Trainer
    from gluonlike.training import lr_scheduler as lr_scheduler
    from gluonlike.training import optimizer as optimizer

__version__ = "0.1.0"

_MODULES = {
    "gluonlike.autograd": "gluonlike.frontend.autograd",
    "gluonlike.base": "gluonlike.frontend.base",
    "gluonlike.context": "gluonlike.core.context",
    "gluonlike.gluon.loss": "gluonlike.training.loss",
    "gluonlike.gluon.model_zoo": "gluonlike.model_zoo",
    "gluonlike.gluon.nn": "gluonlike.nn",
    "gluonlike.gluon.rnn": "gluonlike.rnn",
    "gluonlike.gluon.trainer": "gluonlike.training.trainer",
    "gluonlike.gluon.utils": "gluonlike.training.utils",
    "gluonlike.init": "gluonlike.nn.initializer",
    "gluonlike.initializer": "gluonlike.nn.initializer",
    "gluonlike.lr_scheduler": "gluonlike.training.lr_scheduler",
    "gluonlike.name": "gluonlike.core.naming",
    "gluonlike.nd": "gluonlike.frontend.nd",
    "gluonlike.ndarray": "gluonlike.frontend.nd",
    "gluonlike.optimizer": "gluonlike.training.optimizer",
    "gluonlike.random": "gluonlike.frontend.random",
    "gluonlike.runtime": "gluonlike.frontend.runtime",
    "gluonlike.sym": "gluonlike.frontend.sym",
    "gluonlike.symbol": "gluonlike.frontend.sym",
}
"""MXNet's dotted paths, and the modules behind them."""

_MEMBERS = {
    "Context": "gluonlike.core.context",
    "MXNetError": "gluonlike.core.errors",
    "Trainer": "gluonlike.training",
    "cpu": "gluonlike.core.context",
    "cpu_pinned": "gluonlike.core.context",
    "current_context": "gluonlike.core.context",
    "gpu": "gluonlike.core.context",
}
"""Top-level names, and the modules that define them."""

ModuleAliases(_MODULES).install()


def __getattr__(name: str) -> Any:
    return lazy_attribute(__name__, name, _MEMBERS)
