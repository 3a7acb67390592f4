"""Making `import mxnet` give gluonlike.

The alias is a folder on the module search path. `multiprocessing` hands that path to its workers, so they
need no setting up, however they are started.
"""

import sys
from importlib.machinery import ModuleSpec
from pathlib import Path

import numpy as np

from gluonlike.errors import MXNetError
from gluonlike.support.aliases import ModuleAliases

MXNET_VERSION = "1.9.1"
STANDIN_FOLDER = Path(__file__).with_name("standin")

WITHHELD = frozenset({"rnn"})
"""Top-level names that mean something else in MXNet."""

_NUMPY_REMEDY = "Use the arrays of mxnet.nd."
_REMEDIES = {
    "np": _NUMPY_REMEDY,
    "npx": _NUMPY_REMEDY,
    "numpy": _NUMPY_REMEDY,
    "numpy_extension": _NUMPY_REMEDY,
    "rnn": "Use the cells of mxnet.gluon.rnn, which work on symbols too.",
}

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
        super().__init__({"mxnet": "gluonlike"})

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("mxnet."):
            return None
        spec = None if name.split(".")[1] in WITHHELD else super().find_spec(name)
        if spec is None:
            # Without a `name`, or `from mxnet import x` would put Python's own message in its place.
            raise ModuleNotFoundError(lacking(name))
        return spec


def restore_old_numpy_names() -> None:
    """Bring back `np.float` and its like. MXNet ran only where they existed, so its programs use them."""
    for name, value in _OLD_NUMPY_NAMES.items():
        vars(np).setdefault(name, value)


def lacking(path: str) -> str:
    """The message for a dotted path that leads nowhere."""
    remedy = _REMEDIES.get(path.split(".")[1], "")
    return f"gluonlike stands in for MXNet here, and has no {path!r}. {remedy}".rstrip()
