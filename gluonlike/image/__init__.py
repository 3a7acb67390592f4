"""`mx.image`: reading, resizing, cropping and augmenting images of shape (height, width, channels)."""

from typing import Any as _Any

from gluonlike.image.augmenters import (
    Augmenter,
    BrightnessJitterAug,
    CastAug,
    CenterCropAug,
    ColorJitterAug,
    ColorNormalizeAug,
    ContrastJitterAug,
    ForceResizeAug,
    HorizontalFlipAug,
    HueJitterAug,
    LightingAug,
    RandomCropAug,
    RandomGrayAug,
    RandomOrderAug,
    RandomSizedCropAug,
    ResizeAug,
    SaturationJitterAug,
    SequentialAug,
)
from gluonlike.image.color import color_normalize
from gluonlike.image.geometry import (
    _get_interp_method,
    center_crop,
    copyMakeBorder,
    fixed_crop,
    imresize,
    random_crop,
    random_size_crop,
    resize_short,
    scale_down,
)
from gluonlike.image.pipeline import CreateAugmenter
from gluonlike.image.reading import imdecode, imread
from gluonlike.image.rotation import imrotate, random_rotate
from gluonlike.support.aliases import alias_submodules as _alias_submodules
from gluonlike.support.aliases import lazy_attribute as _lazy_attribute

_IN_COMPAT = dict.fromkeys(
    [
        "CreateDetAugmenter",
        "CreateMultiRandCropAugmenter",
        "DetAugmenter",
        "DetBorrowAug",
        "DetHorizontalFlipAug",
        "DetRandomCropAug",
        "DetRandomPadAug",
        "DetRandomSelectAug",
        "ImageDetIter",
        "ImageIter",
    ],
    "gluonlike.compat.image",
)
"""MXNet has these here, but they build on `mx.io`. They load on demand, and nothing here uses them."""

__all__ = [
    "Augmenter",
    "BrightnessJitterAug",
    "CastAug",
    "CenterCropAug",
    "ColorJitterAug",
    "ColorNormalizeAug",
    "ContrastJitterAug",
    "CreateAugmenter",
    "ForceResizeAug",
    "HorizontalFlipAug",
    "HueJitterAug",
    "LightingAug",
    "RandomCropAug",
    "RandomGrayAug",
    "RandomOrderAug",
    "RandomSizedCropAug",
    "ResizeAug",
    "SaturationJitterAug",
    "SequentialAug",
    "_get_interp_method",
    "center_crop",
    "color_normalize",
    "copyMakeBorder",
    "fixed_crop",
    "imdecode",
    "imread",
    "imresize",
    "imrotate",
    "random_crop",
    "random_rotate",
    "random_size_crop",
    "resize_short",
    "scale_down",
]
__all__ += _IN_COMPAT

_alias_submodules(__name__, "detection", "image")


def __getattr__(name: str) -> _Any:
    return _lazy_attribute(__name__, name, _IN_COMPAT)


def __dir__() -> list[str]:
    return sorted({*globals(), *_IN_COMPAT})
