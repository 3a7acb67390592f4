"""Box arithmetic that the references share. The last axis holds a box's four coordinates."""

from typing import Any, Literal, TypeAlias

from gluonlike.core.types import Array, ArrayType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_float, same_dtype
from gluonlike.ops.math.casting import accumulating

BoxFormat: TypeAlias = Literal["center", "corner"]
"""(x, y, width, height) of the middle, or (left, top, right, bottom)."""

VARIANCES = 0.1, 0.1, 0.2, 0.2
"""SSD's units for offsets in x, y, width and height."""


def require_floats(*types: ArrayType) -> None:
    require_float(types[0])
    same_dtype(*types)


def require_axes(name: str, given: ArrayType, *axes: int | str) -> None:
    """Check a shape, in which a word stands for any size."""
    pairs = zip(given.shape, axes, strict=False)
    if given.ndim != len(axes) or any(isinstance(axis, int) and size != axis for size, axis in pairs):
        raise ShapeError(f"expects {name} of shape ({', '.join(map(str, axes))}), but got {given.shape}.")


def require_count(name: str, values: tuple[float, ...], count: int) -> None:
    if len(values) != count:
        raise ArgumentError(f"expects {name} to be {count} numbers, but got {values}.")


def require_positive(name: str, values: tuple[float, ...]) -> None:
    if not values or not all(value > 0 for value in values):
        raise ArgumentError(f"expects {name} to be one or more positive numbers, but got {values}.")


def widened(values: Array) -> Array:
    """In float16, the area of a box 256 pixels wide would overflow."""
    return values.astype(accumulating(values.dtype), copy=False)


def halves(boxes: Array) -> tuple[Array, Array]:
    """The first two numbers of each box, and the last two."""
    boxes = widened(boxes)
    return boxes[..., :2], boxes[..., 2:]


def middles_and_sizes(corners: Array) -> tuple[Array, Array]:
    low, high = halves(corners)
    return (low + high) / 2, high - low


def corners_of(xp: Any, middles: Array, sizes: Array) -> Array:
    return xp.concatenate([middles - sizes / 2, middles + sizes / 2], -1)


def overlap(xp: Any, first: Array, second: Array, margin: float = 0) -> Array:
    """Intersection over union of corners that broadcast together, and 0 where they do not meet.

    `margin` is added to every width and height: 1 where the corners are the outermost pixels.
    """

    def area(left: Array, top: Array, right: Array, bottom: Array) -> Array:
        return xp.maximum(right - left + margin, 0) * xp.maximum(bottom - top + margin, 0)

    one, other = ([boxes[..., side] for side in range(4)] for boxes in map(widened, (first, second)))
    shared = area(*map(xp.maximum, one[:2], other[:2]), *map(xp.minimum, one[2:], other[2:]))
    return xp.where(shared > 0, shared / (area(*one) + area(*other) - shared), 0)


def offsets_between(xp: Any, anchors: Array, boxes: Array) -> Array:
    """The move from anchor to box in units of the anchor's size, then the logarithm of the growth."""
    (origins, units), (middles, sizes) = middles_and_sizes(anchors), middles_and_sizes(boxes)
    return xp.concatenate([(middles - origins) / units, xp.log(sizes / units)], -1)


def moved(xp: Any, middles: Array, sizes: Array, offsets: Array) -> Array:
    """The corners of anchors with `offsets` applied. It undoes `offsets_between`."""
    shifts, growths = halves(offsets)
    return corners_of(xp, shifts * sizes + middles, xp.exp(growths) * sizes)
