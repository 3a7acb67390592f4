"""The small tensor operators of `contrib`."""

import math
from typing import Any

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import FLOAT64, INT64, Array, ArrayType, Shape, as_dtype
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import normalize_axis, refuse_mask, require_shape, same_dtype
from gluonlike.ops.math.casting import cast
from gluonlike.ops.math.unary import floor
from gluonlike.ops.primitives import Broadcast, Join, view
from gluonlike.ops.tensor.creation import positions
from gluonlike.ops.tensor.gather import ResolveIndices, take_entries, write


class ArangeLike(Op, name="_contrib_arange_like"):
    """Values `step` apart from `start` on, each `repeat` times, in the shape of `data` or of one `axis`."""

    start: float = 0.0
    step: float = 1.0
    repeat: int = 1
    ctx: str = ""
    axis: int | None = None

    def expand(self, data: Operand) -> Any:
        if self.repeat < 1:
            raise ArgumentError(f"expects repeat to be at least 1, but got {self.repeat}.")
        shape = data.shape if self.axis is None else (data.shape[normalize_axis(self.axis, data.ndim)],)
        counts = floor(cast(positions(data, math.prod(shape)), FLOAT64) / self.repeat)
        # As in all arithmetic, scalars take the array's element type first.
        start, step = (value if data.type.is_float else int(value) for value in (self.start, self.step))
        return view(cast(counts * step + start, data.type.dtype), shape)


class IndexArray(Op, name="_contrib_index_array"):
    """Each element's position on `axes` (by default all), as int64 along a new last axis."""

    axes: Shape | None = None

    def expand(self, data: Operand) -> Any:
        axes = [normalize_axis(axis, data.ndim) for axis in self.axes or range(data.ndim)]
        lines = [positions(data, data.shape[axis], data.ndim - axis) for axis in axes]
        return Join(data.ndim)(*map(Broadcast((*data.shape, 1)), lines))


class RowSources(Op, name="_row_sources", in_mxnet=False):
    """For each of `count` rows, its own number, or `count + i` if `indices[i]` is the last to name it."""

    count: int

    def infer(self, indices: ArrayType) -> ArrayType:
        return ArrayType((self.count,), INT64)

    def forward(self, xp: Any, indices: Array) -> Array:
        sources = xp.arange(self.count)
        write(xp, sources, (indices,), xp.arange(len(indices)) + self.count)
        return sources


class IndexCopy(Op, name="_contrib_index_copy"):
    """`old_tensor`, with the rows that `index_vector` names replaced by those of `new_tensor`."""

    inputs = ("old_tensor", "index_vector", "new_tensor")

    def expand(self, old: Operand, indices: Operand, new: Operand) -> Any:
        refuse_mask(indices.type)
        if indices.ndim != 1:
            raise ShapeError(f"expects a vector of indices, but got shape {indices.shape}.")
        require_shape("new_tensor", new.type, (indices.size, *old.shape[1:]))
        sources = RowSources(old.shape[0])(ResolveIndices(old.shape[0], "raise")(indices))
        return take_entries(Join(0)(old, new), 0, sources)


class AllClose(Op, name="_contrib_allclose"):
    """One uint8: 1 if `|a - b| <= atol + rtol * |b|` everywhere. With `equal_nan`, NaN is close to NaN."""

    inputs = ("a", "b")
    rtol: float = 1e-5
    atol: float = 1e-8
    equal_nan: bool = True

    def infer(self, a: ArrayType, b: ArrayType) -> ArrayType:
        require_shape("b", b, a.shape)
        same_dtype(a, b)
        return ArrayType((1,), as_dtype("uint8"))

    def forward(self, xp: Any, a: Array, b: Array) -> Array:
        a, b = a.astype(FLOAT64), b.astype(FLOAT64)
        is_close = (a == b) | (xp.isfinite(b) & (abs(a - b) <= self.atol + self.rtol * abs(b)))
        return (is_close | (xp.isnan(a) & xp.isnan(b) & self.equal_nan)).all()


class Quadratic(Op, name="_contrib_quadratic"):
    """`a * data ** 2 + b * data + c`."""

    a: float = 0.0
    b: float = 0.0
    c: float = 0.0

    def expand(self, data: Operand) -> Any:
        return (data * self.a + self.b) * data + self.c
