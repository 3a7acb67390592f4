"""What NumPy mode has beyond NumPy: the switch, devices, files, and the operators of neural networks."""

from gluonlike.core.context import (
    Context,
    cpu,
    cpu_pinned,
    current_context,
    get_cuda_compute_capability,
    gpu,
    gpu_memory_info,
    num_gpus,
)
from gluonlike.core.numpy_switch import (
    is_np_array,
    is_np_shape,
    np_array,
    np_shape,
    reset_np,
    set_np,
    use_np,
    use_np_array,
    use_np_shape,
)
from gluonlike.nd import waitall
from gluonlike.npx import image, random
from gluonlike.npx.functions import constraint_check, load, nonzero, operator_functions, reshape, save

__all__ = [
    "Context",
    "constraint_check",
    "cpu",
    "cpu_pinned",
    "current_context",
    "get_cuda_compute_capability",
    "gpu",
    "gpu_memory_info",
    "image",
    "is_np_array",
    "is_np_shape",
    "load",
    "nonzero",
    "np_array",
    "np_shape",
    "num_gpus",
    "random",
    "reset_np",
    "reshape",
    "save",
    "set_np",
    "use_np",
    "use_np_array",
    "use_np_shape",
    "waitall",
]

_operators = operator_functions(
    {
        "activation": "Activation",
        "arange_like": "_contrib_arange_like",
        "batch_dot": "batch_dot",
        "batch_flatten": "Flatten",
        "batch_norm": "BatchNorm",
        "cast": "Cast",
        "convolution": "Convolution",
        "deconvolution": "Deconvolution",
        "dropout": "Dropout",
        "embedding": "Embedding",
        "erf": "erf",
        "erfinv": "erfinv",
        "fully_connected": "FullyConnected",
        "gamma": "gamma",
        "gammaln": "gammaln",
        "gather_nd": "gather_nd",
        "layer_norm": "LayerNorm",
        "leaky_relu": "LeakyReLU",
        "log_softmax": "log_softmax",
        "multibox_detection": "_contrib_MultiBoxDetection",
        "multibox_prior": "_contrib_MultiBoxPrior",
        "multibox_target": "_contrib_MultiBoxTarget",
        "one_hot": "one_hot",
        "pick": "pick",
        "pooling": "Pooling",
        "relu": "relu",
        "reshape_like": "reshape_like",
        "rnn": "RNN",
        "roi_pooling": "ROIPooling",
        "sequence_mask": "SequenceMask",
        "shape_array": "shape_array",
        "sigmoid": "sigmoid",
        "slice": "slice",
        "smooth_l1": "smooth_l1",
        "softmax": "softmax",
        "topk": "topk",
    }
)
globals().update(_operators)
__all__.extend(_operators)
