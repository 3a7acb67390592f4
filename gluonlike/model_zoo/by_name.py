"""Finding a classifier or a detector by its name."""

from typing import Any

from gluonlike.model_zoo import detection
from gluonlike.model_zoo.vision import by_name as classifiers

_MODELS = {**classifiers.MODELS, **detection.MODELS}


def get_model(name: str, **kwargs: Any) -> Any:
    """Like `vision.get_model`, which has only the classifiers, but also for the detectors."""
    return classifiers.find_model(name, _MODELS)(**kwargs)


def get_model_list() -> list[str]:
    """The names that `get_model` knows."""
    return list(_MODELS)
