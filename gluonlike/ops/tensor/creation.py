"""Arrays made from attributes alone, or from the type of another array."""

import math
from typing import Any

from gluonlike.core import dispatch
from gluonlike.core.op import REQUIRED, Op
from gluonlike.core.operand import Operand
from gluonlike.core.sizes import as_whole, example_of
from gluonlike.core.state import state
from gluonlike.core.types import FLOAT32, INT64, Array, ArrayType, DType, Shape, kind_of
from gluonlike.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.ops.primitives import Fill, Progression, filled, view


class Source(Op):
    """An operator without inputs. Its caller reads `ctx`; in a graph, the graph's device is used."""

    inputs = ()


def new_type(shape: Shape, dtype: DType) -> ArrayType:
    """The type of a new array whose shape a user gave."""
    if any(size < 0 for size in shape):
        raise ShapeError(f"expects sizes of zero or more, but got shape {shape}.")
    return ArrayType(shape or (1,), dtype)


class Zeros(Source, name="_zeros"):
    """An array of zeros."""

    shape: Shape = ()
    ctx: str = ""
    dtype: DType = FLOAT32

    def infer(self) -> ArrayType:
        return new_type(self.shape, self.dtype)

    def expand(self) -> Any:
        return self._filled(0.0)

    def _filled(self, value: float) -> Any:
        return dispatch.create(Fill(self.shape or (1,), value, self.dtype), state.array_class)


class Ones(Zeros, name="_ones"):
    """An array of ones."""

    def expand(self) -> Any:
        return self._filled(1.0)


class Full(Zeros, name="_full"):
    """An array in which every element is `value`."""

    value: float = REQUIRED

    def expand(self) -> Any:
        return self._filled(self.value)


class Arange(Source, name="_arange"):
    """Values `step` apart from `start` up to but not including `stop`, each `repeat` times.

    Without `stop`, they run from 0 to `start`.
    """

    start: float
    stop: float | None = None
    step: float = 1.0
    repeat: int = 1
    infer_range: bool = False
    ctx: str = ""
    dtype: DType = FLOAT32

    def infer(self) -> ArrayType:
        if self.infer_range and self.stop is None:
            raise ArgumentError("cannot infer a range from the result's users. Give stop, not infer_range.")
        if self.step == 0 or not all(
            math.isfinite(example_of(x) or 0) for x in (self.start, self.stop, self.step)
        ):
            raise ArgumentError(
                f"expects finite bounds and a step other than 0, but got {self.start}, {self.stop} "
                f"and {self.step}."
            )
        if self.repeat < 1:
            raise ArgumentError(f"expects repeat to be at least 1, but got {self.repeat}.")
        return ArrayType((self._first_and_count()[1] * self.repeat,), self.dtype)

    def forward(self, xp: Any) -> Array:
        first, count = self._first_and_count()
        step = self.step
        if kind_of(self.dtype) != "f":
            first, step = int(first), int(step)
        return (first + xp.arange(count) * step).repeat(self.repeat)

    def _first_and_count(self) -> tuple[float, int]:
        first, stop = (0, self.start) if self.stop is None else (self.start, self.stop)
        low, high, step = map(as_whole, (first, stop, self.step))
        if low is None or high is None or step is None:
            return first, max(0, math.ceil((stop - first) / self.step))
        return first, Progression.between(low, high, step).length


class Linspace(Source, name="_linspace"):
    """`num` evenly spaced values from `start` to `stop`, which is the last if `endpoint` is set."""

    start: float
    stop: float
    num: int
    endpoint: bool = True
    ctx: str = ""
    dtype: DType = FLOAT32

    def infer(self) -> ArrayType:
        return new_type((self.num,), self.dtype)

    def forward(self, xp: Any) -> Array:
        return xp.linspace(self.start, self.stop, self.num, self.endpoint)


class Eye(Source, name="_eye"):
    """`N` rows and `M` columns (0 means `N`) of zeros, with ones on the diagonal `k` above the main one."""

    N: int
    M: int = 0
    k: int = 0
    ctx: str = ""
    dtype: DType = FLOAT32

    def infer(self) -> ArrayType:
        return new_type((self.N, self.M or self.N), self.dtype)

    def forward(self, xp: Any) -> Array:
        return xp.eye(self.N, self.M or self.N, self.k, self.dtype)


class Anchored(Op, name="_anchored", in_mxnet=False):
    """`constant`, recorded as a result of `data`, so that a trainer takes its zero gradient as computed."""

    inputs = ("constant", "data")

    def infer(self, constant: ArrayType, data: ArrayType) -> ArrayType:
        return constant

    def view_offset(self, constant: ArrayType, data: ArrayType) -> int:
        return 0

    def for_export(self, constant: Operand, data: Operand) -> Any:
        return constant


class _Like(Op):
    dtype: DType | None = None

    def infer(self, data: ArrayType) -> ArrayType:
        # MXNet ignores this option, which GluonCV passes, so it may only repeat the input's type.
        if self.dtype is not None and self.dtype != data.dtype:
            raise DTypeError(f"keeps its input's {data.dtype}, but got dtype={self.dtype}. Cast the result.")
        return data

    def _filled(self, data: Operand, value: float) -> Any:
        return Anchored()(filled(data, value), data) if state.recording else filled(data, value)


class ZerosLike(_Like, name="zeros_like"):
    """Zeros in the shape and element type of `data`."""

    def expand(self, data: Operand) -> Any:
        return self._filled(data, 0)


class OnesLike(_Like, name="ones_like"):
    """Ones in the shape and element type of `data`."""

    def expand(self, data: Operand) -> Any:
        return self._filled(data, 1)


class ShapeArray(Op, name="shape_array"):
    """The shape of `data`, as int64."""

    def infer(self, data: ArrayType) -> ArrayType:
        return ArrayType((data.ndim,), INT64)

    def forward(self, xp: Any, data: Array) -> Array:
        return xp.asarray(data.shape)


class SizeArray(Op, name="size_array"):
    """The number of elements of `data`, as int64."""

    def expand(self, data: Operand) -> Any:
        return filled(data, data.size, ArrayType((1,), INT64))


def positions(like: Operand, indices: int | Progression, axes_after: int = 0) -> Any:
    """`indices`, or so many from 0, as int64 beside `like`, followed by `axes_after` axes of size 1."""
    start, length, step = Progression(0, indices) if isinstance(indices, int) else indices
    line = dispatch.create_like(Arange(start, start + length * step, step, dtype=INT64), like)
    return view(line, (length,) + (1,) * axes_after)
