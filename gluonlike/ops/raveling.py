"""Between coordinates and positions in a flattened array. Both keep the element type of the input."""

from typing import Any

from gluonlike.core.errors import ArgumentError, ShapeError
from gluonlike.core.op import Op
from gluonlike.core.types import Array, ArrayType, Shape


class Raveling(Op):
    """The first size of `shape` plays no part in the result, so it may be -1."""

    shape: Shape | None = None

    @property
    def inner_sizes(self) -> Shape:
        if not self.shape or min(self.shape[1:], default=1) < 1:
            raise ArgumentError(f"expects a shape with sizes of 1 or more, but got {self.shape}.")
        return self.shape[1:]


class RavelMultiIndex(Raveling, name="_ravel_multi_index", aliases=["ravel_multi_index"]):
    """For each column of coordinates, the position in a flattened array of `shape`."""

    def infer(self, data: ArrayType) -> ArrayType:
        depth = 1 + len(self.inner_sizes)
        if data.ndim != 2 or data.shape[0] != depth:
            raise ShapeError(f"expects coordinates of shape ({depth}, count), but got {data.shape}.")
        return data.with_shape(data.shape[1])

    def forward(self, xp: Any, data: Array) -> Array:
        positions, *inner = data.astype(xp.int64)
        for size, coordinates in zip(self.inner_sizes, inner, strict=True):
            positions = positions * size + coordinates
        return positions


class UnravelIndex(Raveling, name="_unravel_index", aliases=["unravel_index"]):
    """For each position in a flattened array of `shape`, its coordinates, along a new first axis."""

    def infer(self, data: ArrayType) -> ArrayType:
        return data.with_shape(1 + len(self.inner_sizes), *data.shape)

    def forward(self, xp: Any, data: Array) -> Array:
        rest, coordinates = data.astype(xp.int64), []
        for size in reversed(self.inner_sizes):
            coordinates.append(rest % size)
            rest = rest // size
        return xp.stack([rest, *reversed(coordinates)])
