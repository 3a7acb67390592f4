"""Packages that only some features need."""

import importlib
from types import ModuleType

from gluonlike.errors import MXNetError


def import_optional(package: str, feature: str) -> ModuleType:
    """The package, or an error that says how to install it."""
    try:
        return importlib.import_module(package)
    except ImportError:
        raise MXNetError(f"{feature} needs the package {package}: pip install {package}") from None
