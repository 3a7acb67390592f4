"""Arrays, and a function for each operator."""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

from gluonlike.array.arithmetic import (
    add,
    concatenate,
    divide,
    equal,
    greater,
    greater_equal,
    lesser,
    lesser_equal,
    logical_and,
    logical_or,
    logical_xor,
    maximum,
    minimum,
    modulo,
    moveaxis,
    multiply,
    not_equal,
    power,
    split_v2,
    subtract,
    true_divide,
)
from gluonlike.array.dlpack import to_dlpack_for_read, to_dlpack_for_write
from gluonlike.array.functions import public_functions
from gluonlike.array.ndarray import NDArray
from gluonlike.core import devices as _devices
from gluonlike.nd import _internal, contrib, image, linalg, random, sparse
from gluonlike.nd.cached import CachedOp
from gluonlike.nd.creation import arange, array, empty, eye, full, linspace, ones, zeros
from gluonlike.nd.dlpack import from_dlpack, from_numpy
from gluonlike.nd.files import load, load_frombuffer, save
from gluonlike.nd.updates import multi_all_finite, reset_arrays
from gluonlike.nd.wrappers import all_finite, histogram, onehot_encode
from gluonlike.support.aliases import alias_submodules as _alias_submodules
from gluonlike.symbolic.custom_op import custom_function as _custom_function

__all__ = [
    "CachedOp",
    "Custom",
    "NDArray",
    "_internal",
    "add",
    "all_finite",
    "arange",
    "array",
    "concatenate",
    "contrib",
    "divide",
    "empty",
    "equal",
    "eye",
    "from_dlpack",
    "from_numpy",
    "full",
    "greater",
    "greater_equal",
    "histogram",
    "image",
    "lesser",
    "lesser_equal",
    "linalg",
    "linspace",
    "load",
    "load_frombuffer",
    "logical_and",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "modulo",
    "moveaxis",
    "multi_all_finite",
    "multiply",
    "not_equal",
    "onehot_encode",
    "ones",
    "power",
    "random",
    "reset_arrays",
    "save",
    "sparse",
    "split_v2",
    "subtract",
    "to_dlpack_for_read",
    "to_dlpack_for_write",
    "true_divide",
    "waitall",
    "zeros",
]


def waitall() -> None:
    """Wait for all work on GPUs. On the host, operators finish before they return."""
    _devices.synchronize()


Custom = _custom_function(NDArray)

_operators = {name: function for name, function in public_functions(NDArray).items() if name not in __all__}
globals().update(_operators)
__all__.extend(_operators)

_alias_submodules(__name__, "ndarray", "op", "utils")


def __getattr__(name: str) -> _ModuleType:
    """`F.np` and `F.npx`, which lie above this package and load on demand."""
    if name not in ("np", "npx"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, _import_module(f"gluonlike.{name}"))
