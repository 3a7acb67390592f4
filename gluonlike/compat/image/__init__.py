"""The iterators and detection augmenters of `mx.image`. New code is better served by `DataLoader`."""

from gluonlike.compat.image.box_augmenters import (
    DetAugmenter,
    DetBorrowAug,
    DetHorizontalFlipAug,
    DetRandomCropAug,
    DetRandomPadAug,
    DetRandomSelectAug,
)
from gluonlike.compat.image.box_pipeline import CreateDetAugmenter, CreateMultiRandCropAugmenter
from gluonlike.compat.image.detection_iterator import ImageDetIter
from gluonlike.compat.image.iterator import ImageIter

__all__ = [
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
]
