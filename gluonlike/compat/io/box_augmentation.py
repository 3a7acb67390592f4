"""What `ImageDetRecordIter` does to an image, a NumPy array (height, width, channels), and to its objects."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gluonlike import image as images
from gluonlike import nd
from gluonlike.compat.io import boxes
from gluonlike.compat.io.augmentation import Colors
from gluonlike.core import rng
from gluonlike.core.context import cpu
from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError
from gluonlike.support.checks import check_choice, check_count


class _Sampler(NamedTuple):
    """One way to crop. All but `trials` are ranges."""

    scales: Array
    aspect_ratios: Array
    overlaps: Array
    sample_coverages: Array
    object_coverages: Array
    trials: int

    def draw(self, height: int, width: int) -> tuple[int, int, int, int]:
        """The left, top, width and height of a crop, in pixels."""
        draws = rng.numpy_generator()
        scale = max(draws.uniform(*self.scales), 1e-6)
        least, most = self.aspect_ratios * height / width
        least, most = max(least, scale**2), min(most, scale**-2)
        stretch = math.sqrt(least + draws.random() * (most - least))
        w, h = (
            max(1, int(side * min(1, scale * k))) for side, k in ((width, stretch), (height, 1 / stretch))
        )
        x, y = draws.integers([width - w, height - h], endpoint=True).tolist()
        return x, y, w, h

    def accepts(self, objects: Array, window: list[float]) -> bool:
        """Whether some object is within all three ranges."""
        shared, area = boxes.shared_areas(objects, window), boxes.areas(np.array(window))
        union = area + boxes.areas(objects[:, boxes.BOX]) - shared
        measures = np.minimum([shared / union, shared / area, boxes.coverage(objects, window)], 1)
        least, most = np.array([self.overlaps, self.sample_coverages, self.object_coverages]).T[..., None]
        return bool(((least <= measures) & (measures <= most)).all(axis=0).any())


@dataclass(frozen=True)
class Cropping:
    """With `rand_crop_prob`, samplers are tried in a random order until one finds a crop with an object."""

    rand_crop_prob: float = 0
    num_crop_sampler: int = 1
    min_crop_scales: Any = 0
    max_crop_scales: Any = 1
    min_crop_aspect_ratios: Any = 1
    max_crop_aspect_ratios: Any = 1
    min_crop_overlaps: Any = 0
    max_crop_overlaps: Any = 1
    min_crop_sample_coverages: Any = 0
    max_crop_sample_coverages: Any = 1
    min_crop_object_coverages: Any = 0
    max_crop_object_coverages: Any = 1
    max_crop_trials: Any = 25
    crop_emit_mode: str = "center"
    emit_overlap_thresh: float = 0.3

    def __post_init__(self) -> None:
        check_count("num_crop_sampler", self.num_crop_sampler)
        check_choice("crop_emit_mode", self.crop_emit_mode, ["center", "overlap"])
        ranges = [self._ranges(name) for name in _Sampler._fields[:-1]]
        trials = self._per_sampler("max_crop_trials").astype(int)
        vars(self)["_samplers"] = [_Sampler(*each) for each in zip(*ranges, trials, strict=True)]

    def __call__(self, image: Array, objects: Array) -> tuple[Array, Array]:
        draws, samplers = rng.numpy_generator(), vars(self)["_samplers"]
        if draws.random() >= self.rand_crop_prob:
            return image, objects
        for number in draws.permutation(len(samplers)):
            for _ in range(samplers[number].trials):
                x, y, w, h = samplers[number].draw(*image.shape[:2])
                window = boxes.window_of(x, y, w, h, image.shape)
                kept = objects[self._stays(objects, window)]
                if not len(objects) or (len(kept) and samplers[number].accepts(objects, window)):
                    return image[y : y + h, x : x + w], boxes.seen_through(kept, window)
        return image, objects

    def _stays(self, objects: Array, window: list[float]) -> Any:
        if self.crop_emit_mode == "overlap":
            return boxes.coverage(objects, window) > self.emit_overlap_thresh
        centres = (objects[:, 1:3] + objects[:, 3:5]) / 2
        return ((window[:2] <= centres) & (centres < window[2:])).all(axis=1)

    def _ranges(self, name: str) -> Array:
        least, most = self._per_sampler(f"min_crop_{name}"), self._per_sampler(f"max_crop_{name}")
        if (least < 0).any() or (least > most).any():
            raise ArgumentError(
                f"min_crop_{name} must be from 0 to max_crop_{name}, but got {least} and {most}."
            )
        return np.stack([least, most], axis=1)

    def _per_sampler(self, name: str) -> Array:
        values = np.array(getattr(self, name), float).ravel()
        if values.size not in (1, self.num_crop_sampler):
            raise ArgumentError(
                f"num_crop_sampler is {self.num_crop_sampler}, but {name} has {values.size} values."
            )
        return np.resize(values, self.num_crop_sampler)


@dataclass(frozen=True)
class Recoloring:
    """Each change has a chance of its own. The units are those of `Colors`."""

    max_random_hue: int = 0
    random_hue_prob: float = 0
    max_random_saturation: int = 0
    random_saturation_prob: float = 0
    max_random_illumination: int = 0
    random_illumination_prob: float = 0
    max_random_contrast: float = 0
    random_contrast_prob: float = 0

    def __call__(self, image: Array) -> Array:
        draws = rng.numpy_generator()
        hue, saturation, light, contrast = draws.random(4).tolist()
        image = Colors(
            random_h=self.max_random_hue * (hue < self.random_hue_prob),
            random_s=self.max_random_saturation * (saturation < self.random_saturation_prob),
            random_l=self.max_random_illumination * (light < self.random_illumination_prob),
        )(image)
        if contrast < self.random_contrast_prob:
            factor = 1 + draws.uniform(-1, 1) * self.max_random_contrast
            image = np.rint(image * factor).clip(0, 255).astype(np.uint8)
        return image


@dataclass(frozen=True)
class Framing:
    """The steps around the crop: `resize`, mirroring and padding before it, and `resize_mode` after."""

    resize: int = -1
    rand_mirror_prob: float = 0
    rand_pad_prob: float = 0
    max_pad_scale: float = 1
    fill_value: int = 127
    resize_mode: str = "force"
    inter_method: int = 1

    def __post_init__(self) -> None:
        check_choice("resize_mode", self.resize_mode, ["force", "shrink", "fit"])
        if self.max_pad_scale < 1:
            raise ArgumentError(f"max_pad_scale must be 1 or more, but got {self.max_pad_scale}.")

    def scaled(self, image: Array) -> Array:
        if self.resize <= 0:
            return image
        return images.resize_short(nd.array(image, cpu(), "uint8"), self.resize, self.inter_method).asnumpy()

    def mirrored_and_padded(self, image: Array, objects: Array) -> tuple[Array, Array]:
        draws = rng.numpy_generator()
        if draws.random() < self.rand_mirror_prob:
            image, objects = image[:, ::-1], boxes.mirrored(objects)
        if draws.random() >= self.rand_pad_prob:
            return image, objects
        size = np.array(image.shape[:2])
        h, w = (size * draws.uniform(1, self.max_pad_scale)).astype(int).tolist()
        top, left = draws.integers((h, w) - size, endpoint=True).tolist()
        canvas = np.full((h, w, image.shape[2]), self.fill_value, np.uint8)
        canvas[top : top + size[0], left : left + size[1]] = image
        return canvas, boxes.seen_through(objects, boxes.window_of(-left, -top, w, h, image.shape))

    def fitted(self, image: Array, height: int, width: int) -> Array:
        """`image` at this size, or within it if `resize_mode` keeps its proportions."""
        h, w = image.shape[:2]
        if self.resize_mode == "shrink" and h <= height and w <= width:
            return image
        if self.resize_mode != "force":
            height, width = max(1, min(height, h * width // w)), max(1, min(width, w * height // h))
        return images.imresize(nd.array(image, cpu(), "uint8"), width, height, self.inter_method).asnumpy()
