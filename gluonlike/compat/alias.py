"""Making `import mxnet` give gluonlike.

The alias is a folder on the module search path. `multiprocessing` hands that path to its workers, so they
need no setting up, however they are started.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from gluonlike.compat.reexports import expose_imports
from gluonlike.core.context import Context
from gluonlike.errors import MXNetError
from gluonlike.support.aliases import ModuleAliases

MXNET_VERSION = "1.9.1"
STANDIN_FOLDER = Path(__file__).with_name("standin")

_ELSEWHERE = {"mxnet.rnn": "gluonlike.compat.rnn"}
"""Paths that mean something else in gluonlike, whose `rnn` is MXNet's `gluon.rnn`."""

_OLD_NUMPY_NAMES = {
    **{kind.__name__: kind for kind in (complex, float, int, object, str)},
    "Inf": np.inf,
    "NINF": -np.inf,
    "NaN": np.nan,
    "float_": np.float64,
    "product": np.prod,
}


def alias_mxnet() -> None:
    """Make `mxnet` and its dotted paths resolve to gluonlike, here and in `multiprocessing` workers.

    Call it before anything imports `mxnet`. An installed MXNet is hidden from then on.
    """
    loaded = sys.modules.get("mxnet")
    if loaded is not None and Path(getattr(loaded, "__file__", None) or "").parent != STANDIN_FOLDER:
        raise MXNetError(f"{loaded!r} is already imported. Call alias_mxnet() before anything imports mxnet.")
    if sys.path[:1] != [folder := str(STANDIN_FOLDER)]:
        sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
    __import__("mxnet")


class MXNetPaths(ModuleAliases):
    """Finds `mxnet.a.b` as `gluonlike.a.b`."""

    def __init__(self) -> None:
        super().__init__({"mxnet": "gluonlike"} | _ELSEWHERE)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("mxnet."):
            return None
        if spec := super().find_spec(name):
            return spec
        raise ModuleNotFoundError(lacking(name), name=name)

    def exec_module(self, placeholder: ModuleType) -> None:
        super().exec_module(placeholder)
        expose_imports()


def stand_in() -> None:
    """Set the process up for MXNet's programs."""
    MXNetPaths().install()
    # GluonTS saves a context by the name of its class, and loads it under no other.
    Context.__module__ = "mxnet.context"
    importlib.import_module(Context.__module__)
    # MXNet ran only where `np.float` and its like existed, so its programs use them.
    for name, value in _OLD_NUMPY_NAMES.items():
        vars(np).setdefault(name, value)


def top_level(name: str) -> Any:
    """The value of `mxnet.<name>`."""
    path, package = f"mxnet.{name}", sys.modules["gluonlike"]
    if path in _ELSEWHERE or (isinstance(getattr(package, name, None), ModuleType) and name[0] != "_"):
        return importlib.import_module(path)
    if not hasattr(package, name):
        raise AttributeError(lacking(path))
    return getattr(package, name)


def lacking(path: str) -> str:
    """The message for a dotted path that leads nowhere."""
    return f"gluonlike stands in for MXNet here, and has no {path!r}."
