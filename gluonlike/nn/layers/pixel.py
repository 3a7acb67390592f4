"""Reflection padding and pixel shuffle (sub-pixel upsampling) layers."""

import math
from collections.abc import Sequence
from typing import Any

from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.nn.hybrid_block import HybridBlock
from gluonlike.nn.layers.base import LAYOUTS_1D, LAYOUTS_2D, LAYOUTS_3D, Sizes, SpatialLayer, positive


class ReflectionPad2D(HybridBlock):
    """Mirrors the pixels next to each edge outwards: `[a, b, c]` padded by 1 is `[b, a, b, c, b]`.

    (batch, channels, height, width) becomes (batch, channels, height + 2 * padding, width + 2 * padding).
    `padding` may instead be eight widths: before and after each of the four axes.
    """

    def __init__(self, padding: int | Sequence[int] = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._padding = tuple(padding) if isinstance(padding, Sequence) else (0,) * 4 + (padding,) * 4
        if len(self._padding) != 8 or min(self._padding) < 0:
            raise ArgumentError(
                f"{self._title()} expects one or eight widths of zero or more, but got {padding!r}."
            )

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.pad(x, mode="reflect", pad_width=self._padding)


class _PixelShuffle(SpatialLayer):
    """Spreads each run of `prod(factor)` channels over a block of pixels, in row-major order."""

    def __init__(self, factor: Sizes, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._factors = tuple(positive(self, "factor", each) for each in self._per_axis("factor", factor))

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        try:
            return self._shuffled(F, x)
        except (ShapeError, ArgumentError):
            raise ShapeError(
                f"expects input in layout {self._layouts[0]} with a multiple of {math.prod(self._factors)} "
                f"channels, but got shape {x.shape}."
            ) from None

    def _shuffled(self, F: Any, x: Any) -> Any:
        # Reshape's codes keep the graph free of sizes: 0 and -2 keep axes, -4 splits one, -3 merges two.
        rank = len(self._factors)
        runs = F.reshape(x, (0, -4, -1, math.prod(self._factors), -2))
        for done in range(rank - 1):
            runs = F.reshape(runs, (*[0] * (2 + done), -4, self._factors[done], -1, -2))
        pairs = [axis for place in range(2, 2 + rank) for axis in (place + rank, place)]
        return F.reshape(F.transpose(runs, (0, 1, *pairs)), (0, 0, *[-3] * rank))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._factors if len(self._factors) > 1 else self._factors[0]})"


class PixelShuffle1D(_PixelShuffle):
    """From (batch, channels * f, width) to (batch, channels, width * f), for a `factor` f.

    `y[n, c, w * f + i] = x[n, c * f + i, w]`.
    """

    _layouts = LAYOUTS_1D


class PixelShuffle2D(_PixelShuffle):
    """From (batch, channels * f * g, height, width) to (batch, channels, height * f, width * g).

    `factor` is (f, g), or one number for both.
    `y[n, c, h * f + i, w * g + j] = x[n, (c * f + i) * g + j, h, w]`.
    """

    _layouts = LAYOUTS_2D


class PixelShuffle3D(_PixelShuffle):
    """From (batch, channels * e * f * g, depth, height, width) to (batch, channels, depth * e, height * f,
    width * g).

    `factor` is (e, f, g), or one number for all.
    `y[n, c, d * e + i, h * f + j, w * g + k] = x[n, ((c * e + i) * f + j) * g + k, d, h, w]`.
    """

    _layouts = LAYOUTS_3D

    def _shuffled(self, F: Any, x: Any) -> Any:
        # One axis at a time, from the last, because MXNet cannot transpose more than six axes in an export.
        for place in 2, 1, 0:
            runs = F.reshape(x, (0, -4, -1, self._factors[place], -2))
            moved = F.transpose(runs, (0, 1, *range(3, 4 + place), 2, *range(4 + place, 6)))
            x = F.reshape(moved, (*[0] * (2 + place), -3, -2))
        return x
