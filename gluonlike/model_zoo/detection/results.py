"""From a detector's output to the objects in the original image."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonlike import nn
from gluonlike.core.context import Context, cpu
from gluonlike.core.types import Array
from gluonlike.errors import ShapeError
from gluonlike.model_zoo.detection.ssd import SSD
from gluonlike.model_zoo.detection.uncapped import uncapped
from gluonlike.model_zoo.pretrained import Preprocessing
from gluonlike.nd import NDArray

_HOST = cpu()
_ROUNDING = 1e-6
"""The operators compare in float32, and drop a score that equals their limit."""


class Detection(NamedTuple):
    """An object of the class `name`, number `id`. Its `box` is left, top, right and bottom, in pixels."""

    name: str
    id: int
    score: float
    box: tuple[float, ...]


def detect(net: Any, image: NDArray | Array, threshold: float = 0.5, ctx: Context = _HOST) -> list[Detection]:
    """What scores `threshold` or more in a uint8 RGB image (height, width, 3), best first, clipped to it.

    `net` is on `ctx`, and has `classes` and `preprocess`. It gives what an `SSD` does, or else rows of class,
    score and corners as fractions, as `MultiBoxDetection` does. The least score and the numbers of boxes
    that an `SSD` has by default, or an export in its graph, do not cut the list short.
    """
    preprocess: Preprocessing = net.preprocess
    batch = preprocess(image).as_in_context(ctx).expand_dims(0)
    rows = _rows(net(batch), preprocess.size)
    # Limits cut off the worst boxes, so one below the threshold shows that none above it is missing.
    if not ((rows[:, 0] >= 0) & (rows[:, 1] < threshold)).any():
        if isinstance(net, SSD):
            rows = _rows(net.predict_above(batch, threshold - _ROUNDING), preprocess.size)
        elif isinstance(net, nn.SymbolBlock):
            rows = _rows(uncapped(net, threshold - _ROUNDING)(batch), preprocess.size)
    rows = rows[(rows[:, 0] >= 0) & (rows[:, 1] >= threshold) & np.isfinite(rows).all(1)]
    if len(rows) and (highest := rows[:, 0].max()) >= len(net.classes):
        raise ShapeError(f"The model found class {highest:g}, but has names for only {len(net.classes)}.")
    rows[:, 2:] = _in_image(rows[:, 2:], image.shape, preprocess)
    best_first = rows[np.argsort(-rows[:, 1], kind="stable")].tolist()
    return [Detection(net.classes[int(id)], int(id), score, tuple(box)) for id, score, *box in best_first]


def _rows(output: Any, side: int) -> Array:
    """Class, score and corners as fractions of the network's input."""
    arrays = [
        each.asnumpy().astype(np.float64) for each in ([output] if isinstance(output, NDArray) else output)
    ]
    shapes = [array.shape for array in arrays]
    count = shapes[0][1:2]
    if shapes == [(1, *count, 6)] and count:
        return np.asarray(arrays[0][0])
    if shapes == [(1, *count, fields) for fields in (1, 1, 4)] and count:
        return np.concatenate([arrays[0][0], arrays[1][0], arrays[2][0] / side], 1)
    raise ShapeError(
        "A detector gives arrays of shape (1, N, 1), (1, N, 1) and (1, N, 4), or one of shape (1, N, 6), "
        f"but this model gave {', '.join(map(str, shapes))}."
    )


def _in_image(fractions: Array, shape: Sequence[int], preprocess: Preprocessing) -> Array:
    whole = np.tile(shape[1::-1], 2)
    seen = whole if preprocess.short_side is None else whole.min() * preprocess.size / preprocess.short_side
    return np.asarray(np.clip(fractions * seen + (whole - seen) / 2, 0, whole))
