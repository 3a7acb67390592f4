"""The Gluon API of Apache MXNet, on NumPy and generated kernels.

Both `from gluonlike import nn, Trainer` and `import gluonlike as mx; mx.gluon.nn` work. Each part is
imported when it is first used.
"""

from typing import TYPE_CHECKING, Any

from gluonlike.core import job as _job
from gluonlike.core.aliases import ModuleAliases, lazy_attribute

if TYPE_CHECKING:
    from gluonlike import data as data
    from gluonlike import distributed as distributed
    from gluonlike import errors as errors
    from gluonlike import gluon as gluon
    from gluonlike import nn as nn
    from gluonlike import rnn as rnn
    from gluonlike.compat.alias import alias_mxnet as alias_mxnet
    from gluonlike.core.context import Context as Context
    from gluonlike.core.context import cpu as cpu
    from gluonlike.core.context import gpu as gpu
    from gluonlike.core.files import save_together as save_together
    from gluonlike.errors import MXNetError as MXNetError
    from gluonlike.frontend import autograd as autograd
    from gluonlike.frontend import nd as nd
    from gluonlike.frontend import profiler as profiler
    from gluonlike.frontend import random as random
    from gluonlike.frontend import runtime as runtime
    from gluonlike.frontend import sym as sym
    from gluonlike.frontend import visualization as visualization
    from gluonlike.frontend.namespace import Namespace as Namespace
    from gluonlike.training import Trainer as Trainer
    from gluonlike.training import lr_scheduler as lr_scheduler
    from gluonlike.training import optimizer as optimizer

__version__ = "0.1.0"

_MODULES = {
    "gluonlike.autograd": "gluonlike.frontend.autograd",
    "gluonlike.base": "gluonlike.frontend.base",
    "gluonlike.attribute": "gluonlike.frontend.attribute",
    "gluonlike.callback": "gluonlike.compat.callback",
    "gluonlike.context": "gluonlike.core.context",
    "gluonlike.contrib.nd": "gluonlike.frontend.nd.contrib",
    "gluonlike.contrib.ndarray": "gluonlike.frontend.nd.contrib",
    "gluonlike.contrib.sym": "gluonlike.frontend.sym.contrib",
    "gluonlike.contrib.symbol": "gluonlike.frontend.sym.contrib",
    "gluonlike.contrib.text.utils": "gluonlike.data.text.tokens",
    "gluonlike.contrib.text.vocab": "gluonlike.data.text.vocabulary",
    "gluonlike.core.errors": "gluonlike.errors",  # The first release's examples import it.
    "gluonlike.engine": "gluonlike.compat.engine",
    "gluonlike.executor": "gluonlike.frontend.executor",
    "gluonlike.gluon.contrib.cnn.conv_layers": "gluonlike.gluon.contrib.cnn",
    "gluonlike.gluon.contrib.data.sampler": "gluonlike.data.sampler",
    "gluonlike.gluon.contrib.data.text": "gluonlike.data.text",
    "gluonlike.gluon.contrib.estimator": "gluonlike.training.estimator",
    "gluonlike.gluon.contrib.nn.basic_layers": "gluonlike.gluon.contrib.nn",
    "gluonlike.gluon.contrib.rnn.conv_rnn_cell": "gluonlike.gluon.contrib.rnn",
    "gluonlike.gluon.contrib.rnn.rnn_cell": "gluonlike.gluon.contrib.rnn",
    "gluonlike.gluon.data.vision": "gluonlike.data.vision",
    "gluonlike.gluon.loss": "gluonlike.training.loss",
    "gluonlike.gluon.model_zoo": "gluonlike.model_zoo",
    "gluonlike.gluon.nn": "gluonlike.nn",
    "gluonlike.gluon.rnn": "gluonlike.rnn",
    "gluonlike.gluon.trainer": "gluonlike.training.trainer",
    "gluonlike.gluon.utils": "gluonlike.training.utils",
    "gluonlike.image": "gluonlike.frontend.image",
    "gluonlike.img": "gluonlike.frontend.image",
    "gluonlike.init": "gluonlike.nn.initializer",
    "gluonlike.initializer": "gluonlike.nn.initializer",
    "gluonlike.io": "gluonlike.compat.io",
    "gluonlike.kv": "gluonlike.training.kvstore",
    "gluonlike.kvstore": "gluonlike.training.kvstore",
    "gluonlike.log": "gluonlike.compat.log",
    "gluonlike.lr_scheduler": "gluonlike.training.lr_scheduler",
    "gluonlike.metric": "gluonlike.training.metric",
    "gluonlike.mod": "gluonlike.compat.module",
    "gluonlike.model": "gluonlike.compat.model",
    "gluonlike.module": "gluonlike.compat.module",
    "gluonlike.name": "gluonlike.core.naming",
    "gluonlike.nd": "gluonlike.frontend.nd",
    "gluonlike.ndarray": "gluonlike.frontend.nd",
    "gluonlike.operator": "gluonlike.frontend.operator",
    "gluonlike.optimizer": "gluonlike.training.optimizer",
    "gluonlike.profiler": "gluonlike.frontend.profiler",
    "gluonlike.random": "gluonlike.frontend.random",
    "gluonlike.recordio": "gluonlike.formats.recordio",
    "gluonlike.registry": "gluonlike.core.registry",
    "gluonlike.rnd": "gluonlike.frontend.random",
    "gluonlike.runtime": "gluonlike.frontend.runtime",
    "gluonlike.sym": "gluonlike.frontend.sym",
    "gluonlike.symbol": "gluonlike.frontend.sym",
    "gluonlike.test_utils": "gluonlike.compat.test_utils",
    "gluonlike.util": "gluonlike.compat.util",
    "gluonlike.visualization": "gluonlike.frontend.visualization",
    "gluonlike.viz": "gluonlike.frontend.visualization",
}
"""MXNet's dotted paths, and the modules behind them."""

_MERGED = {
    "gluonlike.compat.io": ["io"],
    "gluonlike.compat.module": ["base_module", "module"],
    "gluonlike.frontend.image": ["detection", "image"],
    "gluonlike.frontend.nd": ["ndarray", "op", "utils"],
    "gluonlike.frontend.sym": ["op", "symbol"],
    "gluonlike.training.kvstore": ["kvstore"],
    "gluonlike.training.optimizer": ["optimizer"],
}
"""Submodules whose names MXNet also has in their package, such as `ndarray.ndarray`."""

_MEMBERS = {
    "AttrScope": "gluonlike.frontend.attribute",
    "Context": "gluonlike.core.context",
    "MXNetError": "gluonlike.errors",
    "Namespace": "gluonlike.frontend.namespace",
    "Trainer": "gluonlike.training",
    "alias_mxnet": "gluonlike.compat.alias",
    "cpu": "gluonlike.core.context",
    "cpu_pinned": "gluonlike.core.context",
    "current_context": "gluonlike.core.context",
    "gpu": "gluonlike.core.context",
    "is_np_array": "gluonlike.compat.util",
    "is_np_shape": "gluonlike.compat.util",
    "save_together": "gluonlike.core.files",
}
"""Top-level names, and the modules that define them."""

ModuleAliases(_MODULES, _MERGED).install()

if _job.launched_size() > 1:
    from gluonlike.distributed.world import prepare_rank as _prepare_rank

    _prepare_rank()


def __getattr__(name: str) -> Any:
    return lazy_attribute(__name__, name, _MEMBERS)


def __dir__() -> list[str]:
    aliases = (path.split(".")[1] for path in _MODULES if path.count(".") == 1)
    return sorted(
        {"__version__", "contrib", "data", "distributed", "errors", "gluon", "nn", "rnn", *aliases, *_MEMBERS}
    )
