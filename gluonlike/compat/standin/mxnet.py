"""gluonlike, under the name and version of MXNet's last release."""

import sys
from typing import Any

from gluonlike.compat import alias as _alias

__version__ = _alias.MXNET_VERSION
__path__: list[str] = []

_gluonlike = sys.modules["gluonlike"]
_alias.MXNetPaths().install()
_alias.restore_old_numpy_names()


def __getattr__(name: str) -> Any:
    if name in _alias.WITHHELD or not hasattr(_gluonlike, name):
        raise AttributeError(_alias.lacking(f"mxnet.{name}"))
    globals()[name] = value = getattr(_gluonlike, name)
    return value


def __dir__() -> list[str]:
    return [name for name in dir(_gluonlike) if name not in _alias.WITHHELD]
