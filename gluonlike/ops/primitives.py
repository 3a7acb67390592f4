"""The few structural operators that gradient rules and the compiler are built from.

Unlike MXNet's, they take literal shapes and axes: no special codes, and no result is promoted to `(1,)`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from gluonlike.core import dispatch
from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.sizes import as_float
from gluonlike.core.types import FLOAT32, Array, ArrayType, DType, Shape, as_element
from gluonlike.errors import ShapeError
from gluonlike.ops.checks import same_dtype


@dataclass(frozen=True, eq=False)
class SliceGradient:
    """The lazy gradient of a slice: in shape `frame`, zero but for `piece` at `start` along an axis.

    Keeping it so until all have arrived makes the gradient of n slices one join, not n whole sums.
    """

    frame: Shape
    axis: int
    start: int
    piece: Any

    @property
    def end(self) -> int:
        length: int = self.piece.type.shape[self.axis]
        return self.start + length


class Progression(NamedTuple):
    """A `range` whose numbers may be symbolic."""

    start: int
    length: int
    step: int = 1

    @classmethod
    def between(cls, start: int, stop: int, step: int = 1) -> "Progression":
        length = (stop - start + step - 1) // step if step > 0 else (start - stop - step - 1) // -step
        return cls(start, length if length >= 0 else 0, step)

    @classmethod
    def sliced(cls, size: int, start: int | None, stop: int | None, step: int | None) -> "Progression":
        """`range(size)[start:stop:step]`."""
        step = step or 1
        low, high = (0, size) if step > 0 else (-1, size - 1)
        start, stop = (
            end if bound is None else min(max(bound + size if bound < 0 else bound, low), high)
            for bound, end in zip((start, stop), (low, high) if step > 0 else (high, low), strict=True)
        )
        return cls.between(start, stop, step)


class ViewAs(Op, name="_view", in_mxnet=False):
    """The elements from `offset` on, in another shape."""

    shape: Shape
    offset: int = 0

    def infer(self, data: ArrayType) -> ArrayType:
        if self.offset + math.prod(self.shape) > data.size:
            raise ShapeError(f"cannot take shape {self.shape} from an array of shape {data.shape}.")
        return data.with_shape(*self.shape)

    def view_offset(self, data: ArrayType) -> int:
        return self.offset

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        if grad.size == data.size:
            return view(grad, data.shape)
        return SliceGradient((data.size,), 0, self.offset, view(grad, (grad.size,)))


class Narrow(Op, name="_narrow", in_mxnet=False):
    """`length` entries of an axis, from `start` on."""

    axis: int
    start: int
    length: int

    def infer(self, data: ArrayType) -> ArrayType:
        return resized(data, self.axis, self.length)

    def view_offset(self, data: ArrayType) -> int | None:
        is_contiguous = math.prod(data.shape[: self.axis]) == 1 or self.length == data.shape[self.axis]
        return self.start * math.prod(data.shape[self.axis + 1 :]) if is_contiguous else None

    def forward(self, xp: Any, data: Array) -> Array:
        return data[along(self.axis, self.start, self.length)]

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return SliceGradient(data.shape, self.axis, self.start, grad)

    def before_permuting(self, axes: Shape) -> Op:
        return Narrow(axes[self.axis], self.start, self.length)


class Widen(Op, name="_widen", in_mxnet=False):
    """Zeros of `length` entries along an axis, with the input placed at `start`."""

    axis: int
    start: int
    length: int

    def infer(self, data: ArrayType) -> ArrayType:
        return resized(data, self.axis, self.length)

    def view_offset(self, data: ArrayType) -> int | None:
        return 0 if self.length == data.shape[self.axis] else None

    def forward(self, xp: Any, data: Array) -> Array:
        result = xp.zeros(*self.infer(ArrayType(data.shape, data.dtype)))
        result[along(self.axis, self.start, data.shape[self.axis])] = data
        return result

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return Narrow(self.axis, self.start, data.shape[self.axis])(grad)

    def before_permuting(self, axes: Shape) -> Op:
        return Widen(axes[self.axis], self.start, self.length)


class Join(Op, name="_join", in_mxnet=False):
    """The inputs, one after another along an axis."""

    inputs = ("*data",)
    compiles_gradient = True
    axis: int

    def infer(self, *parts: ArrayType) -> ArrayType:
        same_dtype(*parts)
        for part in parts:
            if part.ndim != parts[0].ndim or resized(part, self.axis, 0) != resized(parts[0], self.axis, 0):
                raise ShapeError(
                    f"cannot join shapes {parts[0].shape} and {part.shape} along axis {self.axis}."
                )
        return resized(parts[0], self.axis, sum(part.shape[self.axis] for part in parts))

    def view_offset(self, *parts: ArrayType) -> int | None:
        return 0 if len(parts) == 1 else None

    def forward(self, xp: Any, *parts: Array) -> Array:
        return xp.concatenate(parts, self.axis)

    def backward(self, grad: Operand, out: Operand, *parts: Operand) -> Gradients:
        return divide_axis(grad, self.axis, [part.shape[self.axis] for part in parts])

    def before_permuting(self, axes: Shape) -> Op:
        return Join(axes[self.axis])


class Permute(Op, name="_permute", in_mxnet=False):
    """Axis `i` of the result is axis `axes[i]` of the input."""

    axes: Shape

    def infer(self, data: ArrayType) -> ArrayType:
        return data.with_shape(*(data.shape[axis] for axis in self.axes))

    def view_offset(self, data: ArrayType) -> int | None:
        moved = [axis for axis in self.axes if data.shape[axis] != 1]
        return 0 if moved == sorted(moved) else None

    def forward(self, xp: Any, data: Array) -> Array:
        return data.transpose(self.axes)

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return self.inverse(grad)

    @property
    def inverse(self) -> "Permute":
        return Permute(tuple(map(self.axes.index, range(len(self.axes)))))


class Broadcast(Op, name="_broadcast", in_mxnet=False):
    """The input, repeated to `shape` by NumPy's rule."""

    shape: Shape

    def infer(self, data: ArrayType) -> ArrayType:
        pairs = zip(reversed(data.shape), reversed(self.shape), strict=False)
        if data.ndim > len(self.shape) or any(given not in (1, wanted) for given, wanted in pairs):
            raise ShapeError(f"cannot broadcast shape {data.shape} to {self.shape}.")
        return data.with_shape(*self.shape)

    def view_offset(self, data: ArrayType) -> int | None:
        return 0 if data.size == math.prod(self.shape) else None

    def forward(self, xp: Any, data: Array) -> Array:
        return xp.broadcast_to(data, self.shape).copy()

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return grad


class SumOver(Op, name="_sum_over", in_mxnet=False):
    """The sum over `axes` (ascending), which stay with size 1."""

    compiles_gradient = True
    axes: Shape

    def infer(self, data: ArrayType) -> ArrayType:
        return data.with_shape(*(1 if axis in self.axes else size for axis, size in enumerate(data.shape)))

    def view_offset(self, data: ArrayType) -> int | None:
        return 0 if all(data.shape[axis] == 1 for axis in self.axes) else None

    def forward(self, xp: Any, data: Array) -> Array:
        return data.sum(self.axes, xp.float64 if data.dtype.kind == "f" else data.dtype, keepdims=True)

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return Broadcast(data.shape)(grad)

    def before_permuting(self, axes: Shape) -> Op:
        return SumOver(tuple(sorted(axes[axis] for axis in self.axes)))


class Fill(Op, name="_fill", in_mxnet=False):
    """An array in which every element is `value`."""

    inputs = ()
    shape: Shape
    value: float
    dtype: DType = FLOAT32

    def infer(self) -> ArrayType:
        return ArrayType(self.shape, self.dtype)

    def forward(self, xp: Any) -> Array:
        return xp.full(self.shape, as_element(self.value, self.dtype))


def view(data: Operand, shape: Sequence[int]) -> Any:
    return data if data.type.shape == tuple(shape) else ViewAs(tuple(shape))(data)


def filled(like: Operand, value: float, type: ArrayType | None = None) -> Any:
    """An array of `value` beside `like`, of the same type unless another is given."""
    shape, dtype = type or like.type
    return dispatch.create_like(Fill(shape, as_float(value), dtype), like)


def divide_axis(data: Operand, axis: int, lengths: Sequence[int]) -> list[Any]:
    """Consecutive pieces of `data` along an axis."""
    pieces, start = [], 0
    for length in lengths:
        pieces.append(Narrow(axis, start, length)(data))
        start += length
    return pieces


def sum_to(data: Operand, shape: Shape) -> Any:
    """Undo a broadcast from `shape`."""
    if data.type.shape == shape:
        return data
    padded = (1,) * (data.ndim - len(shape)) + shape
    axes = tuple(axis for axis, size in enumerate(data.type.shape) if size != padded[axis])
    return view(SumOver(axes)(data), shape)


def resized(data: ArrayType, axis: int, length: int) -> ArrayType:
    return data.with_shape(*data.shape[:axis], length, *data.shape[axis + 1 :])


def along(axis: int, start: int, length: int) -> tuple[slice, ...]:
    return (slice(None),) * axis + (slice(start, start + length),)
