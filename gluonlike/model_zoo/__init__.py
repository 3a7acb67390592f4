"""Ready-made models."""

from typing import Any

from gluonlike.core.aliases import lazy_attribute
from gluonlike.model_zoo import language_model

__all__ = ["language_model"]


def __getattr__(name: str) -> Any:
    return lazy_attribute(__name__, name, {})
