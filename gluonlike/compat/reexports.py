"""The names that MXNet's modules import for their own use, and that programs import from them in turn."""

import pkgutil
import sys
from types import ModuleType
from typing import Any

_IMPORTED = {
    "autograd": "ndarray.NDArray symbol.Symbol",
    "contrib": "quant=contrib.quantization",
    "contrib.io": "io.DataDesc io.DataIter nd=ndarray",
    "contrib.quantization": """context.Context context.cpu io.DataBatch io.DataDesc io.DataIter module.Module
        nd_load=ndarray.load nd_save=ndarray.save ndarray ndarray.NDArray np=numpy sym_load=symbol.load
        symbol.Symbol""",
    "executor": "ndarray",
    "gluon.block": """base.MXNetError gluon.utils.HookHandle initializer ndarray ndarray.NDArray np=numpy
        symbol symbol.Symbol symbol.load_json util.is_np_array util.np_array util.np_shape""",
    "gluon.contrib.cnn.conv_layers": "gluon.HybridBlock gluon.nn.Activation symbol",
    "gluon.contrib.data.sampler": "gluon.data.sampler",
    "gluon.contrib.data.text": """base contrib.text gluon.data.dataset gluon.utils.check_sha1
        gluon.utils.download nd=ndarray np=numpy""",
    "gluon.contrib.estimator.estimator": """context.cpu gluon.contrib.estimator.BatchBegin
        gluon.contrib.estimator.BatchEnd gluon.contrib.estimator.EpochBegin gluon.contrib.estimator.EpochEnd
        gluon.contrib.estimator.TrainBegin gluon.contrib.estimator.TrainEnd gluon.data.DataLoader
        gluon.utils.split_and_load gluon_loss=gluon.loss.Loss metric_loss=metric.Loss""",
    "gluon.contrib.estimator.event_handler": """metric.CompositeEvalMetric metric.EvalMetric
        metric_loss=metric.Loss np=numpy""",
    "gluon.contrib.nn.basic_layers": """context gluon.Block gluon.HybridBlock gluon.nn.BatchNorm
        gluon.nn.HybridSequential gluon.nn.Sequential nd=ndarray""",
    "gluon.contrib.rnn.conv_rnn_cell": "gluon.rnn.HybridRecurrentCell",
    "gluon.contrib.rnn.rnn_cell": """gluon.rnn.BidirectionalCell gluon.rnn.HybridRecurrentCell
        gluon.rnn.ModifierCell gluon.rnn.SequentialRNNCell""",
    "gluon.data.dataloader": "context nd=ndarray np=numpy util.is_np_array util.is_np_shape util.set_np",
    "gluon.data.dataset": "ndarray recordio",
    "gluon.data.sampler": "np=numpy",
    "gluon.data.vision.datasets": """base gluon.data.dataset gluon.utils.check_sha1 gluon.utils.download image
        nd=ndarray np=numpy recordio util.is_np_array""",
    "gluon.data.vision.transforms": """gluon.Block gluon.HybridBlock gluon.nn.HybridSequential
        gluon.nn.Sequential image np=numpy util.is_np_array""",
    "gluon.loss": "gluon.HybridBlock ndarray np=numpy util.is_np_array",
    "gluon.model_zoo.model_store": """base gluon.utils.check_sha1 gluon.utils.download
        gluon.utils.replace_file""",
    "gluon.model_zoo.vision.alexnet": "base context.cpu gluon.HybridBlock",
    "gluon.model_zoo.vision.densenet": """base context.cpu gluon.HybridBlock gluon.contrib.nn.HybridConcurrent
        gluon.contrib.nn.Identity""",
    "gluon.model_zoo.vision.inception": """base context.cpu gluon.HybridBlock
        gluon.contrib.nn.HybridConcurrent""",
    "gluon.model_zoo.vision.mobilenet": "base context.cpu gluon.HybridBlock",
    "gluon.model_zoo.vision.resnet": "base context.cpu gluon.HybridBlock util.is_np_array",
    "gluon.model_zoo.vision.squeezenet": """base context.cpu gluon.HybridBlock
        gluon.contrib.nn.HybridConcurrent""",
    "gluon.model_zoo.vision.vgg": "base context.cpu gluon.HybridBlock",
    "gluon.nn.activations": "initializer util.is_np_array",
    "gluon.nn.basic_layers": "np=numpy sym=symbol util.is_np_array",
    "gluon.nn.conv_layers": "symbol util.is_np_array",
    "gluon.parameter": """autograd base.MXNetError context context.Context context.cpu
        gluon.utils.shape_is_known initializer ndarray np=numpy symbol util.is_np_array util.is_np_shape""",
    "gluon.rnn.rnn_cell": "gluon.Block gluon.HybridBlock gluon.nn.LeakyReLU ndarray symbol",
    "gluon.rnn.rnn_layer": "gluon.HybridBlock gluon.rnn.rnn_cell ndarray symbol util.is_np_array",
    "gluon.trainer": "kvstore.KVStore opt=optimizer",
    "gluon.utils": "ndarray util.is_np_array util.is_np_shape",
    "image": "det=image.detection io nd=ndarray np=numpy recordio util.is_np_array",
    "image.detection": "io nd=ndarray np=numpy util.is_np_array",
    "image.image": "io nd=ndarray np=numpy recordio util.is_np_array",
    "initializer": "ndarray ndarray.NDArray ndarray.load np=numpy random registry util.is_np_array",
    "io.io": "ndarray.NDArray ndarray.array ndarray.sparse.CSRNDArray np=numpy",
    "kvstore.base": "ndarray.NDArray",
    "kvstore.kvstore": "ndarray.NDArray opt=optimizer",
    "metric": "ndarray numpy registry",
    "model": """callback.LogValidationMetricsCallback context.Context context.cpu initializer.Uniform io
        io.DataDesc kvs=kvstore metric np=numpy opt=optimizer optimizer.get_updater""",
    "module.base_module": "context.cpu io.DataDesc io.DataIter ndarray",
    "module.bucketing_module": """ctx=context initializer.Uniform model.load_params name.NameManager
        nd=ndarray np=numpy sym=symbol""",
    "module.module": """ctx=context initializer.InitDesc initializer.Uniform model.load_checkpoint
        ndarray.zeros opt=optimizer""",
    "ndarray.contrib": "context.current_context mx=mxnet ndarray.ndarray ndarray.random.uniform np=numpy",
    "ndarray.ndarray": "context.Context context.current_context np=numpy runtime.Features util.is_np_array",
    "ndarray.random": "context.current_context",
    "ndarray.sparse": "context.Context context.current_context ndarray.op np=numpy",
    "operator": "context ndarray.NDArray symbol util.is_np_array",
    "optimizer.contrib": "ndarray.contrib ndarray.zeros",
    "optimizer.optimizer": """ndarray.NDArray ndarray.array ndarray.contrib.multi_lamb_update
        ndarray.contrib.multi_mp_lamb_update ndarray.maximum ndarray.multiply ndarray.random.normal
        ndarray.sparse ndarray.zeros numpy util.is_np_array""",
    "recordio": "np=numpy",
    "symbol.contrib": "attribute.AttrScope symbol.random.uniform symbol.symbol",
    "symbol.symbol": """attribute.AttrScope base.MXNetError base.NotImplementedForSymbol context.Context
        context.current_context executor.Executor ndarray.NDArray util.is_np_shape""",
    "test_utils": """context.Context context.current_context mx=mxnet ndarray.array np=numpy npt=numpy.testing
        rnd=numpy.random runtime.Features symbol.Symbol util.get_cuda_compute_capability util.getenv
        util.setenv util.use_np""",
}
"""For each module of MXNet 1.9.1, the parts of MXNet and NumPy that it imports: `path`, or `name=path`."""


def expose_imports() -> None:
    """Give these names to the modules that are loaded. Each is looked up when it is first asked for."""
    for path, entries in _IMPORTED.items():
        if (module := sys.modules.get(f"mxnet.{path}")) is not None:
            if not isinstance(vars(module).get("__getattr__"), _Fallback):
                vars(module)["__getattr__"] = _Fallback(module)
            for entry in entries.split():
                name, _, target = entry.rpartition("=")
                vars(module)["__getattr__"].paths.setdefault(name or target.rpartition(".")[2], target)


class _Fallback:
    """A module's `__getattr__`, in front of the one that it may have had."""

    def __init__(self, module: ModuleType) -> None:
        self.paths: dict[str, str] = {}
        self._name, self._own = module.__name__, vars(module).get("__getattr__")

    def __call__(self, name: str) -> Any:
        if path := self.paths.get(name):
            return pkgutil.resolve_name(path if path.startswith(("mxnet", "numpy")) else f"mxnet.{path}")
        if self._own is None:
            raise AttributeError(f"module {self._name!r} has no attribute {name!r}")
        return self._own(name)
