"""Operators that make one array of several, or several of one."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import ArrayType, Shape
from gluonlike.errors import ShapeError
from gluonlike.ops.arithmetic import add
from gluonlike.ops.checks import normalize_axis, same_dtype
from gluonlike.ops.primitives import Join, Narrow, divide_axis, resized, view
from gluonlike.ops.reshaping import ExpandDims, Squeeze, without_axes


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
