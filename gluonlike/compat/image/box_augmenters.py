"""Augmenters that change an image and move its boxes with it.

A label has a row for each object: its class, then its left, top, right and bottom as fractions of the image.
"""

import json
import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gluonlike import image as images
from gluonlike import nd
from gluonlike.compat.io import boxes
from gluonlike.core import rng
from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError, DTypeError, ShapeError

_MOVE_PIXELS = images.CenterCropAug, images.HorizontalFlipAug, images.RandomCropAug, images.RandomSizedCropAug
_LEAST_BORDER = 2
"""In pixels, on both sides together. Less does not count as padding."""


class DetAugmenter:
    """Base of these augmenters. A subclass defines `__call__`, and passes on the settings for `dumps`."""

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = images.Augmenter(**kwargs)._kwargs

    def dumps(self) -> Any:
        """The name and the settings, as JSON."""
        return json.dumps([type(self).__name__.lower(), self._kwargs])

    def __call__(self, src: Any, label: Any) -> tuple[Any, Any]:
        raise NotImplementedError(f"{type(self).__name__} must define __call__.")


class DetBorrowAug(DetAugmenter):
    """An `Augmenter` under which boxes stay where they are: one that resizes, casts or changes colours."""

    def __init__(self, augmenter: images.Augmenter) -> None:
        if not isinstance(augmenter, images.Augmenter):
            raise DTypeError(f"DetBorrowAug takes an Augmenter, but got {type(augmenter).__name__}.")
        if isinstance(augmenter, _MOVE_PIXELS):
            warnings.warn(
                f"Boxes do not follow their pixels under {type(augmenter).__name__}. "
                "Use DetRandomCropAug or DetHorizontalFlipAug.",
                stacklevel=2,
            )
        super().__init__()
        self.augmenter = augmenter

    def dumps(self) -> Any:
        """A list of the name, and of what the augmenter dumps."""
        return [type(self).__name__.lower(), self.augmenter.dumps()]

    def __call__(self, src: Any, label: Any) -> tuple[Any, Any]:
        return self.augmenter(src), label


class DetRandomSelectAug(DetAugmenter):
    """One of `aug_list`, drawn at each call, or with probability `skip_prob` none."""

    def __init__(self, aug_list: DetAugmenter | Sequence[DetAugmenter], skip_prob: float = 0) -> None:
        super().__init__()
        self.aug_list = list(aug_list) if isinstance(aug_list, Sequence) else [aug_list]
        for member in self.aug_list:
            if not isinstance(member, DetAugmenter):
                raise ArgumentError(f"aug_list takes DetAugmenters, but got {type(member).__name__}.")
        self.skip_prob = skip_prob

    def dumps(self) -> Any:
        """A list of the name, and of what each member dumps."""
        return [type(self).__name__.lower(), [member.dumps() for member in self.aug_list]]

    def __call__(self, src: Any, label: Any) -> tuple[Any, Any]:
        draws = rng.numpy_generator()
        if not self.aug_list or draws.random() < self.skip_prob:
            return src, label
        return self.aug_list[draws.integers(len(self.aug_list))](src, label)


class DetHorizontalFlipAug(DetAugmenter):
    """The mirror image, with probability `p`."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: Any, label: Any) -> tuple[Any, Any]:
        if rng.numpy_generator().random() >= self.p:
            return src, label
        return nd.flip(src, axis=1), boxes.mirrored(_objects(label))


class DetRandomCropAug(DetAugmenter):
    """A random part, with a share of the area in `area_range` and width over height in `aspect_ratio_range`.

    It shows more than `min_object_covered` of each object that it touches. Objects of which it shows at most
    `min_eject_coverage` are dropped, but one must stay. After `max_attempts` tries the image is left whole.
    """

    def __init__(
        self,
        min_object_covered: float = 0.1,
        aspect_ratio_range: Any = (0.75, 1.33),
        area_range: Any = (0.05, 1.0),
        min_eject_coverage: float = 0.3,
        max_attempts: int = 50,
    ) -> None:
        self.min_object_covered = min_object_covered
        self.aspect_ratio_range = _range("aspect_ratio_range", aspect_ratio_range)
        self.area_range = _range("area_range", area_range)
        self.min_eject_coverage = min_eject_coverage
        self.max_attempts = max_attempts
        super().__init__(
            min_object_covered=min_object_covered,
            aspect_ratio_range=self.aspect_ratio_range,
            area_range=self.area_range,
            min_eject_coverage=min_eject_coverage,
            max_attempts=max_attempts,
        )

    def __call__(self, src: Any, label: Any) -> tuple[Any, Any]:
        objects, (height, width), draws = _objects(label), src.shape[:2], rng.numpy_generator()
        for ratio, least, most in _heights(self, height * width):
            most = min(most, height, int((width + 0.49) / ratio))
            if least > most:
                continue
            h = int(draws.integers(least, most, endpoint=True))
            w = max(1, round(h * ratio))
            x, y = draws.integers([width - w, height - h], endpoint=True).tolist()
            window = boxes.window_of(x, y, w, h, src.shape)
            shown = boxes.coverage(objects, window)
            stays = shown > max(self.min_eject_coverage, 0)
            if stays.any() and shown[shown > 0].min() > self.min_object_covered:
                return images.fixed_crop(src, x, y, w, h), boxes.seen_through(objects[stays], window)
        return src, label


class DetRandomPadAug(DetAugmenter):
    """The image at a random place on a canvas of the colour `pad_val`.

    The canvas has `area_range` times its area, and width over height in `aspect_ratio_range`. If none of
    `max_attempts` such canvases holds the image, it is left as it is.
    """

    def __init__(
        self,
        aspect_ratio_range: Any = (0.75, 1.33),
        area_range: Any = (1.0, 3.0),
        max_attempts: int = 50,
        pad_val: Any = (128, 128, 128),
    ) -> None:
        self.aspect_ratio_range = _range("aspect_ratio_range", aspect_ratio_range)
        self.area_range = _range("area_range", area_range)
        self.max_attempts = max_attempts
        self.pad_val = tuple(np.ravel(pad_val).tolist())
        super().__init__(
            aspect_ratio_range=self.aspect_ratio_range,
            area_range=self.area_range,
            max_attempts=max_attempts,
            pad_val=self.pad_val,
        )

    def __call__(self, src: Any, label: Any) -> tuple[Any, Any]:
        (height, width, channels), draws = src.shape, rng.numpy_generator()
        for ratio, least, most in _heights(self, height * width):
            least = max(least, height, math.ceil((width - 0.49) / ratio))
            if least > most:
                continue
            h = int(draws.integers(least, most, endpoint=True))
            w = round(h * ratio)
            if min(h - height, w - width) < _LEAST_BORDER:
                continue
            x, y = draws.integers([w - width, h - height], endpoint=True).tolist()
            colour = np.resize(self.pad_val, channels).tolist()
            canvas = images.copyMakeBorder(src, y, h - height - y, x, w - width - x, values=colour)
            return canvas, boxes.seen_through(_objects(label), boxes.window_of(-x, -y, w, h, src.shape))
        return src, label


def _heights(augmenter: DetRandomCropAug | DetRandomPadAug, pixels: int) -> Iterator[tuple[float, int, int]]:
    """For each attempt an aspect ratio, and the least and greatest height that give an area in range."""
    for _ in range(augmenter.max_attempts):
        if ratio := float(rng.numpy_generator().uniform(*augmenter.aspect_ratio_range)):
            least, most = (round(math.sqrt(share * pixels / ratio)) for share in augmenter.area_range)
            yield ratio, max(least, 1), most


def _range(name: str, given: Any) -> tuple[float, float]:
    ends = tuple(np.array(given, object)) if np.ndim(given) else (given, given)
    if len(ends) != 2 or not 0 <= ends[0] <= ends[1]:
        raise ArgumentError(f"{name} must be a number or (least, most), none negative, but got {given!r}.")
    return ends[0], ends[1]


def _objects(label: Any) -> Array:
    objects = np.asarray(label)
    if objects.ndim != 2 or objects.shape[1] < 5:
        raise ShapeError(
            f"A label needs rows of (class, left, top, right, bottom), but has shape {objects.shape}."
        )
    return objects if objects.dtype.kind == "f" else objects.astype(np.float32)
