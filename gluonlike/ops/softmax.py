"""Softmax, its logarithm, and the cross-entropy that is built on them."""

import math
from typing import Any, Literal

import numpy as np

from gluonlike.core.errors import ArgumentError, ShapeError
from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import INT64, Array, ArrayType, DType
from gluonlike.ops import unary
from gluonlike.ops.casting import accumulating, cast
from gluonlike.ops.checks import normalize_axis, require_float, require_shape
from gluonlike.ops.creation import positions
from gluonlike.ops.lookup import Pick
from gluonlike.ops.primitives import SumOver, view
from gluonlike.ops.reordering import move_axis
from gluonlike.ops.reshaping import Flatten, ReshapeLike
from gluonlike.ops.selection import Keep
from gluonlike.ops.slicing import SliceAxis


def _below_maximum(data: Array) -> Array:
    """Each row less its largest element, which keeps `exp` from overflowing."""
    wide = data.astype(accumulating(data.dtype), copy=False)
    return wide - wide.max(-1, keepdims=True, initial=-math.inf)


def _row_sums(data: Operand) -> Any:
    return SumOver((data.ndim - 1,))(data)


class RowSoftmax(Op, name="_row_softmax", in_mxnet=False):
    """Softmax along the last axis."""

    saves = ("out",)

    def infer(self, data: ArrayType) -> ArrayType:
        return data

    def forward(self, xp: Any, data: Array) -> Array:
        weights = xp.exp(_below_maximum(data))
        return weights / weights.sum(-1, keepdims=True)

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return out * (grad - _row_sums(grad * out))


class RowLogSoftmax(Op, name="_row_log_softmax", in_mxnet=False):
    """The logarithm of softmax along the last axis."""

    saves = ("out",)

    def infer(self, data: ArrayType) -> ArrayType:
        return data

    def forward(self, xp: Any, data: Array) -> Array:
        shifted = _below_maximum(data)
        return shifted - xp.log(xp.exp(shifted).sum(-1, keepdims=True))

    def backward(self, grad: Operand, out: Operand, data: Operand) -> Gradients:
        return grad - unary.exp(out) * _row_sums(grad)


class AlongAxis(Op):
    """What softmax and its logarithm share."""

    axis: int = -1
    temperature: float | None = None
    dtype: DType | None = None
    use_length: bool | None = False

    def of_rows(self, rows: Operand, *length: Operand) -> Any:
        raise NotImplementedError

    def expand(self, data: Operand, *length: Operand) -> Any:
        if self.temperature == 0:
            raise ArgumentError("expects a temperature other than 0.")
        axis, last = normalize_axis(self.axis, data.ndim), data.ndim - 1
        dtype = data.type.dtype if self.dtype is None else self.dtype
        require_float(ArrayType(data.shape, dtype))
        rows = move_axis(cast(data, max(dtype, data.type.dtype) if data.type.is_float else dtype), axis, last)
        if self.temperature not in (None, 1):
            rows = rows / self.temperature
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
        if self.use_length:
            raise ArgumentError("takes no lengths, so use_length must be False.")
        return RowLogSoftmax()(rows)


class SoftmaxActivation(Op, name="SoftmaxActivation"):
    """Softmax over all axes but the first ("instance"), or along axis 1 ("channel")."""

    mode: Literal["channel", "instance"] = "instance"

    def expand(self, data: Operand) -> Any:
        require_float(data.type)
        if self.mode == "channel":
            return Softmax(axis=1)(data)
        return view(RowSoftmax()(Flatten()(data)), data.shape)


class SparseCrossEntropy(Op, name="_sparse_cross_entropy", in_mxnet=False):
    """Minus the log-probability that each row of `logits` gives its label. The last axis stays, as 1.

    Labels outside the classes are clipped: silently if negative, and otherwise with a warning.
    """

    inputs = ("logits", "labels")

    def infer(self, logits: ArrayType, labels: ArrayType) -> ArrayType:
        require_float(logits)
        losses = logits.with_shape(*logits.shape[:-1], 1)
        if labels.size != losses.size or logits.shape[-1] == 0:
            raise ShapeError(
                f"expects one label per row of scores, but got labels of shape {labels.shape} "
                f"for scores of shape {logits.shape}."
            )
        return losses

    def expand(self, logits: Operand, labels: Operand) -> Any:
        one_per_row = ReshapeLike()(labels, SliceAxis(-1, 0, 1)(logits))
        return -Pick(keepdims=True)(LogSoftmax()(logits), one_per_row)
