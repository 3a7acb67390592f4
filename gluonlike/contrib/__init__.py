"""The names of `mxnet.contrib`. Submodules are imported when they are first used."""

from typing import Any

from gluonlike.support.aliases import lazy_attribute


def __getattr__(name: str) -> Any:
    return lazy_attribute(__name__, name, {})
