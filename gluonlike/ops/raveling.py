"""Between coordinates and positions in a flattened array. Both keep the element type of the input."""

import math
from typing import Any

from gluonlike.core.op import Op
from gluonlike.core.ranges import DeferredCheck, Range
from gluonlike.core.types import Array, ArrayType, DType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.casting import largest_exact_integer


class Raveling(Op):
    """The first size of `shape` may be -1, for any."""

    shape: Shape | None = None

    @property
    def inner_sizes(self) -> Shape:
        if not self.shape or min(self.shape[1:], default=1) < 1:
            raise ArgumentError(f"expects a shape with sizes of 1 or more, but got {self.shape}.")
        return self.shape[1:]

    @property
    def outer_size(self) -> float:
        return self.shape[0] if self.shape and self.shape[0] > 0 else math.inf

    def check_inside(self, values: Array, what: str, size: float) -> None:
        report = DeferredCheck(ArgumentError, f"The {what}", f" is outside the shape {self.shape}.")
        Range(0, size - 1, report).check(values)

    def exactly(self, results: Array, dtype: DType) -> Array:
        text = f"{self.name.lstrip('_')} got {dtype}, which is too narrow for the result"
        report = DeferredCheck(ArgumentError, text, ". Convert the input with astype('int64').")
        Range(0, largest_exact_integer(dtype), report).check(results)
        return results


class RavelMultiIndex(Raveling, name="_ravel_multi_index", aliases=["ravel_multi_index"]):
    """For each column of coordinates, the position in a flattened array of `shape`."""

    def infer(self, data: ArrayType) -> ArrayType:
        depth = 1 + len(self.inner_sizes)
        if data.ndim != 2 or data.shape[0] != depth:
            raise ShapeError(f"expects coordinates of shape ({depth}, count), but got {data.shape}.")
        return data.with_shape(data.shape[1])

    def forward(self, xp: Any, data: Array) -> Array:
        for size, coordinates in zip((self.outer_size, *self.inner_sizes), data, strict=True):
            self.check_inside(coordinates, "coordinate", size)
        positions, *inner = data.astype(xp.int64)
        for size, coordinates in zip(self.inner_sizes, inner, strict=True):
            positions = positions * size + coordinates
        return self.exactly(positions, data.dtype)


class UnravelIndex(Raveling, name="_unravel_index", aliases=["unravel_index"]):
    """For each position in a flattened array of `shape`, its coordinates, along a new first axis."""

    def infer(self, data: ArrayType) -> ArrayType:
        return data.with_shape(1 + len(self.inner_sizes), *data.shape)

    def forward(self, xp: Any, data: Array) -> Array:
        self.check_inside(data, "position", self.outer_size * math.prod(self.inner_sizes))
        rest, coordinates = data.astype(xp.int64), []
        for size in reversed(self.inner_sizes):
            coordinates.append(rest % size)
            rest = rest // size
        return self.exactly(xp.stack([rest, *reversed(coordinates)]), data.dtype)
