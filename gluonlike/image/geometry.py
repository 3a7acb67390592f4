"""Resizing and cropping images of shape (height, width, channels). A size is (width, height)."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

from gluonlike.array.functions import operator_function, operator_with
from gluonlike.array.ndarray import NDArray
from gluonlike.core import rng
from gluonlike.core.numpy_mode import nd_code
from gluonlike.core.operand import Operand
from gluonlike.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.ops.image.geometry import ResizedCrop, ResizeTo, with_short_side
from gluonlike.ops.image.interpolation import Method

Size: TypeAlias = Sequence[int]
Cropped: TypeAlias = tuple[Any, tuple[int, int, int, int]]
"""A new image, and the part of the old one that it shows: x, y, width and height."""

_BY_DIRECTION, _AT_RANDOM = 9, 10
_CROP_ATTEMPTS = 10

copyMakeBorder = nd_code(operator_function("_cvcopyMakeBorder", NDArray, "copyMakeBorder"))


def _get_interp_method(interp: int, sizes: Sequence[int] = ()) -> int:
    """`interp`, with 9 and 10 resolved for `sizes`: the old height and width, then the new ones."""
    if interp == _AT_RANDOM:
        return int(rng.numpy_generator().integers(len(Method)))
    if interp == _BY_DIRECTION:
        if not sizes or (sizes[2] > sizes[0] and sizes[3] > sizes[1]):
            return Method.CUBIC.value
        return (Method.AREA if sizes[2] < sizes[0] and sizes[3] < sizes[1] else Method.LINEAR).value
    if interp not in list(Method):
        raise ArgumentError(f"interp must be 0 to 4, {_BY_DIRECTION} or {_AT_RANDOM}, but got {interp!r}.")
    return interp


@nd_code
def imresize(src: Any, w: int, h: int, interp: int = 1, out: NDArray | None = None) -> Any:
    """The image at `w` by `h` pixels, as OpenCV resizes it.

    `interp` is 0 for nearest, 1 for bilinear, 2 for bicubic, 3 for the average over each pixel's area and 4
    for Lanczos. 9 is bicubic to enlarge, the average to shrink and otherwise bilinear. 10 picks at random.
    """
    width, height = _size_of(src)
    method = _get_interp_method(interp, (height, width, h, w))
    return operator_function("_cvimresize", NDArray)(src, w, h, method, out=out)


@nd_code
def resize_short(src: Any, size: int, interp: int = 2) -> Any:
    """The image scaled so that its shorter side is `size`."""
    return imresize(src, *with_short_side(_size_of(src), size), interp)


def scale_down(src_size: Size, size: Size) -> tuple[int, int]:
    """`size`, shrunk in proportion if it does not fit into `src_size`."""
    width: float
    height: float
    width, height = _checked(size)
    if height > src_size[1]:
        width, height = width * src_size[1] / height, src_size[1]
    if width > src_size[0]:
        width, height = src_size[0], height * src_size[0] / width
    return int(width), int(height)


@nd_code
def fixed_crop(src: Any, x0: int, y0: int, w: int, h: int, size: Size | None = None, interp: int = 2) -> Any:
    """The `w` by `h` pixels from column `x0` and row `y0` on, as far as the image goes, resized to `size`."""
    width, height = _size_of(src)
    columns, rows = range(width)[x0 : x0 + w], range(height)[y0 : y0 + h]
    if not (columns and rows):
        raise ShapeError(
            f"An image {width} wide and {height} high has nothing in the {w} by {h} pixels at x={x0}, y={y0}."
        )
    if size is None or _checked(size) == (len(columns), len(rows)):
        return operator_function("slice", NDArray)(src, begin=(y0, x0), end=(y0 + h, x0 + w))
    method = _get_interp_method(interp, (len(rows), len(columns), size[1], size[0]))
    resize: Any = operator_with(ResizeTo, {"w": size[0], "h": size[1], "interp": method})
    box = columns.start, rows.start, len(columns), len(rows)
    return ResizedCrop(box, (resize.w, resize.h), resize.interp)(src)


@nd_code
def center_crop(src: Any, size: Size, interp: int = 2) -> Cropped:
    """The middle of the image. If it is too small, the largest part of that shape is enlarged to `size`."""
    (width, height), (w, h) = _size_of(src), _fitting(src, size)
    return _crop(src, (width - w) // 2, (height - h) // 2, w, h, size, interp)


@nd_code
def random_crop(src: Any, size: Size, interp: int = 2) -> Cropped:
    """Like `center_crop`, at a random place."""
    (width, height), (w, h) = _size_of(src), _fitting(src, size)
    x, y = rng.numpy_generator().integers([width - w, height - h], endpoint=True).tolist()
    return _crop(src, x, y, w, h, size, interp)


@nd_code
def random_size_crop(
    src: Any,
    size: Size,
    area: float | Sequence[float],
    ratio: Sequence[float],
    interp: int = 2,
    *,
    min_area: float | None = None,
) -> Cropped:
    """A random part of the image, resized to `size`. If ten tries do not fit, this is `center_crop`.

    The part's share of the image is drawn evenly from the range `area`, or from that number to 1. Its width
    over its height is drawn from the range `ratio`, evenly in the logarithm.
    """
    if min_area is not None:
        warnings.warn("min_area is the old name of area.", DeprecationWarning, stacklevel=2)
        area = min_area
    least, most = area if isinstance(area, Sequence) else (area, 1.0)
    if min(least, most) < 0 or len(ratio) != 2 or min(ratio) <= 0:
        raise ArgumentError(f"area and ratio must be ranges of positive numbers, but got {area} and {ratio}.")
    width, height = _size_of(src)
    for first, second, left, top in rng.numpy_generator().random((_CROP_ATTEMPTS, 4)).tolist():
        pixels = (least + first * (most - least)) * width * height
        shape = ratio[0] * (ratio[1] / ratio[0]) ** second
        w, h = round(math.sqrt(pixels * shape)), round(math.sqrt(pixels / shape))
        if 0 < w <= width and 0 < h <= height:
            return _crop(src, int(left * (width - w + 1)), int(top * (height - h + 1)), w, h, size, interp)
    return center_crop(src, size, interp)


def _crop(src: Any, x: int, y: int, w: int, h: int, size: Size, interp: int) -> Cropped:
    return fixed_crop(src, x, y, w, h, size, interp), (x, y, w, h)


def _fitting(src: Any, size: Size) -> tuple[int, int]:
    width, height = scale_down(_size_of(src), size)
    return max(width, 1), max(height, 1)


def _checked(size: Any) -> tuple[int, int]:
    if not hasattr(size, "__len__") or len(size) != 2 or min(size) < 1:
        raise ArgumentError(f"size must be (width, height), both 1 or more, but got {size!r}.")
    return size[0], size[1]


def _size_of(src: Any) -> tuple[int, int]:
    if not isinstance(src, Operand):
        kind = type(src).__name__
        raise DTypeError(f"An image must be an NDArray, but got {kind}. Use nd.array(image, dtype='uint8').")
    if src.ndim != 3 or not src.size:
        raise ShapeError(f"An image must have shape (height, width, channels), but got {src.shape}.")
    return src.shape[1], src.shape[0]
