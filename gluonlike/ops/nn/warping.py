"""Grid sampling and spatial transformers. A grid holds x, then y, with -1 and 1 at the corner pixels."""

from typing import Any, Literal

from gluonlike.core.op import REQUIRED, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_float, require_shape, same_dtype
from gluonlike.ops.math.casting import accumulating, cast
from gluonlike.ops.math.selection import Keep
from gluonlike.ops.math.unary import floor
from gluonlike.ops.math.weighting import weigh
from gluonlike.ops.nn import layouts
from gluonlike.ops.primitives import Join, divide_axis, view
from gluonlike.ops.tensor.creation import positions
from gluonlike.ops.tensor.gather import ResolveIndices, TakeRows


def interpolate(image: Operand, y: Operand, x: Operand) -> Any:
    """(batch, height, width, channels), read bilinearly at (batch, points). Pixels beyond it are zero."""
    batch, height, width, channels = image.shape
    pixels = view(image, (batch * height * width, channels))
    first_rows = positions(image, batch, 1) * height
    columns, terms = _neighbours(x, width), []
    for row, has_row, row_weight in _neighbours(y, height):
        for column, has_column, column_weight in columns:
            values = TakeRows()(pixels, view((first_rows + row) * width + column, (y.size,)))
            values = Keep()(view(has_row * has_column, (y.size, 1)), values)
            terms.append(weigh(values, view(row_weight * column_weight, (y.size, 1))))
    return view(sum(terms[1:], terms[0]), (*y.shape, channels))


def _neighbours(position: Any, size: int) -> list[tuple[Any, Any, Any]]:
    """For the pixel on either side, its index, whether it is inside the axis, and its weight."""
    before = floor(position)
    share, neighbours = position - before, []
    for index, weight in (before, 1 - share), (before + 1, share):
        is_inside = (index < 0) + (index >= size) == 0
        neighbours.append((ResolveIndices(size, "clip")(index), is_inside, Keep()(is_inside, weight)))
    return neighbours


class BilinearSampler(Op, name="BilinearSampler"):
    """`data` (batch, channels, height, width), read at `grid` (batch, 2, rows, columns).

    The grid holds x, then y, with -1 and 1 at the corner pixels. Beyond them the image is zero.
    """

    inputs = ("data", "grid")
    cudnn_off: bool | None = None

    def infer(self, data: ArrayType, grid: ArrayType) -> ArrayType:
        require_float(data)
        layouts.require_image(data, 2)
        if grid.ndim != 4 or grid.shape[:2] != (data.shape[0], 2):
            raise ShapeError(
                f"expects a grid of shape ({data.shape[0]}, 2, rows, columns), but got {grid.shape}."
            )
        return ArrayType(data.shape[:2] + grid.shape[2:], same_dtype(data, grid))

    def expand(self, data: Operand, grid: Operand) -> Any:
        (batch, channels, height, width), (rows, columns) = data.shape, grid.shape[2:]
        wide = accumulating(data.type.dtype)
        x, y = divide_axis(view(cast(grid, wide) + 1, (batch, 2 * rows * columns)), 1, [rows * columns] * 2)
        image = layouts.to_channels_last(cast(data, wide))
        read = interpolate(image, y * ((height - 1) / 2), x * ((width - 1) / 2))
        return cast(layouts.from_channels_last(view(read, (batch, rows, columns, channels))), data.type.dtype)


class GridGenerator(Op, name="GridGenerator"):
    """A grid for `BilinearSampler`.

    For "affine", `data` is (batch, 6): a 2 by 3 matrix that maps each (x, y, 1) of a grid of `target_shape`.
    For "warp", it is (batch, 2, height, width): how many pixels each position moves in x and in y.
    """

    transform_type: Literal["affine", "warp"]
    target_shape: Shape = (0, 0)

    def expand(self, data: Operand) -> Any:
        require_float(data.type)
        wide = cast(data, accumulating(data.type.dtype))
        return cast(self._affine(wide) if self.transform_type == "affine" else _warp(wide), data.type.dtype)

    def _affine(self, matrices: Operand) -> Any:
        require_shape("matrices", matrices.type, (matrices.shape[0], 6))
        if len(self.target_shape) != 2 or min(self.target_shape) < 1:
            raise ArgumentError(f"expects target_shape to be (height, width), but got {self.target_shape}.")
        x, y = _coordinates(matrices, *self.target_shape)
        by_x, by_y, shift = divide_axis(view(matrices, (matrices.shape[0], 2, 3, 1)), 2, [1, 1, 1])
        return by_x * x + by_y * y + shift


def _warp(flow: Operand) -> Any:
    if flow.ndim != 4 or flow.shape[1] != 2:
        raise ShapeError(f"expects a flow of shape (batch, 2, height, width), but got {flow.shape}.")
    height, width = flow.shape[2:]
    (x, y), (right, down) = _coordinates(flow, height, width), divide_axis(flow, 1, [1, 1])
    return Join(1)(x + right * _spacing(width), y + down * _spacing(height))


def _coordinates(like: Operand, height: int, width: int) -> list[Any]:
    """The x of each column, and the y of each row."""
    return [
        (cast(positions(like, size, axes_after), like.type.dtype) - (size - 1) / 2) * _spacing(size)
        for axes_after, size in enumerate((width, height))
    ]


def _spacing(size: int) -> float:
    return 2 / max(size - 1, 1)


class SpatialTransformer(Op, name="SpatialTransformer"):
    """`data`, sampled on a grid of `target_shape` under the affine maps `loc`, of shape (batch, 6)."""

    inputs = ("data", "loc")
    target_shape: Shape = (0, 0)
    transform_type: Literal["affine"] = REQUIRED
    sampler_type: Literal["bilinear"] = REQUIRED
    cudnn_off: bool | None = None

    def expand(self, data: Operand, loc: Operand) -> Any:
        require_shape("loc", loc.type, (data.shape[0], 6))
        return BilinearSampler()(data, GridGenerator("affine", self.target_shape)(loc))
