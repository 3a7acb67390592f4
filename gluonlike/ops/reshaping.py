"""Operators that give the same elements another shape."""

import math
from collections import deque
from collections.abc import Collection

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import ArrayType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import normalize_axes, normalize_axis
from gluonlike.ops.primitives import view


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
            sizes = _fill_in(_decode(codes[::order], data.shape[::order]), data.size)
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
                    sizes += _fill_in([pending.popleft(), pending.popleft()], dimensions.popleft())
                case size:
                    sizes.append(size)
                    if dimensions:
                        dimensions.popleft()
    except IndexError:
        raise ShapeError("the codes use more dimensions than there are") from None
    return sizes


def _fill_in(sizes: list[int], total: int) -> list[int]:
    """`sizes` with -1 replaced so that their product is `total`."""
    if min(sizes, default=0) < -1:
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
