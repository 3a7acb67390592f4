"""Broadcasting, tiling, repeating and padding."""

from collections.abc import Iterable
from typing import Any, Literal

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.sizes import least
from gluonlike.core.types import ArrayType, DType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import normalize_axes, normalize_axis
from gluonlike.ops.primitives import Broadcast, Join, Narrow, filled, resized, view
from gluonlike.ops.tensor.shape import Reverse


def _broadcast(data: Operand, shape: Shape) -> Any:
    fits = all(given in (1, wanted) for given, wanted in zip(data.shape[::-1], shape[::-1], strict=False))
    if not fits or len(shape) < data.ndim or least(*shape) < 0:
        raise ShapeError(f"cannot broadcast shape {data.shape} to {shape}.")
    return Broadcast(shape)(data)


def _broadcast_axes(data: Operand, axes: Shape, sizes: Shape) -> Any:
    if len(axes) != len(sizes):
        raise ArgumentError(f"expects one size per axis, but got axes {axes} and sizes {sizes}.")
    wanted = dict(zip(normalize_axes(axes, data.ndim), sizes, strict=True))
    return _broadcast(data, tuple(wanted.get(axis, size) for axis, size in enumerate(data.shape)))


def _with_leading_ones(sizes: Shape, ndim: int) -> Shape:
    return (1,) * (ndim - len(sizes)) + sizes


def _interleave(outer: Iterable[int], inner: Iterable[int]) -> Shape:
    return tuple(size for pair in zip(outer, inner, strict=True) for size in pair)


class BroadcastTo(Op, name="broadcast_to"):
    """`data` with its axes of size 1 repeated to give `shape`, in which 0 keeps a dimension."""

    shape: Shape = ()

    def expand(self, data: Operand) -> Any:
        given = _with_leading_ones(data.shape, len(self.shape))
        return _broadcast(
            data, tuple(wanted or size for wanted, size in zip(self.shape, given, strict=False))
        )


class BroadcastAxis(Op, name="broadcast_axis", aliases=["broadcast_axes"]):
    """`data` with each given axis of size 1 repeated to the matching `size`."""

    axis: Shape = ()
    size: Shape = ()

    def expand(self, data: Operand) -> Any:
        return _broadcast_axes(data, self.axis, self.size)


class BroadcastLike(Op, name="broadcast_like"):
    """`lhs` repeated to the shape of `rhs`, or only its `lhs_axes` to the sizes of `rhs_axes`."""

    inputs = ("lhs", "rhs")
    lhs_axes: Shape | None = None
    rhs_axes: Shape | None = None

    def expand(self, lhs: Operand, rhs: Operand) -> Any:
        if self.lhs_axes is None and self.rhs_axes is None:
            return _broadcast(lhs, rhs.shape)
        sizes = tuple(rhs.shape[normalize_axis(axis, rhs.ndim)] for axis in self.rhs_axes or ())
        return _broadcast_axes(lhs, self.lhs_axes or (), sizes)


class Tile(Op, name="tile"):
    """`reps[i]` copies of the whole of `data` along axis `i`, with axes matched from the right."""

    reps: Shape

    def expand(self, data: Operand) -> Any:
        if min(self.reps, default=0) < 0:
            raise ArgumentError(f"expects reps of zero or more, but got {self.reps}.")
        shape, counts = (
            _with_leading_ones(data.shape, len(self.reps)),
            _with_leading_ones(self.reps, data.ndim),
        )
        copies = Broadcast(_interleave(counts, shape))(view(data, _interleave([1] * len(shape), shape)))
        return view(copies, [count * size for count, size in zip(counts, shape, strict=True)])


class Repeat(Op, name="repeat"):
    """Each entry of an axis, or each element of the flattened array, `repeats` times in a row."""

    repeats: int
    axis: int | None = None

    def expand(self, data: Operand) -> Any:
        if self.repeats < 0:
            raise ArgumentError(f"expects repeats to be zero or more, but got {self.repeats}.")
        shape = (data.size,) if self.axis is None else data.shape
        axis = normalize_axis(self.axis or 0, len(shape))
        before, size, after = shape[:axis], shape[axis], shape[axis + 1 :]
        copies = Broadcast((*before, size, self.repeats, *after))(view(data, (*before, size, 1, *after)))
        return view(copies, (*before, size * self.repeats, *after))


class Bordered(Op):
    mode: Literal["constant", "edge", "reflect"]
    pad_width: Shape

    @property
    def widths(self) -> list[tuple[int, int]]:
        """Before and after each axis."""
        return list(zip(self.pad_width[::2], self.pad_width[1::2], strict=True))


class Pad(Bordered, name="Pad", aliases=["pad"]):
    """`data` with a border, whose widths before and after each axis `pad_width` lists in turn.

    The border holds `constant_value`, repeats the edge, or mirrors the entries next to the edge.
    """

    compiles_gradient = True
    constant_value: float = 0.0

    def expand(self, data: Operand) -> Any:
        if len(self.pad_width) != 2 * data.ndim or min(self.pad_width) < 0:
            raise ArgumentError(
                f"expects two widths of zero or more per axis of shape {data.shape}, "
                f"but got {self.pad_width}."
            )
        for axis, (before, after) in enumerate(self.widths):
            leading = [self._border(data, axis, before, at_end=False)] if before else []
            trailing = [self._border(data, axis, after, at_end=True)] if after else []
            data = Join(axis)(*leading, data, *trailing)
        return data

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return PadGradient(self.mode, self.pad_width)(grad)

    def before_permuting(self, axes: Shape) -> Op:
        widths = (width for axis in range(len(axes)) for width in self.widths[axes.index(axis)])
        return Pad(self.mode, tuple(widths), self.constant_value)

    def widened(self, dtype: DType) -> None:
        """None, because its expansion moves 16 bits as they are."""

    def _border(self, data: Operand, axis: int, width: int, at_end: bool) -> Any:
        border, size = resized(data.type, axis, width), data.shape[axis]
        if self.mode == "constant":
            return filled(data, self.constant_value, border)
        if size == 0 or (self.mode == "reflect" and width >= size):
            raise ShapeError(
                f"cannot pad axis {axis} of shape {data.shape} by {width} in mode {self.mode!r}."
            )
        if self.mode == "edge":
            return Broadcast(border.shape)(Narrow(axis, size - 1 if at_end else 0, 1)(data))
        return Reverse((axis,))(Narrow(axis, size - 1 - width if at_end else 1, width)(data))


class PadGradient(Bordered, name="_pad_gradient", in_mxnet=False):
    """The inside of the input, plus the border's elements at their sources. It runs only as a kernel."""

    def infer(self, grad: ArrayType) -> ArrayType:
        return grad.with_shape(
            *(size - sum(each) for size, each in zip(grad.shape, self.widths, strict=True))
        )
