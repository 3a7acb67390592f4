"""The usual list of augmenters for classifiers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonlike.errors import ArgumentError
from gluonlike.image import augmenters
from gluonlike.ops.image.color import EIGENVALUES, EIGENVECTORS

_IMAGENET = {"mean": (123.68, 116.28, 103.53), "std": (58.395, 57.12, 57.375)}


def CreateAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: bool = False,
    rand_resize: bool = False,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    hue: float = 0,
    pca_noise: float = 0,
    rand_gray: float = 0,
    inter_method: int = 2,
) -> list[augmenters.Augmenter]:
    """Augmenters that give float32 images of the height and width in `data_shape`, which has channels first.

    In order: the shorter side is scaled to `resize`, then come a crop, a flip, the changes of colour and
    normalization. `mean=True` and `std=True` stand for ImageNet's, on a scale to 255.
    """
    if len(data_shape) != 3:
        raise ArgumentError(f"data_shape must be (channels, height, width), but got {data_shape}.")
    if rand_resize and not rand_crop:
        raise ArgumentError("rand_resize=True needs rand_crop=True.")
    size = data_shape[2], data_shape[1]
    steps: list[augmenters.Augmenter] = [augmenters.ResizeAug(resize, inter_method)] if resize > 0 else []
    if rand_resize:
        steps.append(augmenters.RandomSizedCropAug(size, 0.08, (3 / 4, 4 / 3), inter_method))
    else:
        steps.append(
            (augmenters.RandomCropAug if rand_crop else augmenters.CenterCropAug)(size, inter_method)
        )
    if rand_mirror:
        steps.append(augmenters.HorizontalFlipAug(0.5))
    steps.append(augmenters.CastAug())
    if brightness or contrast or saturation:
        steps.append(augmenters.ColorJitterAug(brightness, contrast, saturation))
    if hue:
        steps.append(augmenters.HueJitterAug(hue))
    if pca_noise > 0:
        steps.append(augmenters.LightingAug(pca_noise, np.array(EIGENVALUES), np.array(EIGENVECTORS)))
    if rand_gray > 0:
        steps.append(augmenters.RandomGrayAug(rand_gray))
    mean, std = _statistic("mean", mean), _statistic("std", std)
    if mean is not None or std is not None:
        steps.append(augmenters.ColorNormalizeAug(mean, std))
    return steps


def _statistic(name: str, given: Any) -> Any:
    if isinstance(given, bool):
        return np.array(_IMAGENET[name], np.float32) if given else None
    if given is not None and np.shape(given)[:1] not in ((1,), (3,)):
        raise ArgumentError(f"{name} must be True, None, or an array of 1 or 3 numbers, but got {given!r}.")
    return given
