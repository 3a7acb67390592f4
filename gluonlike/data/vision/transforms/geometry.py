"""Transforms that move pixels. A size is (width, height) or one number. `imresize` lists the methods."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

from gluonlike import image
from gluonlike.core import rng
from gluonlike.data.vision.transforms.composing import check_probability
from gluonlike.errors import ArgumentError
from gluonlike.nn import Block, HybridBlock


class Resize(HybridBlock):
    """Shape ([batch,] height, width, channels) at `size`: with `keep_ratio`, that of the shorter side."""

    def __init__(self, size: int | Sequence[int], keep_ratio: bool = False, interpolation: int = 1) -> None:
        super().__init__()
        self._size, self._keep_ratio, self._interpolation = size, keep_ratio, interpolation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.resize(x, self._size, self._keep_ratio, self._interpolation)


class CropResize(HybridBlock):
    """`image[y : y + height, x : x + width]` of shape ([batch,] height, width, channels), at `size`."""

    def __init__(
        self,
        x: int,
        y: int,
        width: int,
        height: int,
        size: int | Sequence[int] | None = None,
        interpolation: int | None = None,
    ) -> None:
        super().__init__()
        self._box, self._size, self._interpolation = (x, y, width, height), size, interpolation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        part = F.image.crop(x, *self._box)
        return part if self._size is None else F.image.resize(part, self._size, False, self._interpolation)


class CenterCrop(Block):
    """The middle of an image (height, width, channels), enlarged to `size` if the image is too small."""

    def __init__(self, size: int | Sequence[int], interpolation: int = 1) -> None:
        super().__init__()
        self._size, self._interpolation = _pair(size), interpolation

    def forward(self, x: Any) -> Any:
        return image.center_crop(x, self._size, self._interpolation)[0]


class RandomResizedCrop(Block):
    """A random part of an image (height, width, channels), resized to `size`.

    Its share of the area is in the range `scale`, and its width over its height in the range `ratio`.
    """

    def __init__(
        self,
        size: int | Sequence[int],
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: int = 1,
    ) -> None:
        super().__init__()
        self._size, self._scale, self._ratio, self._interpolation = _pair(size), scale, ratio, interpolation

    def forward(self, x: Any) -> Any:
        return image.random_size_crop(x, self._size, self._scale, self._ratio, self._interpolation)[0]


class RandomFlipLeftRight(HybridBlock):
    """`x[:, ::-1]` half of the time, for shape (height, width, channels)."""

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_flip_left_right(x)


class RandomFlipTopBottom(HybridBlock):
    """`x[::-1]` half of the time, for shape (height, width, channels)."""

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_flip_top_bottom(x)


class Rotate(Block):
    """`image.imrotate`, for floats of shape ([batch,] channels, height, width), as `ToTensor` gives."""

    def __init__(self, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False) -> None:
        super().__init__()
        self._degrees, self._zoom = rotation_degrees, (zoom_in, zoom_out)

    def forward(self, x: Any) -> Any:
        return image.imrotate(x, self._degrees, *self._zoom)


class RandomRotation(Block):
    """With probability `rotate_with_proba`, `Rotate` by an angle drawn evenly between the two limits."""

    def __init__(
        self,
        angle_limits: Sequence[float],
        zoom_in: bool = False,
        zoom_out: bool = False,
        rotate_with_proba: float = 1.0,
    ) -> None:
        super().__init__()
        if len(angle_limits) != 2 or angle_limits[0] > angle_limits[1]:
            raise ArgumentError(f"angle_limits must be (lowest, highest), but got {angle_limits}.")
        check_probability("rotate_with_proba", rotate_with_proba)
        self._limits, self._zoom, self._probability = angle_limits, (zoom_in, zoom_out), rotate_with_proba

    def forward(self, x: Any) -> Any:
        if rng.numpy_generator().random() >= self._probability:
            return x
        return image.random_rotate(x, self._limits, *self._zoom)


def _pair(size: Any) -> Any:
    return (size, size) if isinstance(size, Integral) else size
