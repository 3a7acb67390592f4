"""The slicing operators."""

import itertools
from typing import Any

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import normalize_axis
from gluonlike.ops.primitives import Narrow, Progression
from gluonlike.ops.tensor.creation import positions
from gluonlike.ops.tensor.gather import take_entries


class Slice(Op, name="slice", aliases=["crop"]):
    """`data[begin[0]:end[0]:step[0], begin[1]:end[1]:step[1], ...]`, by Python's rules."""

    begin: tuple[int | None, ...]
    end: tuple[int | None, ...]
    step: tuple[int | None, ...] = ()

    def expand(self, data: Operand) -> Any:
        count = len(self.begin)
        if count > data.ndim or len(self.end) != count or len(self.step) not in (0, count):
            raise ArgumentError(
                f"expects begin, end and step of one length, at most {data.ndim}, "
                f"but got {self.begin}, {self.end} and {self.step}."
            )
        if 0 in self.step:
            raise ArgumentError(f"expects steps other than 0, but got {self.step}.")
        for axis, bounds in enumerate(itertools.zip_longest(self.begin, self.end, self.step)):
            data = _cut(data, axis, Progression.sliced(data.shape[axis], *bounds))
        return data


class SliceAxis(Op, name="slice_axis"):
    """The entries of one axis from `begin` up to but not including `end`, or to the last if it is None."""

    axis: int
    begin: int
    end: int | None

    def expand(self, data: Operand) -> Any:
        axis = normalize_axis(self.axis, data.ndim)
        size = data.shape[axis]
        bounds = self.begin, size if self.end is None else self.end
        begin, end = (bound + size if bound < 0 else bound for bound in bounds)
        if not 0 <= begin <= end <= size:
            raise ShapeError(
                f"cannot take {self.begin} to {self.end} from axis {axis} of shape {data.shape}."
            )
        return _cut(data, axis, Progression(begin, end - begin))


class SliceLike(Op, name="slice_like"):
    """The leading corner of `data` that has the sizes of `shape_like` on `axes`, or on all axes."""

    inputs = ("data", "shape_like")
    axes: Shape = ()

    def expand(self, data: Operand, shape_like: Operand) -> Any:
        refusal = ShapeError(f"cannot cut shape {data.shape} down to {shape_like.shape}.")
        if not self.axes and data.ndim != shape_like.ndim:
            raise refusal
        for given in self.axes or range(data.ndim):
            axis = normalize_axis(given, data.ndim)
            if axis >= shape_like.ndim or shape_like.shape[axis] > data.shape[axis]:
                raise refusal
            data = _cut(data, axis, Progression(0, shape_like.shape[axis]))
        return data


def _cut(data: Operand, axis: int, kept: Progression) -> Any:
    if kept.step == 1 or kept.length in (0, 1):
        is_whole = kept.length == data.shape[axis]
        return data if is_whole else Narrow(axis, kept.start if kept.length else 0, kept.length)(data)
    return take_entries(data, axis, positions(data, kept))
