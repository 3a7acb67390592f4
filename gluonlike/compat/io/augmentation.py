"""What `ImageRecordIter` does to each image. Images are NumPy arrays of shape (height, width, channels)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gluonlike import image as images
from gluonlike import nd
from gluonlike.core import rng
from gluonlike.core.context import cpu
from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.image.color import EIGENVALUES, EIGENVECTORS

_SPLINE_ORDERS = {0: 0, 2: 3, 4: 5}
"""For `inter_method`. The others warp linearly."""


@dataclass(frozen=True)
class Geometry:
    """In this order: resize the shorter side, warp, pad, and crop."""

    resize: int = -1
    rotate: int = -1
    max_rotate_angle: int = 0
    max_shear_ratio: float = 0
    max_aspect_ratio: float = 0
    min_aspect_ratio: float | None = None
    max_random_scale: float = 1
    min_random_scale: float = 1
    max_img_size: float = 1e10
    min_img_size: float = 0
    pad: int = 0
    fill_value: int = 255
    rand_crop: bool = False
    random_resized_crop: bool = False
    max_random_area: float = 1
    min_random_area: float = 1
    max_crop_size: int = -1
    min_crop_size: int = -1
    inter_method: int = 1

    def __post_init__(self) -> None:
        if min(self._aspect_ratios) <= 0:
            raise ArgumentError(f"Aspect ratios must be positive, but range over {self._aspect_ratios}.")
        if self._crops_squares and not 0 < self.min_crop_size <= self.max_crop_size:
            raise ArgumentError("min_crop_size and max_crop_size must both be given, the smaller first.")
        if self.random_resized_crop and (self.rand_crop or self._crops_squares or self._scales != (1, 1)):
            raise ArgumentError(
                "random_resized_crop replaces rand_crop, the crop sizes and the random scales."
            )

    def __call__(self, image: Array, size: tuple[int, int]) -> Array:
        """`image` at `size`, which is (width, height)."""
        draws = rng.numpy_generator()
        if self.resize > 0:
            image = images.resize_short(_wrapped(image), self.resize, self.inter_method).asnumpy()
        image = self._warped(image, draws)
        if self.pad:
            image = np.pad(image, [(self.pad,) * 2] * 2 + [(0, 0)], constant_values=self.fill_value)
        areas, ratios = (self.min_random_area, self.max_random_area), self._aspect_ratios
        if self.random_resized_crop and (areas, ratios) != ((1, 1), (1, 1)):
            return images.random_size_crop(_wrapped(image), size, areas, ratios, self.inter_method)[
                0
            ].asnumpy()
        if self._crops_squares:
            side = int(draws.integers(self.min_crop_size, self.max_crop_size, endpoint=True))
            if self.max_crop_size > min(image.shape[:2]):
                raise ShapeError(f"max_crop_size is {self.max_crop_size}, but an image is {image.shape[:2]}.")
            return self._resized(self._cropped(image, side, side, draws), *size)
        width, height = size
        if image.shape[0] < height:
            image = self._resized(image, image.shape[1] * height // image.shape[0], height)
        if image.shape[1] < width:
            image = self._resized(image, width, image.shape[0] * width // image.shape[1])
        return self._cropped(image, width, height, draws)

    @property
    def _aspect_ratios(self) -> tuple[float, float]:
        if self.min_aspect_ratio is None:
            return 1 - self.max_aspect_ratio, 1 + self.max_aspect_ratio
        return self.min_aspect_ratio, self.max_aspect_ratio

    @property
    def _scales(self) -> tuple[float, float]:
        return self.min_random_scale, self.max_random_scale

    @property
    def _crops_squares(self) -> bool:
        return (self.min_crop_size, self.max_crop_size) != (-1, -1)

    def _resized(self, image: Array, width: int, height: int) -> Array:
        return images.imresize(_wrapped(image), width, height, self.inter_method).asnumpy()

    def _cropped(self, image: Array, width: int, height: int, draws: "np.random.Generator") -> Array:
        room = np.subtract(image.shape[:2], (height, width))
        top, left = draws.integers(room, endpoint=True) if self.rand_crop else room // 2
        return image[top : top + height, left : left + width]

    def _warped(self, image: Array, draws: "np.random.Generator") -> Array:
        ratios = (1, 1) if self.random_resized_crop else self._aspect_ratios
        changes = self.rotate > 0, self.max_rotate_angle, self.max_shear_ratio, self.min_img_size
        if not any(changes) and self._scales == ratios == (1, 1) and self.max_img_size >= max(image.shape):
            return image
        from scipy import ndimage

        degrees = draws.integers(-self.max_rotate_angle, self.max_rotate_angle, endpoint=True)
        angle = math.radians(self.rotate if self.rotate > 0 else degrees)
        shear = draws.uniform(-self.max_shear_ratio, self.max_shear_ratio)
        scale, ratio = (draws.uniform(min(ends), max(ends)) for ends in (self._scales, ratios))
        across = 2 * scale / (1 + ratio)
        # These matrices map (row, column).
        stretch = np.array([[across * ratio, 0], [shear * across * ratio, across]])
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        back = np.linalg.inv(stretch @ turn)
        old_size = np.array(image.shape[:2])
        new_size = np.clip(scale * old_size, max(self.min_img_size, 1), self.max_img_size)
        offset, shape = (old_size - back @ new_size) / 2, tuple(new_size.astype(int))
        order = _SPLINE_ORDERS.get(self.inter_method, 1)
        planes = [
            ndimage.affine_transform(
                plane, back, offset, shape, float, order, "grid-constant", self.fill_value
            )
            for plane in np.moveaxis(image, 2, 0)
        ]
        return _as_bytes(np.stack(planes, axis=2))


@dataclass(frozen=True)
class Colors:
    """Random changes of colour. The unit of `random_h` is 2 degrees, and of the other two shifts 1/255."""

    brightness: float = 0
    contrast: float = 0
    saturation: float = 0
    random_h: int = 0
    random_s: int = 0
    random_l: int = 0
    pca_noise: float = 0

    def __call__(self, image: Array) -> Array:
        if self == Colors():
            return image
        colors = image[..., :3] if image.shape[2] > 1 else image.repeat(3, axis=2)
        if self.brightness or self.contrast or self.saturation:
            jitter = images.ColorJitterAug(self.brightness, self.contrast, self.saturation)
            colors = jitter(_wrapped(colors)).asnumpy().clip(0, 255)
        draws = rng.numpy_generator()
        if self.random_h or self.random_s or self.random_l:
            shifts = draws.uniform(-1, 1, 3) * [self.random_h / 180, self.random_s / 255, self.random_l / 255]
            colors = shift_hsl(colors / np.float32(255), *shifts.tolist()) * 255
        colors = colors + np.dot(EIGENVECTORS, draws.normal(0, self.pca_noise, 3) * EIGENVALUES)
        if image.shape[2] == 1:
            return _as_bytes(colors.mean(axis=2, keepdims=True))
        return np.concatenate([_as_bytes(colors), image[..., 3:]], axis=2)


def shift_hsl(rgb: Array, turns: float, saturation: float, lightness: float) -> Array:
    """Add to the hue, saturation and lightness of colours whose channels run from 0 to 1."""
    red, green, blue = np.split(rgb, 3, axis=-1)
    highest, lowest = rgb.max(axis=-1, keepdims=True), rgb.min(axis=-1, keepdims=True)
    chroma, light = highest - lowest, (highest + lowest) / 2
    step = np.maximum(chroma, 1e-6)
    sextants = (green - blue) / step, (blue - red) / step + 2, (red - green) / step + 4
    hue = np.select([highest == red, highest == green], sextants[:2], sextants[2]) + 6 * turns
    vividness = np.clip(chroma / np.maximum(1 - abs(2 * light - 1), 1e-6) + saturation, 0, 1)
    light = np.clip(light + lightness, 0, 1)
    phase = (2 * hue + np.array([0, 8, 4], rgb.dtype)) % 12
    return light - vividness * np.minimum(light, 1 - light) * np.clip(np.minimum(phase - 3, 9 - phase), -1, 1)


@dataclass(frozen=True)
class Normalization:
    """`((image - mean) * contrast + illumination) * scale / std`, with those two drawn for each image."""

    mean_r: float = 0
    mean_g: float = 0
    mean_b: float = 0
    mean_a: float = 0
    std_r: float = 1
    std_g: float = 1
    std_b: float = 1
    std_a: float = 1
    scale: float = 1
    max_random_contrast: float = 0
    max_random_illumination: float = 0

    def __post_init__(self) -> None:
        if 0 in (self.std_r, self.std_g, self.std_b, self.std_a):
            raise ArgumentError("Images are divided by std_r, std_g, std_b and std_a, so none can be 0.")

    def __call__(self, planes: Array, mean_image: Array | None) -> Array:
        """`planes` has shape (channels, height, width). A `mean_image` replaces the channels' means."""
        by_channel = [
            (self.mean_r, self.mean_g, self.mean_b, self.mean_a),
            (self.std_r, self.std_g, self.std_b, self.std_a),
        ]
        mean, std = np.array(by_channel, np.float32)[:, : len(planes), None, None]
        first, second = rng.numpy_generator().uniform(-1, 1, 2).tolist()
        factor = self.scale / std
        values = planes - (mean if mean_image is None else mean_image)
        values *= (1 + first * self.max_random_contrast) * factor
        values += second * self.max_random_illumination * factor
        return values


def _wrapped(image: Array) -> Any:
    return nd.array(image, cpu(), image.dtype)


def _as_bytes(values: Array) -> Array:
    return np.rint(values).clip(0, 255).astype(np.uint8)
