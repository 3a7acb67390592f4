"""Ready-made models."""

from typing import TYPE_CHECKING, Any

from gluonlike.model_zoo import language_model
from gluonlike.support.aliases import lazy_attribute

if TYPE_CHECKING:
    from gluonlike.model_zoo import detection, model_store, pretrained, vision
    from gluonlike.model_zoo.by_name import get_model, get_model_list

__all__ = [
    "detection",
    "get_model",
    "get_model_list",
    "language_model",
    "model_store",
    "pretrained",
    "vision",
]

_MEMBERS = dict.fromkeys(["get_model", "get_model_list"], "gluonlike.model_zoo.by_name")


def __getattr__(name: str) -> Any:
    return lazy_attribute(__name__, name, _MEMBERS)
