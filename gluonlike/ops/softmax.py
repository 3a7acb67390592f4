"""Softmax and its logarithm."""

from typing import Any, Literal

import numpy as np

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import INT64, ArrayType, DType
from gluonlike.errors import ArgumentError
from gluonlike.ops import unary
from gluonlike.ops.casting import accumulating, cast
from gluonlike.ops.checks import normalize_axis, require_float, require_shape
from gluonlike.ops.creation import positions
from gluonlike.ops.elementwise import Math, Number, RowWise
from gluonlike.ops.primitives import SumOver, view
from gluonlike.ops.reordering import move_axis
from gluonlike.ops.reshaping import Flatten
from gluonlike.ops.selection import Keep
from gluonlike.ops.weighting import weigh


def _row_sums(data: Operand) -> Any:
    return SumOver((data.ndim - 1,))(data)


class RowSoftmax(RowWise, name="_row_softmax", in_mxnet=False):
    """Softmax along the last axis."""

    saves = ("out",)

    def infer(self, data: ArrayType) -> ArrayType:
        return data

    def formula(self, m: Math, x: Number) -> Number:
        weights = m.exp(x - m.row_max(x))
        return weights / m.row_sum(weights)

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return out * (grad - _row_sums(grad * out))


class RowLogSoftmax(RowWise, name="_row_log_softmax", in_mxnet=False):
    """The logarithm of softmax along the last axis."""

    saves = ("out",)

    def infer(self, data: ArrayType) -> ArrayType:
        return data

    def formula(self, m: Math, x: Number) -> Number:
        shifted = x - m.row_max(x)
        return shifted - m.log(m.row_sum(m.exp(shifted)))

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return grad - weigh(unary.exp(out), _row_sums(grad))  # A row that is masked later may hold NaN.


class AlongAxis(Op):
    """What softmax and its relatives share."""

    axis: int = -1
    temperature: float | None = None
    dtype: DType | None = None
    use_length: bool | None = False

    def of_rows(self, rows: Operand, *length: Operand) -> Any:
        raise NotImplementedError

    def refuse_lengths(self) -> None:
        if self.use_length:
            raise ArgumentError("takes no lengths, so use_length must be False.")

    def expand(self, data: Operand, *length: Operand) -> Any:
        if self.temperature == 0:
            raise ArgumentError("expects a temperature other than 0.")
        axis, last = normalize_axis(self.axis, data.ndim), data.ndim - 1
        dtype = data.type.dtype if self.dtype is None else self.dtype
        require_float(ArrayType(data.shape, dtype))
        rows = move_axis(cast(data, max(dtype, data.type.dtype) if data.type.is_float else dtype), axis, last)
        if self.temperature not in (None, 1):
            rows = cast(rows, accumulating(rows.type.dtype)) / self.temperature
        return cast(move_axis(self.of_rows(rows, *length), last, axis), dtype)


class Softmax(AlongAxis, name="softmax"):
    """`exp(data / temperature)`, scaled to sum to 1 along `axis`.

    With `use_length`, only the first `length` entries of each line take part, and the others are 0.
    """

    inputs = ("data", "length")

    def input_names(self) -> tuple[str, ...]:
        return self.inputs if self.use_length else self.inputs[:1]

    def of_rows(self, rows: Operand, *length: Operand) -> Any:
        if not length:
            return RowSoftmax()(rows)
        require_shape("length", length[0].type, rows.shape[:-1] or (1,))
        limits = view(cast(length[0], INT64), (*rows.shape[:-1], 1))
        counts = cast(positions(rows, range(rows.shape[-1])) < limits, rows.type.dtype)
        lowest = float(np.finfo(rows.dtype).min)  # Minus infinity would turn an empty row into NaN.
        return Keep()(counts, RowSoftmax()(Keep(lowest)(counts, rows)))


class LogSoftmax(AlongAxis, name="log_softmax"):
    """The logarithm of `softmax`, accurate where that is tiny."""

    def of_rows(self, rows: Operand, *length: Operand) -> Any:
        self.refuse_lengths()
        return RowLogSoftmax()(rows)


class Softmin(AlongAxis, name="softmin"):
    """The `softmax` of `-data`."""

    def of_rows(self, rows: Operand, *length: Operand) -> Any:
        self.refuse_lengths()
        return RowSoftmax()(-rows)


class SoftmaxActivation(Op, name="SoftmaxActivation"):
    """Softmax over all axes but the first ("instance"), or along axis 1 ("channel")."""

    mode: Literal["channel", "instance"] = "instance"

    def expand(self, data: Operand) -> Any:
        require_float(data.type)
        if self.mode == "channel":
            return Softmax(axis=1)(data)
        return view(RowSoftmax()(Flatten()(data)), data.shape)
