"""A stand-in for CuPy that needs no GPU.

It offers a part of CuPy's interface and is at least as strict: host arrays, and arrays of a device that is
not the current one, are refused. `machine` counts synchronisations and transfers, and sets the memory limit.
"""

import inspect
import sys
from types import ModuleType

import numpy as np
import scipy.special

from gluonlike.kernels.cuda import libraries
from tests.support.standin import cublas, cudnn, functions, hardware, kernels, linalg, nccl, streams
from tests.support.standin.array import compute, ndarray
from tests.support.standin.hardware import machine
from tests.support.standin.kernels import RawKernel

_FROM_NUMPY = "bool_ int8 int32 int64 uint8 uint32 uint64 float16 float32 float64 finfo iinfo inf nan pi"
_SPECIAL = ("erf", "erfc", "erfinv", "gamma", "gammaln", "digamma", "gammaincinv", "pdtr", "i0", "i1")


def as_strided(x, shape=None, strides=None):
    values = np.lib.stride_tricks.as_strided(x._values, shape, strides)
    return ndarray(values, x._memory, x if x.base is None else x.base)


def polygamma(n, x):
    if not isinstance(n, ndarray):
        raise TypeError("CuPy broadcasts the order, so it must be an array.")
    return compute(scipy.special.polygamma, n, x)


def empty_pinned(shape, dtype=float):
    machine.pinned.append(np.empty(shape, dtype))
    return machine.pinned[-1]


def _named(source, names):
    return {name: getattr(source, name) for name in names.split()}


def _modules():
    own_functions = {
        name: member
        for name, member in inspect.getmembers(functions, inspect.isfunction)
        if member.__module__ == functions.__name__
    }
    contents = {
        "cupy": {
            "ndarray": ndarray,
            "RawKernel": RawKernel,
            **own_functions,
            **_named(np, _FROM_NUMPY),
            **{name: functions.ufunc(each) for name, each in _named(np, functions.UFUNCS).items()},
        },
        "cupy.cuda": {"Device": hardware.Device, **_named(streams, "Graph Stream get_current_stream")},
        "cupy.cuda.memory": _named(hardware, "OutOfMemoryError"),
        "cupy.cuda.nccl": {name: member for name, member in vars(nccl).items() if name.startswith("NCCL_")}
        | _named(nccl, "available get_unique_id groupStart groupEnd NcclCommunicator NcclError"),
        "cupy.cuda.pinned_memory": _named(hardware, "is_memory_pinned"),
        "cupy.cuda.runtime": _named(
            hardware,
            "CUDARuntimeError driverGetVersion getDevice getDeviceCount getDeviceProperties setDevice",
        ),
        "cupy.cuda.nvrtc": _named(kernels, "getVersion"),
        "cupy.lib": {},
        "cupy.lib.stride_tricks": {"as_strided": as_strided},
        "cupy.linalg": _named(linalg, "cholesky det eig eigh inv qr slogdet solve svd"),
        "cupyx": {"empty_pinned": empty_pinned},
        "cupyx.scipy": {},
        "cupyx.scipy.linalg": _named(linalg, "solve_triangular"),
        "cupyx.scipy.special": {
            "polygamma": polygamma,
            **{name: functions.ufunc(getattr(scipy.special, name)) for name in _SPECIAL},
        },
    }
    modules = {}
    for path, members in contents.items():
        modules[path] = module = ModuleType(path)
        vars(module).update(members)
        parent, _, name = path.rpartition(".")
        if parent:
            setattr(modules[parent], name, module)
    modules["cupy"].__version__ = "stand-in"
    return modules


MODULES = _modules()
"""What takes CuPy's place in `sys.modules`."""


def install(monkeypatch):
    """Take the place of CuPy, cuBLAS and cuDNN."""
    for name, module in MODULES.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(libraries, "open_library", {"cublas": cublas.LIBRARY, "cudnn": cudnn.LIBRARY}.get)
