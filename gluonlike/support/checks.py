"""Validation of common options, and imports of optional dependencies."""

import importlib
from collections.abc import Collection, Iterable
from numbers import Integral
from types import ModuleType

from gluonlike.errors import ArgumentError, MXNetError


def check_count(name: str, value: object, minimum: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < minimum:
        raise ArgumentError(f"{name} must be a whole number of at least {minimum}, but got {value!r}.")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(map(repr, choices))}, but got {value!r}.")


def as_strings(value: str | Iterable[str] | None) -> list[str]:
    """An option that takes one string, several or none, as a list."""
    return [value] if isinstance(value, str) else list(value or ())


def import_optional(package: str, feature: str) -> ModuleType:
    """The package, or an error that says how to install it."""
    try:
        return importlib.import_module(package)
    except ImportError:
        raise MXNetError(f"{feature} needs the package {package}: pip install {package}") from None
