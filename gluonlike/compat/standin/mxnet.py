"""gluonlike, under the name and version of MXNet's last release.

A child process inherits this folder in `PYTHONPATH`, so it may be read by an older Python without gluonlike.
"""

import importlib.util
import os
import sys
from typing import Any

if importlib.util.find_spec("gluonlike") is None:
    # That environment gets its own MXNet, or the usual error. An import returns what is in `sys.modules`.
    _folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != _folder]
    del sys.modules[__name__]
    importlib.import_module(__name__)
else:
    from gluonlike.compat import alias as _alias

    __version__ = _alias.MXNET_VERSION
    __path__: list[str] = []

    _alias.stand_in()

    def __getattr__(name: str) -> Any:
        globals()[name] = value = _alias.top_level(name)
        return value

    def __dir__() -> list[str]:
        return dir(sys.modules["gluonlike"])
