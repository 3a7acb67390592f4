"""The image operators for `np` arrays. The names of `mx.image` are here too."""

from typing import Any

from gluonlike import image as _image
from gluonlike.core.operand import REGISTRY as _REGISTRY
from gluonlike.npx.functions import operator_functions as _operator_functions

globals().update(
    _operator_functions(
        {name.removeprefix("_image_"): name for name in _REGISTRY if name.startswith("_image_")}
    )
)


def __getattr__(name: str) -> Any:
    if name not in _image.__all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_image, name)
