"""Operators on padded batches of sequences.

`data` is (time, batch, ...), or (batch, time, ...) with `axis=1`. Without `use_sequence_length`, every
sequence fills the time axis.
"""

from typing import Any

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.ranges import DeferredCheck, Range
from gluonlike.core.types import INT64, Array, ArrayType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_shape
from gluonlike.ops.math.casting import cast
from gluonlike.ops.math.selection import Keep, Select
from gluonlike.ops.primitives import Narrow, view
from gluonlike.ops.tensor.creation import positions
from gluonlike.ops.tensor.gather import TakeAlong, clipped
from gluonlike.ops.tensor.shape import Reverse, without_axes


class CheckedLengths(Op, name="_checked_lengths", in_mxnet=False):
    """Sequence lengths as int64. One below `shortest` or above `steps` is an error."""

    steps: int
    shortest: int = 0

    def infer(self, lengths: ArrayType) -> ArrayType:
        return ArrayType(lengths.shape, INT64)

    def forward(self, xp: Any, lengths: Array) -> Array:
        report = DeferredCheck(
            ShapeError,
            f"A sequence length must be from {self.shortest} to the {self.steps} steps of the time axis, "
            "but got",
            ". Check the lengths, and which axis is time.",
        )
        is_valid = Range(self.shortest, self.steps, report).check(lengths)
        # A GPU goes on until the error is reported, so what follows must stay in bounds.
        return (
            lengths if is_valid is True else xp.maximum(clipped(xp, lengths, self.steps + 1), self.shortest)
        )


class OnSequences(Op):
    inputs = ("data", "sequence_length")
    use_sequence_length: bool = False

    def input_names(self) -> tuple[str, ...]:
        return self.inputs if self.use_sequence_length else self.inputs[:1]


def _check_layout(data: Operand, axis: int) -> None:
    if axis not in (0, 1):
        raise ArgumentError(f"expects time on axis 0 or 1, but got axis {axis}.")
    if data.ndim < 2:
        raise ShapeError(f"expects data with a time axis and a batch axis, but got shape {data.shape}.")


def _lengths(data: Operand, axis: int, lengths: Operand, shortest: int = 0) -> Any:
    """The checked lengths, with an axis for each of `data`."""
    batch = data.shape[1 - axis]
    require_shape("sequence_length", lengths.type, (batch,))
    shape = [batch if index == 1 - axis else 1 for index in range(data.ndim)]
    return view(CheckedLengths(data.shape[axis], shortest)(lengths), shape)


def _times(data: Operand, axis: int) -> Any:
    return positions(data, data.shape[axis], data.ndim - 1 - axis)


class SequenceMask(OnSequences, name="SequenceMask"):
    """`data`, with `value` at the steps past the end of each sequence. Time is on `axis`."""

    value: float = 0.0
    axis: int = 0

    def expand(self, data: Operand, *lengths: Operand) -> Any:
        _check_layout(data, self.axis)
        if not lengths:
            return data
        is_inside = _times(data, self.axis) < _lengths(data, self.axis, lengths[0])
        return Keep(self.value)(cast(is_inside, data.type.dtype), data)


class SequenceLast(OnSequences, name="SequenceLast"):
    """The last step of each sequence. Time is on `axis`, which the result lacks."""

    axis: int = 0

    def expand(self, data: Operand, *lengths: Operand) -> Any:
        _check_layout(data, self.axis)
        if data.shape[self.axis] == 0:
            raise ShapeError(f"expects at least one step, but got shape {data.shape}.")
        if lengths:
            last = TakeAlong(self.axis)(data, _lengths(data, self.axis, lengths[0], shortest=1) - 1)
        else:
            last = Narrow(self.axis, data.shape[self.axis] - 1, 1)(data)
        return view(last, without_axes(data.shape, [self.axis]))


class SequenceReverse(OnSequences, name="SequenceReverse"):
    """Each sequence backwards, with its padding left in place. Time is on `axis`."""

    axis: int = 0

    def expand(self, data: Operand, *lengths: Operand) -> Any:
        _check_layout(data, self.axis)
        if not lengths:
            return Reverse((self.axis,))(data)
        times, ends = _times(data, self.axis), _lengths(data, self.axis, lengths[0])
        return TakeAlong(self.axis)(data, Select()(times < ends, ends - 1 - times, times))
