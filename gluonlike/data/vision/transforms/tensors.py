"""Transforms from images to what a network takes."""

from collections.abc import Sequence
from typing import Any

from gluonlike.nn import HybridBlock


class Cast(HybridBlock):
    """`x` in the element type `dtype`, at any shape."""

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__()
        self._dtype = dtype

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.cast(x, self._dtype)


class ToTensor(HybridBlock):
    """`x / 255` in float32, from ([batch,] height, width, channels) to ([batch,] channels, height, width)."""

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.to_tensor(x)


class Normalize(HybridBlock):
    """`(x - mean) / std` for shape ([batch,] channels, height, width). Either may vary by channel."""

    def __init__(self, mean: float | Sequence[float] = 0.0, std: float | Sequence[float] = 1.0) -> None:
        super().__init__()
        self._mean, self._std = mean, std

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.normalize(x, self._mean, self._std)
