"""The names of `mxnet.base`."""

import ctypes
import os
from typing import Any

import numpy as np

from gluonlike.errors import MXNetError, TraceError

__all__ = [
    "MXNetError",
    "NDArrayHandle",
    "NotImplementedForSymbol",
    "data_dir",
    "data_dir_default",
    "integer_types",
    "mx_real_t",
    "numeric_types",
    "py_str",
    "string_types",
]

integer_types = (int, np.int32, np.int64)
numeric_types = (float, int, np.generic)
string_types = (str,)
mx_real_t = np.float32

NotImplementedForSymbol = TraceError
NDArrayHandle = ctypes.c_void_p
"""GluonNLP imports this type. No array here has a handle."""


def py_str(x: bytes | str) -> str:
    """`x` as text. MXNet gave callbacks their names as bytes."""
    return x.decode() if isinstance(x, bytes) else x


def data_dir_default() -> str:
    """Where MXNet keeps downloaded models and data sets."""
    if os.name == "nt":
        return os.path.join(os.environ["APPDATA"], "mxnet")
    return os.path.join(os.path.expanduser("~"), ".mxnet")


def data_dir() -> str:
    """The folder named by `MXNET_HOME`, or else `data_dir_default()`."""
    return os.environ.get("MXNET_HOME") or data_dir_default()


def _as_list(obj: object) -> list[Any] | tuple[Any, ...]:
    return obj if isinstance(obj, list | tuple) else [obj]
