"""Random changes of colour. `grey` is `0.299 * red + 0.587 * green + 0.114 * blue`."""

from typing import Any

from gluonlike.nn import HybridBlock


class RandomBrightness(HybridBlock):
    """`f * x` for shape (height, width, channels), with `f >= 0` drawn evenly within `1 ± brightness`."""

    def __init__(self, brightness: float) -> None:
        super().__init__()
        self._factors = _around_one(brightness)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_brightness(x, *self._factors)


class RandomContrast(HybridBlock):
    """`f * x + (1 - f) * mean(grey)` for shape (height, width, 3), with `f >= 0` within `1 ± contrast`."""

    def __init__(self, contrast: float) -> None:
        super().__init__()
        self._factors = _around_one(contrast)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_contrast(x, *self._factors)


class RandomSaturation(HybridBlock):
    """`f * x + (1 - f) * grey` for shape (height, width, 3), with `f >= 0` within `1 ± saturation`."""

    def __init__(self, saturation: float) -> None:
        super().__init__()
        self._factors = _around_one(saturation)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_saturation(x, *self._factors)


class RandomHue(HybridBlock):
    """The hues of an image (height, width, 3), moved by up to `hue` turns of the colour wheel either way."""

    def __init__(self, hue: float) -> None:
        super().__init__()
        self._factors = _around_one(hue)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_hue(x, *self._factors)


class RandomColorJitter(HybridBlock):
    """Random brightness, contrast, saturation and hue, in a random order, for shape (height, width, 3)."""

    def __init__(
        self, brightness: float = 0, contrast: float = 0, saturation: float = 0, hue: float = 0
    ) -> None:
        super().__init__()
        self._strengths = brightness, contrast, saturation, hue

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_color_jitter(x, *self._strengths)


class RandomLighting(HybridBlock):
    """An image (height, width, 3) on a scale to 255, plus one random colour, as AlexNet was trained.

    The colour mixes the principal components of ImageNet's pixels, with normal weights of deviation `alpha`.
    """

    def __init__(self, alpha: float) -> None:
        super().__init__()
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_lighting(x, self._alpha)


def _around_one(amount: float) -> tuple[float, float]:
    return max(0, 1 - amount), 1 + amount
