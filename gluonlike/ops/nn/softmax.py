"""Softmax, its logarithm, and a cross-entropy with class labels that never stores the probabilities."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.ranges import DeferredCheck, Range
from gluonlike.core.types import FLOAT32, FLOAT64, INT64, Array, ArrayType, DType, Shape, float_limits
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import broadcast_shapes, normalize_axis, require_float, require_shape
from gluonlike.ops.elementwise import Math, Number, RowWise
from gluonlike.ops.math import unary
from gluonlike.ops.math.casting import Cast, accumulating, cast
from gluonlike.ops.math.reduction import Max
from gluonlike.ops.math.selection import Keep, Where
from gluonlike.ops.math.weighting import weigh
from gluonlike.ops.primitives import Broadcast, SumOver, resized, sum_to, view
from gluonlike.ops.tensor.creation import positions
from gluonlike.ops.tensor.gather import exact_part
from gluonlike.ops.tensor.lookup import Pick
from gluonlike.ops.tensor.shape import Flatten, ReshapeLike, move_axis
from gluonlike.ops.tensor.slicing import SliceAxis


def _row_sums(data: Operand) -> Any:
    return SumOver((data.ndim - 1,))(data)


class RowSoftmax(RowWise, name="_row_softmax", in_mxnet=False):
    """Softmax along the last axis."""

    saves = ("out",)

    def infer(self, data: ArrayType) -> ArrayType:
        return data

    def formula(self, m: Math, x: Number) -> Number:
        weights = m.exp(x - m.row_max(x))
        return weights * (1 / m.row_sum(weights))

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
    """The base of softmax, log-softmax and softmin along any axis."""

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
        rows = move_axis(
            cast(data, np.promote_types(dtype, data.type.dtype) if data.type.is_float else dtype), axis, last
        )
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
        counts = cast(positions(rows, rows.shape[-1]) < limits, rows.type.dtype)
        lowest = float(float_limits(rows.type.dtype).min)  # Minus infinity would turn an empty row into NaN.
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


IGNORED = -1
"""What stands for every label that gives no loss and no gradient."""


@functools.lru_cache(maxsize=256)
def label_range(classes: int, dtype: DType) -> Range:
    """The classes, and the negative labels, which are ignored."""
    advice = (
        " is outside the range 0 to {}. Check the labels and the number of classes. "
        f"To ignore a position, give it the label {IGNORED}."
    )
    return exact_part(
        Range(-math.inf, classes - 1, DeferredCheck(ArgumentError, "Class label", advice, (classes - 1,))),
        dtype,
    )


class SparseCrossEntropy(Op, name="_sparse_cross_entropy", in_mxnet=False):
    """Minus the log-probability that each row of `logits` gives its label, times `weights` if there are any.

    `axis` stays, as 1. A negative label gives 0, and one beyond the classes is an error unless its weight is
    zero. With `is_normalized`, the logits are log-probabilities already.
    """

    inputs = ("logits", "labels", "weights")
    axis: int = -1
    is_normalized: bool = False
    is_weighted: bool = False

    def input_names(self) -> tuple[str, ...]:
        return self.inputs if self.is_weighted else self.inputs[:2]

    def infer(self, logits: ArrayType, labels: ArrayType, *weights: ArrayType) -> Any:
        require_float(logits)
        axis = normalize_axis(self.axis, logits.ndim)
        losses = resized(logits, axis, 1)
        if _without_ones(labels.shape) != _without_ones(losses.shape) or logits.shape[axis] == 0:
            raise ShapeError(
                f"expects one label per row of scores along axis {self.axis}, but got labels of shape "
                f"{labels.shape} for scores of shape {logits.shape}."
            )
        return weigh.infer(losses, *weights)

    def expand(self, logits: Operand, labels: Operand, *weights: Operand) -> Any:
        axis, last = normalize_axis(self.axis, logits.ndim), logits.ndim - 1
        shape, rows = resized(logits.type, axis, 1).shape, move_axis(logits, axis, last)
        labels = ClassLabels(logits.shape[axis], self.is_weighted)(
            view(labels, shape), *(_per_label(each, shape) for each in weights)
        )
        labels = view(labels, (*rows.shape[:-1], 1))
        losses = view(
            _surprise(rows, labels) if self.is_normalized else RowCrossEntropy()(rows, labels), shape
        )
        return weigh(losses, *weights) if weights else losses

    def for_export(self, logits: Operand, labels: Operand, *weights: Operand) -> Any:
        zeros_like, widen = operator_named("zeros_like"), Cast(FLOAT64)
        zeros = zeros_like(SliceAxis(self.axis, 0, 1)(logits))
        labels = widen(ReshapeLike()(labels, zeros))
        counts = (labels <= IGNORED) == 0
        if weights:
            sizes = operator_named("shape_array")(logits)
            is_class = labels < widen(SliceAxis(0, self.axis, self.axis + 1 or None)(sizes))
            is_mistake = counts * (is_class == 0) * widen(weights[0] != 0)
            counts = counts * (is_class + Max()(is_mistake))  # A mistake goes on to `pick`, which refuses it.
        scores = logits if self.is_normalized else LogSoftmax(self.axis)(logits)
        chosen = Pick(self.axis, keepdims=True)(scores, Where()(counts, labels, zeros_like(labels)))
        losses = Where()(counts, -chosen, zeros)
        return weigh(losses, *weights) if weights else losses


def _without_ones(shape: Shape) -> list[int]:
    return [size for size in shape if size != 1]


def _per_label(weights: Operand, shape: Shape) -> Any:
    """An array of `shape` that is zero where all the weights that meet a label are."""
    common = broadcast_shapes(weights.shape, shape)
    return Broadcast(shape)(weights) if common == shape else sum_to(Broadcast(common)(abs(weights)), shape)


def _surprise(log_probabilities: Operand, labels: Operand) -> Any:
    chosen = Pick(keepdims=True, mode="clip")(log_probabilities, labels)
    return Keep()(cast(labels != IGNORED, chosen.type.dtype), -chosen)


class ClassLabels(Op, name="_class_labels", in_mxnet=False):
    """Labels of any type as whole floats below `classes`, with `IGNORED` for the negative ones.

    Any other is an error, unless `weights`, in the labels' shape, is zero there. Then it is ignored too.
    """

    inputs = ("labels", "weights")
    classes: int
    is_weighted: bool = False

    def input_names(self) -> tuple[str, ...]:
        return self.inputs if self.is_weighted else self.inputs[:1]

    def infer(self, labels: ArrayType, *weights: ArrayType) -> ArrayType:
        return ArrayType(labels.shape, FLOAT32 if self.classes <= 2**24 else FLOAT64)

    def check(self, xp: Any, labels: Array, *weights: Array) -> None:
        counted = xp.where(weights[0] != 0, labels, 0) if weights else labels
        label_range(self.classes, labels.dtype).check(counted)

    def forward(self, xp: Any, labels: Array, *weights: Array) -> Array:
        self.check(xp, labels, *weights)
        whole = xp.trunc(labels.astype(FLOAT64))
        return xp.where((whole >= 0) & (whole < self.classes), whole, IGNORED)

    def widened(self, dtype: DType) -> None:
        """It checks the labels against their own type."""


class RowCrossEntropy(RowWise, name="_row_cross_entropy", in_mxnet=False):
    """The loss of each row, and as residuals its largest logit and its sum of exponentials."""

    inputs = ("logits", "labels")
    saves = ("out",)
    hidden_outputs = 2

    def infer(self, logits: ArrayType, labels: ArrayType) -> list[ArrayType]:
        return [logits.with_shape(*labels.shape)] * 3

    def formula(self, m: Math, logits: Number, label: Number) -> Any:
        peak, chosen = m.row_max(logits), m.row_sum(m.where(m.column() == label, logits, 0))
        total = m.row_sum(m.exp(logits - peak))
        return m.where(label < 0, 0, m.log(total) - (chosen - peak)), peak, total

    def expand(self, logits: Operand, labels: Operand) -> Any:
        return _surprise(RowLogSoftmax()(logits), labels)

    def backward(self, grad: Operand, outs: Sequence[Operand], logits: Operand, labels: Operand) -> Gradients:
        _, peak, total = outs
        return RowCrossEntropyGradient()(logits, labels, peak, grad / total, grad), None


class RowCrossEntropyGradient(RowWise, name="_row_cross_entropy_gradient", in_mxnet=False):
    inputs = ("logits", "labels", "peak", "scale", "grad")

    def infer(self, logits: ArrayType, *per_row: ArrayType) -> ArrayType:
        return logits

    def formula(
        self, m: Math, logits: Number, label: Number, peak: Number, scale: Number, grad: Number
    ) -> Number:
        slope = m.exp(logits - peak) * scale - m.where(m.column() == label, grad, 0)
        return m.where((label < 0) | (grad == 0), 0, slope)
