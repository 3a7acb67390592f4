"""The usual lists of augmenters for detectors."""

from collections.abc import Sequence
from typing import Any

from gluonlike import image as images
from gluonlike.compat.image.box_augmenters import (
    DetAugmenter,
    DetBorrowAug,
    DetHorizontalFlipAug,
    DetRandomCropAug,
    DetRandomPadAug,
    DetRandomSelectAug,
)
from gluonlike.errors import ArgumentError


def CreateMultiRandCropAugmenter(
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 1.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    skip_prob: float = 0,
) -> DetRandomSelectAug:
    """A choice among `DetRandomCropAug`s. A setting is shared, or is a list with an entry for each."""
    settings = min_object_covered, aspect_ratio_range, area_range, min_eject_coverage, max_attempts
    lists = [setting if isinstance(setting, list) else [setting] for setting in settings]
    lengths = [len(each) for each in lists]
    if set(lengths) - {1, max(lengths)}:
        raise ArgumentError(f"The lists of settings must be equally long, but have {lengths} entries.")
    crops = [DetRandomCropAug(*(each[i % len(each)] for each in lists)) for i in range(max(lengths))]
    return DetRandomSelectAug(crops, skip_prob)


def CreateDetAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: float = 0,
    rand_pad: float = 0,
    rand_gray: float = 0,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    pca_noise: float = 0,
    hue: float = 0,
    inter_method: int = 2,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 3.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    pad_val: Any = (127, 127, 127),
) -> list[DetAugmenter]:
    """Augmenters that give float32 images of the height and width in `data_shape`, which has channels first.

    In order: the shorter side is scaled to `resize`, then come a crop, a flip, padding, a stretch to the
    size, and the colours of `CreateAugmenter`. `rand_crop`, `rand_pad` and `rand_gray` are probabilities.
    """
    _crop, *colours = images.CreateAugmenter(
        data_shape,
        mean=mean,
        std=std,
        brightness=brightness,
        contrast=contrast,
        saturation=saturation,
        hue=hue,
        pca_noise=pca_noise,
        rand_gray=rand_gray,
    )
    steps: list[DetAugmenter] = [DetBorrowAug(images.ResizeAug(resize, inter_method))] if resize > 0 else []
    if rand_crop > 0:
        settings = min_object_covered, aspect_ratio_range, area_range, min_eject_coverage, max_attempts
        steps.append(CreateMultiRandCropAugmenter(*settings, skip_prob=1 - rand_crop))
    if rand_mirror:
        steps.append(DetHorizontalFlipAug(0.5))
    if rand_pad > 0:
        pad = DetRandomPadAug(aspect_ratio_range, (1.0, max(1.0, area_range[1])), max_attempts, pad_val)
        steps.append(DetRandomSelectAug([pad], 1 - rand_pad))
    stretch = images.ForceResizeAug((data_shape[2], data_shape[1]), inter_method)
    return steps + [DetBorrowAug(step) for step in (stretch, *colours)]
