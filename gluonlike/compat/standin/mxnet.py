"""gluonlike, under the name and version of MXNet's last release."""

from typing import Any

import gluonlike as _gluonlike
from gluonlike.compat import alias as _alias

__version__ = _alias.MXNET_VERSION
__path__: list[str] = []

_alias.MXNetPaths().install()


def __getattr__(name: str) -> Any:
    if name in _alias.WITHHELD or not hasattr(_gluonlike, name):
        raise AttributeError(_alias.lacking(f"mxnet.{name}"))
    globals()[name] = value = getattr(_gluonlike, name)
    return value


def __dir__() -> list[str]:
    return [name for name in dir(_gluonlike) if name not in _alias.WITHHELD]
