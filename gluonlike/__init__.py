"""The Gluon API of Apache MXNet, on NumPy and generated kernels.

Both `from gluonlike import nn, Trainer` and `import gluonlike as mx; mx.gluon.nn` work. Each part is
imported when it is first used.
"""

from typing import TYPE_CHECKING, Any

from gluonlike.support import job as _job
from gluonlike.support.aliases import ModuleAliases, lazy_attribute
from gluonlike.support.old_pickles import OldPickles

if TYPE_CHECKING:
    from gluonlike import autograd as autograd
    from gluonlike import data as data
    from gluonlike import distributed as distributed
    from gluonlike import errors as errors
    from gluonlike import gluon as gluon
    from gluonlike import image as image
    from gluonlike import nd as nd
    from gluonlike import nn as nn
    from gluonlike import np as np
    from gluonlike import npx as npx
    from gluonlike import profiler as profiler
    from gluonlike import random as random
    from gluonlike import rnn as rnn
    from gluonlike import runtime as runtime
    from gluonlike import sym as sym
    from gluonlike import visualization as visualization
    from gluonlike.compat.alias import alias_mxnet as alias_mxnet
    from gluonlike.core.context import Context as Context
    from gluonlike.core.context import cpu as cpu
    from gluonlike.core.context import gpu as gpu
    from gluonlike.errors import MXNetError as MXNetError
    from gluonlike.nn.namespace import Namespace as Namespace
    from gluonlike.support.files import save_together as save_together
    from gluonlike.training import Trainer as Trainer
    from gluonlike.training import lr_scheduler as lr_scheduler
    from gluonlike.training import optimizer as optimizer

__version__ = "0.1.0"

_MODULES = {
    "gluonlike.attribute": "gluonlike.array.compose",
    "gluonlike.callback": "gluonlike.compat.callback",
    "gluonlike.context": "gluonlike.core.context",
    "gluonlike.contrib.nd": "gluonlike.nd.contrib",
    "gluonlike.contrib.ndarray": "gluonlike.nd.contrib",
    "gluonlike.contrib.sym": "gluonlike.sym.contrib",
    "gluonlike.contrib.symbol": "gluonlike.sym.contrib",
    "gluonlike.contrib.text.utils": "gluonlike.data.text.tokens",
    "gluonlike.contrib.text.vocab": "gluonlike.data.text.vocabulary",
    "gluonlike.core.errors": "gluonlike.errors",  # The first release's examples import it.
    "gluonlike.engine": "gluonlike.compat.engine",
    "gluonlike.executor": "gluonlike.symbolic.executor",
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
    "gluonlike.img": "gluonlike.image",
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
    "gluonlike.mon": "gluonlike.compat.monitor",
    "gluonlike.monitor": "gluonlike.compat.monitor",
    "gluonlike.name": "gluonlike.core.naming",
    "gluonlike.ndarray": "gluonlike.nd",
    "gluonlike.nn.activations": "gluonlike.nn.layers.activations",
    "gluonlike.nn.basic_layers": "gluonlike.nn.layers.basic",
    "gluonlike.nn.conv_layers": "gluonlike.nn.layers.conv",
    "gluonlike.numpy": "gluonlike.np",
    "gluonlike.numpy_extension": "gluonlike.npx",
    "gluonlike.onnx": "gluonlike.compat.onnx",
    "gluonlike.operator": "gluonlike.compat.operator",
    "gluonlike.optimizer": "gluonlike.training.optimizer",
    "gluonlike.recordio": "gluonlike.formats.recordio",
    "gluonlike.registry": "gluonlike.support.registry",
    "gluonlike.rnd": "gluonlike.random",
    "gluonlike.symbol": "gluonlike.sym",
    "gluonlike.test_utils": "gluonlike.compat.test_utils",
    "gluonlike.util": "gluonlike.compat.util",
    "gluonlike.viz": "gluonlike.visualization",
}
"""MXNet's dotted paths, and the modules behind them."""

_MEMBERS = {
    "AttrScope": "gluonlike.array.compose",
    "Context": "gluonlike.core.context",
    "MXNetError": "gluonlike.errors",
    "Namespace": "gluonlike.nn.namespace",
    "Trainer": "gluonlike.training",
    "alias_mxnet": "gluonlike.compat.alias",
    "cpu": "gluonlike.core.context",
    "cpu_pinned": "gluonlike.core.context",
    "current_context": "gluonlike.core.context",
    "gpu": "gluonlike.core.context",
    "save_together": "gluonlike.support.files",
    **dict.fromkeys(
        [
            "is_np_array",
            "is_np_shape",
            "np_array",
            "np_shape",
            "set_np_shape",
            "use_np",
            "use_np_array",
            "use_np_shape",
        ],
        "gluonlike.core.numpy_switch",
    ),
}
"""Top-level names, and the modules that define them."""

ModuleAliases(_MODULES).install()
OldPickles().install()

if _job.launched_size() > 1:
    from gluonlike.distributed.world import prepare_rank as _prepare_rank

    _prepare_rank()


def __getattr__(name: str) -> Any:
    return lazy_attribute(__name__, name, _MEMBERS)


def __dir__() -> list[str]:
    aliases = (path.split(".")[1] for path in _MODULES if path.count(".") == 1)
    real = (
        "autograd base contrib data distributed errors gluon image nd nn np npx profiler random rnn runtime"
    )
    return sorted({"__version__", "sym", "visualization", *real.split(), *aliases, *_MEMBERS})
