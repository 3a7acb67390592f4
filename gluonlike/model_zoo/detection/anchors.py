"""Anchors: the boxes that SSD's predictions start from, as middle x, middle y, width and height in pixels."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonlike import nn
from gluonlike.errors import ArgumentError

VARIANCES = (0.1, 0.1, 0.2, 0.2)
"""The units of a predicted offset: for the moves in x and y, and the logarithms of the growth."""


class AnchorGrid(nn.HybridBlock):
    """An anchor of each of `shapes` (width, height) around `(position + 0.5) * step`, for every position.

    Features (batch, channels, rows, columns) give anchors (1, rows * columns * len(shapes), 4). They are cut
    from a table of `cells` rows and columns, which is saved with the parameters and bounds the image's size.
    """

    def __init__(
        self, step: float, shapes: Sequence[tuple[float, float]], cells: int = 128, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        sizes = np.asarray(shapes, np.float64)
        if sizes.ndim != 2 or sizes.shape[1] != 2 or not (sizes.min() > 0 and step > 0 and cells > 0):
            raise ArgumentError(
                "AnchorGrid expects a positive step, pairs of a positive width and height, and a cell or "
                f"more, but got step={step}, shapes={shapes} and cells={cells}."
            )
        self.per_position = len(sizes)
        middles = (np.arange(cells) + 0.5) * step
        table = np.empty((cells, cells, len(sizes), 4), np.float32)
        table[..., 0], table[..., 1], table[..., 2:] = middles[:, None], middles[:, None, None], sizes
        self.anchors = self.params.get_constant("anchors", table.reshape(1, 1, cells, cells, -1))

    def hybrid_forward(self, F: Any, features: Any, anchors: Any) -> Any:
        return F.slice_like(anchors, features, axes=(2, 3)).reshape((1, -1, 4))


def stretched(size: float, ratio: float) -> tuple[float, float]:
    """The width and height with the area of a square of `size`, and a width `ratio` times the height."""
    return size * math.sqrt(ratio), size / math.sqrt(ratio)


def anchor_grids(
    steps: Sequence[float], sizes: Sequence[float], ratios: Sequence[Sequence[float]]
) -> list[AnchorGrid]:
    """The anchors of the SSD paper, for feature maps whose positions are `steps` pixels apart.

    Map `i` has a square of `sizes[i]`, a square of `sqrt(sizes[i] * sizes[i + 1])`, and the first square
    stretched to each of `ratios[i]`. There is thus one size more than there are steps.
    """
    if not len(steps) == len(ratios) == len(sizes) - 1:
        raise ArgumentError(
            f"{len(steps)} steps need as many lists of ratios and one size more, "
            f"but got {len(ratios)} lists and {len(sizes)} sizes."
        )
    if not all(number > 0 for number in itertools.chain(sizes, *ratios)):
        raise ArgumentError(f"Sizes and ratios must be positive, but got {sizes} and {ratios}.")
    grids = []
    for level, (size, next_size) in enumerate(itertools.pairwise(sizes)):
        between = math.sqrt(size * next_size)
        shapes = [(size, size), (between, between), *(stretched(size, ratio) for ratio in ratios[level])]
        # The tables have the sizes of those in GluonCV's checkpoints.
        grids.append(AnchorGrid(steps[level], shapes, cells=max(128 >> level, 16)))
    return grids


def to_corners(F: Any, anchors: Any) -> Any:
    """Left, top, right and bottom, in the same shape (1, anchors, 4)."""
    middles, sizes = F.split(anchors, num_outputs=2, axis=2)
    return F.concat(middles - sizes / 2, middles + sizes / 2, dim=2)
