"""Operators that reshape, transpose, join and split arrays."""

import functools
import itertools
import math
from collections import deque
from collections.abc import Collection, Sequence
from typing import Any

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.sizes import least
from gluonlike.core.types import Array, ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import normalize_axes, normalize_axis, same_dtype
from gluonlike.ops.math.binary import add
from gluonlike.ops.primitives import Join, Narrow, Permute, divide_axis, resized, view


class Reshaping(Op):
    """A view of the whole first input. A subclass gives only `infer`."""

    def view_offset(self, *inputs: ArrayType) -> int:
        return 0

    def backward(self, grad: Operand, out: Operand, data: Operand, *others: Operand) -> Gradients:
        return view(grad, data.shape), *[None for _ in others]


class Reshape(Reshaping, name="Reshape", aliases=["reshape"]):
    """The elements of `data` in a new shape, whose entries may be codes:

    - 0 keeps a dimension, and -1 stands for whatever size is left;
    - -2 keeps all the remaining dimensions;
    - -3 merges two dimensions, and -4 splits one into the next two entries.

    With `reverse`, codes are matched from the right. `target_shape` is an older spelling in which 0 is
    the size that is left, and `keep_highest` keeps the first dimension.
    """

    shape: Shape = ()
    reverse: bool = False
    target_shape: Shape = ()
    keep_highest: bool = False

    def infer(self, data: ArrayType) -> ArrayType:
        codes = self.shape or tuple(
            0 if self.keep_highest and axis == 0 else size or -1
            for axis, size in enumerate(self.target_shape)
        )
        if not codes:
            raise ArgumentError("needs a value for shape.")
        order = -1 if self.reverse else 1
        try:
            sizes = fill_in(_decode(codes[::order], data.shape[::order]), data.size)
        except ShapeError as reason:
            raise ShapeError(f"cannot turn shape {data.shape} into {codes}: {reason}.") from None
        return data.with_shape(*sizes[::order] or (1,))


def _decode(codes: Shape, shape: Shape) -> list[int]:
    """The sizes that `codes` stand for, but for -1."""
    pending, dimensions = deque(codes), deque(shape)
    sizes: list[int] = []
    try:
        while pending:
            match pending.popleft():
                case 0:
                    sizes.append(dimensions.popleft())
                case -2:
                    sizes += dimensions
                    dimensions.clear()
                case -3:
                    sizes.append(dimensions.popleft() * dimensions.popleft())
                case -4 if len(pending) < 2:
                    raise ShapeError("-4 needs two sizes after it")
                case -4:
                    sizes += fill_in([pending.popleft(), pending.popleft()], dimensions.popleft())
                case size:
                    sizes.append(size)
                    if dimensions:
                        dimensions.popleft()
    except IndexError:
        raise ShapeError("the codes use more dimensions than there are") from None
    return sizes


def fill_in(sizes: list[int], total: int) -> list[int]:
    """`sizes` with -1 replaced so that their product is `total`."""
    if least(0, *sizes) < -1:
        raise ShapeError(f"{min(sizes)} is not a size")
    if sizes.count(-1) > 1:
        raise ShapeError("only one size can be -1")
    known = math.prod(size for size in sizes if size != -1)
    filled = [total // max(known, 1) if size == -1 else size for size in sizes]
    if math.prod(filled) != total:
        raise ShapeError(f"{total} elements do not fill {tuple(sizes)}")
    return filled


class ReshapeLike(Reshaping, name="reshape_like"):
    """`lhs`, with a run of its dimensions replaced by a run of those of `rhs`. By default, all by all."""

    inputs = ("lhs", "rhs")
    lhs_begin: int | None = None
    lhs_end: int | None = None
    rhs_begin: int | None = None
    rhs_end: int | None = None

    def infer(self, lhs: ArrayType, rhs: ArrayType) -> ArrayType:
        sizes = list(lhs.shape)
        sizes[self.lhs_begin : self.lhs_end] = rhs.shape[self.rhs_begin : self.rhs_end]
        if math.prod(sizes) != lhs.size:
            raise ShapeError(f"cannot turn shape {lhs.shape} into {tuple(sizes)}: the sizes differ.")
        return lhs.with_shape(*sizes or (1,))


class Flatten(Reshaping, name="Flatten", aliases=["flatten"]):
    """A matrix with one row per entry of the first axis."""

    def infer(self, data: ArrayType) -> ArrayType:
        return data.with_shape(data.shape[0], math.prod(data.shape[1:]))


class ExpandDims(Reshaping, name="expand_dims"):
    """`data` with a new axis of size 1, which is number `axis` of the result."""

    axis: int

    def infer(self, data: ArrayType) -> ArrayType:
        axis = normalize_axis(self.axis, data.ndim + 1)
        return data.with_shape(*data.shape[:axis], 1, *data.shape[axis:])


class Squeeze(Reshaping, name="squeeze"):
    """`data` without the given axes of size 1, or without all of them. At least one axis stays."""

    axis: Shape | None = None

    def infer(self, data: ArrayType) -> ArrayType:
        single = [axis for axis, size in enumerate(data.shape) if size == 1]
        axes = single if self.axis is None else normalize_axes(self.axis, data.ndim)
        if not set(axes) <= set(single):
            raise ShapeError(f"removes only axes of size 1, but got axis {self.axis} of shape {data.shape}.")
        return data.with_shape(*without_axes(data.shape, axes))


def without_axes(shape: Shape, axes: Collection[int]) -> Shape:
    """The other sizes, or `(1,)` if there are none."""
    return tuple(size for axis, size in enumerate(shape) if axis not in axes) or (1,)


class Transpose(Op, name="transpose"):
    """Axis `i` of the result is axis `axes[i]` of `data`. By default the axes are reversed."""

    axes: Shape = ()

    def expand(self, data: Operand) -> Any:
        axes = self.axes or tuple(reversed(range(data.ndim)))
        if len(axes) != data.ndim:
            raise ArgumentError(f"expects {data.ndim} axes for shape {data.shape}, but got {axes}.")
        return Permute(normalize_axes(axes, data.ndim))(data)


class SwapAxis(Op, name="SwapAxis", aliases=["swapaxes"]):
    """`data` with two axes exchanged."""

    dim1: int = 0
    dim2: int = 0

    def expand(self, data: Operand) -> Any:
        first, second = normalize_axis(self.dim1, data.ndim), normalize_axis(self.dim2, data.ndim)
        axes = list(range(data.ndim))
        axes[first], axes[second] = second, first
        return Permute(tuple(axes))(data)


class Reverse(Op, name="reverse", aliases=["flip"]):
    """`data` with the entries of the given axes in the opposite order."""

    axis: Shape

    def infer(self, data: ArrayType) -> ArrayType:
        normalize_axes(self.axis, data.ndim)
        return data

    def forward(self, xp: Any, data: Array) -> Array:
        return xp.flip(data, self.axis)

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return self(grad)


def move_axis(data: Operand, source: int, destination: int) -> Any:
    """`data` with one axis moved. Both positions count from the front."""
    if source == destination:
        return data
    axes = [axis for axis in range(data.ndim) if axis != source]
    axes.insert(destination, source)
    return Permute(tuple(axes))(data)


def _common_type(parts: Sequence[ArrayType]) -> ArrayType:
    for part in parts:
        if part.shape != parts[0].shape:
            raise ShapeError(f"expects equal shapes, but got {parts[0].shape} and {part.shape}.")
    return ArrayType(parts[0].shape, same_dtype(*parts))


class Concat(Op, name="Concat", aliases=["concat"]):
    """The inputs, one after another along the existing axis `dim`."""

    inputs = ("*data",)
    dim: int = 1

    def infer(self, *parts: ArrayType) -> ArrayType:
        return Join(normalize_axis(self.dim, parts[0].ndim)).infer(*parts)

    def expand(self, *parts: Operand) -> Any:
        return Join(self.dim % parts[0].ndim)(*parts)


class Stack(Op, name="stack"):
    """Inputs of one shape, as the entries of a new axis."""

    inputs = ("*data",)
    axis: int = 0

    def infer(self, *parts: ArrayType) -> ArrayType:
        entry = ExpandDims(self.axis).infer(_common_type(parts))
        return resized(entry, self.axis % entry.ndim, len(parts))

    def expand(self, *parts: Operand) -> Any:
        entry = ExpandDims(self.axis).infer(parts[0].type)
        return Join(self.axis % entry.ndim)(*(view(part, entry.shape) for part in parts))


class AddN(Op, name="add_n", aliases=["ElementWiseSum"]):
    """The sum of inputs of one shape."""

    inputs = ("*args",)

    def infer(self, *terms: ArrayType) -> ArrayType:
        return _common_type(terms)

    def expand(self, *terms: Operand) -> Any:
        return functools.reduce(add, terms)


class Split(Op, name="SliceChannel", aliases=["split"]):
    """`num_outputs` equal pieces along an axis. `squeeze_axis` removes it from pieces of length 1."""

    num_outputs: int
    axis: int = 1
    squeeze_axis: bool = False

    def output_names(self) -> tuple[str, ...]:
        return tuple(f"output{index}" for index in range(self.num_outputs))

    def infer(self, data: ArrayType) -> list[ArrayType]:
        axis = normalize_axis(self.axis, data.ndim)
        if self.num_outputs < 1 or data.shape[axis] % self.num_outputs:
            raise ShapeError(
                f"cannot divide axis {axis} of shape {data.shape} into {self.num_outputs} equal pieces."
            )
        piece = resized(data, axis, data.shape[axis] // self.num_outputs)
        if self.squeeze_axis:
            if piece.shape[axis] != 1:
                raise ShapeError(f"can squeeze only pieces of length 1, but they have shape {piece.shape}.")
            piece = data.with_shape(*without_axes(data.shape, [axis]))
        return [piece] * self.num_outputs

    def expand(self, data: Operand) -> Any:
        axis = self.axis % data.ndim
        pieces = divide_axis(data, axis, [data.shape[axis] // self.num_outputs] * self.num_outputs)
        if self.squeeze_axis:
            shape = without_axes(data.shape, [axis])
            pieces = [view(piece, shape) for piece in pieces]
        return pieces if len(pieces) > 1 else pieces[0]


class SplitAt(Op, name="_split_v2"):
    """The pieces of an axis that start at `indices`, or else `sections` equal ones.

    `squeeze_axis` removes the axis, if all pieces have length 1.
    """

    indices: Shape
    axis: int = 1
    squeeze_axis: bool = False
    sections: int = 0

    def output_names(self) -> tuple[str, ...]:
        return tuple(f"output{index}" for index in range(self.sections or len(self.indices)))

    def expand(self, data: Operand) -> Any:
        if self.sections or not self.indices:
            split = Split(self.sections, self.axis, self.squeeze_axis)
            split.infer(data.type)
            return split.expand(data)
        axis = normalize_axis(self.axis, data.ndim)
        bounds = list(itertools.pairwise((*self.indices, data.shape[axis])))
        if any(not 0 <= start <= end for start, end in bounds):
            raise ShapeError(
                f"expects ascending indices within axis {axis} of shape {data.shape}, but got {self.indices}."
            )
        pieces = [Narrow(axis, start, end - start)(data) for start, end in bounds]
        if self.squeeze_axis:
            pieces = [Squeeze((axis,))(piece) for piece in pieces]
        return pieces if len(pieces) > 1 else pieces[0]
