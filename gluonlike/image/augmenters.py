"""Augmenters: objects that change an image of shape (height, width, channels) when called on it."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.core import rng
from gluonlike.core.numpy_mode import is_library_code, nd_code, users_code
from gluonlike.image import geometry
from gluonlike.image.color import as_float, beside, color_normalize, mix_channels, require_rgb
from gluonlike.image.geometry import Size
from gluonlike.ops.image.recoloring import LUMA

_TO_YIQ = np.array([LUMA, [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
_FROM_YIQ = np.array([[1.0, 0.956, 0.621], [1.0, -0.272, -0.647], [1.0, -1.107, 1.705]])
_GREY = 0.21, 0.72, 0.07


class Augmenter:
    """Base of augmenters. A subclass defines `__call__`, and passes on the settings that `dumps` shows."""

    def __init_subclass__(cls) -> None:
        if is_library_code(cls) and "__call__" in vars(cls):
            cls.__call__ = nd_code(cls.__call__)  # type: ignore[method-assign]

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = {
            name: np.asarray(value).tolist()
            if isinstance(value, nd.NDArray | np.ndarray | np.generic)
            else value
            for name, value in kwargs.items()
        }

    def dumps(self) -> Any:
        """The name and the settings, as JSON."""
        return json.dumps([type(self).__name__.lower(), self._kwargs])

    def __call__(self, src: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __call__.")


class _Group(Augmenter):
    def __init__(self, ts: Sequence[Augmenter]) -> None:
        super().__init__()
        self.ts = ts

    def dumps(self) -> Any:
        """A list of the name, and of what each member dumps."""
        return [type(self).__name__.lower(), [member.dumps() for member in self.ts]]


class SequentialAug(_Group):
    """The augmenters `ts`, one after another."""

    def __call__(self, src: Any) -> Any:
        for member in self.ts:
            src = users_code(member.__call__)(src)
        return src


class RandomOrderAug(_Group):
    """The augmenters `ts`, in a new order at each call."""

    def __call__(self, src: Any) -> Any:
        for index in rng.numpy_generator().permutation(len(self.ts)):
            src = users_code(self.ts[index].__call__)(src)
        return src


class _Sized(Augmenter):
    def __init__(self, size: Any, interp: int = 2) -> None:
        super().__init__(size=size, interp=interp)
        self.size, self.interp = size, interp


class ResizeAug(_Sized):
    """`resize_short` to `size`."""

    def __call__(self, src: Any) -> Any:
        return geometry.resize_short(src, self.size, self.interp)


class ForceResizeAug(_Sized):
    """`imresize` to `size`, which is (width, height)."""

    def __call__(self, src: Any) -> Any:
        width, height = self.size
        return geometry.imresize(src, width, height, self.interp)


class RandomCropAug(_Sized):
    """`random_crop` to `size`, which is (width, height)."""

    def __call__(self, src: Any) -> Any:
        return geometry.random_crop(src, self.size, self.interp)[0]


class CenterCropAug(_Sized):
    """`center_crop` to `size`, which is (width, height)."""

    def __call__(self, src: Any) -> Any:
        return geometry.center_crop(src, self.size, self.interp)[0]


class RandomSizedCropAug(Augmenter):
    """`random_size_crop` with these settings. `min_area` is the old name of `area`."""

    def __init__(
        self,
        size: Size,
        area: float | Sequence[float],
        ratio: Sequence[float],
        interp: int = 2,
        *,
        min_area: float | None = None,
    ) -> None:
        area = area if min_area is None else min_area
        super().__init__(size=size, area=area, ratio=ratio, interp=interp)
        self.size, self.area, self.ratio, self.interp = size, area, ratio, interp

    def __call__(self, src: Any) -> Any:
        return geometry.random_size_crop(src, self.size, self.area, self.ratio, self.interp)[0]


class HorizontalFlipAug(Augmenter):
    """The mirror image, with probability `p`."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: Any) -> Any:
        return nd.flip(src, axis=1) if rng.numpy_generator().random() < self.p else src


class CastAug(Augmenter):
    """The image in the element type `typ`."""

    def __init__(self, typ: Any = "float32") -> None:
        super().__init__(type=np.dtype(typ).name)
        self.typ = typ

    def __call__(self, src: Any) -> Any:
        return src.astype(self.typ)


class BrightnessJitterAug(Augmenter):
    """`f * src`, with `f` drawn evenly within `1 ± brightness`."""

    def __init__(self, brightness: float) -> None:
        super().__init__(brightness=brightness)
        self.brightness = brightness

    def __call__(self, src: Any) -> Any:
        return as_float(src) * (1 + _within(self.brightness))


class ContrastJitterAug(Augmenter):
    """`f * src + (1 - f) * mean(grey)`, with `f` drawn evenly within `1 ± contrast`."""

    def __init__(self, contrast: float) -> None:
        super().__init__(contrast=contrast)
        self.contrast = contrast

    def __call__(self, src: Any) -> Any:
        factor = 1 + _within(self.contrast)
        return as_float(src) * factor + mix_channels(src, [LUMA]).mean() * (1 - factor)


class SaturationJitterAug(Augmenter):
    """`f * src + (1 - f) * grey`, with `f` drawn evenly within `1 ± saturation`."""

    def __init__(self, saturation: float) -> None:
        super().__init__(saturation=saturation)
        self.saturation = saturation

    def __call__(self, src: Any) -> Any:
        factor = 1 + _within(self.saturation)
        return mix_channels(src, factor * np.eye(3) + (1 - factor) * np.array(LUMA))


class HueJitterAug(Augmenter):
    """The colours turned about the grey axis of YIQ, by an angle drawn evenly within `±hue * pi`."""

    def __init__(self, hue: float) -> None:
        super().__init__(hue=hue)
        self.hue = hue

    def __call__(self, src: Any) -> Any:
        angle = _within(self.hue) * math.pi
        cos, sin = math.cos(angle), math.sin(angle)
        return mix_channels(src, _FROM_YIQ @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]) @ _TO_YIQ)


class ColorJitterAug(RandomOrderAug):
    """Those of the jitters of brightness, contrast and saturation that are above 0, in a random order."""

    def __init__(self, brightness: float, contrast: float, saturation: float) -> None:
        kinds = BrightnessJitterAug, ContrastJitterAug, SaturationJitterAug
        amounts = brightness, contrast, saturation
        super().__init__([kind(amount) for kind, amount in zip(kinds, amounts, strict=True) if amount > 0])


class LightingAug(Augmenter):
    """`src + eigvec @ (alpha * eigval)`, with three normal draws `alpha` of deviation `alphastd`."""

    def __init__(self, alphastd: float, eigval: Any, eigvec: Any) -> None:
        super().__init__(alphastd=alphastd, eigval=eigval, eigvec=eigvec)
        self.alphastd, self.eigval, self.eigvec = alphastd, eigval, eigvec

    def __call__(self, src: Any) -> Any:
        require_rgb(src)
        src, alpha = as_float(src), rng.numpy_generator().normal(0, self.alphastd, 3)
        return src + beside(src, np.asarray(self.eigvec) @ (alpha * np.asarray(self.eigval)))


class RandomGrayAug(Augmenter):
    """With probability `p`, `0.21 * red + 0.72 * green + 0.07 * blue` in all three channels."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: Any) -> Any:
        return mix_channels(src, [_GREY] * 3) if rng.numpy_generator().random() < self.p else as_float(src)


class ColorNormalizeAug(Augmenter):
    """`color_normalize` with `mean` and `std`."""

    def __init__(self, mean: Any, std: Any) -> None:
        super().__init__(mean=mean, std=std)
        self.mean, self.std = (None if values is None else nd.array(values) for values in (mean, std))

    def __call__(self, src: Any) -> Any:
        return color_normalize(src, self.mean, self.std)


def _within(limit: float) -> float:
    return float(rng.numpy_generator().uniform(-1, 1)) * limit
