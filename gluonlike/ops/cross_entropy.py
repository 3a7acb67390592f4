"""Softmax cross-entropy with class labels, without ever storing the probabilities."""

from collections.abc import Sequence
from typing import Any

from gluonlike.core.errors import ShapeError
from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import FLOAT32, Array, ArrayType, Shape
from gluonlike.ops.checks import require_float
from gluonlike.ops.elementwise import Math, Number, RowWise
from gluonlike.ops.indexing import clipped, warn_if_outside
from gluonlike.ops.lookup import Pick
from gluonlike.ops.primitives import view
from gluonlike.ops.reshaping import ReshapeLike
from gluonlike.ops.slicing import SliceAxis
from gluonlike.ops.softmax import LogSoftmax


class SparseCrossEntropy(Op, name="_sparse_cross_entropy", in_mxnet=False):
    """Minus the log-probability that each row of `logits` gives its label. The last axis stays, as 1.

    Labels outside the classes are clipped: silently if negative, and otherwise with a warning.
    """

    inputs = ("logits", "labels")

    def infer(self, logits: ArrayType, labels: ArrayType) -> ArrayType:
        require_float(logits)
        losses = logits.with_shape(*logits.shape[:-1], 1)
        if _without_ones(labels.shape) != _without_ones(losses.shape) or logits.shape[-1] == 0:
            raise ShapeError(
                f"expects one label per row of scores, but got labels of shape {labels.shape} "
                f"for scores of shape {logits.shape}."
            )
        return losses

    def expand(self, logits: Operand, labels: Operand) -> Any:
        classes = logits.shape[-1]
        if logits.type.dtype != FLOAT32 or classes > 2**24:  # Beyond that, float32 cannot tell labels apart.
            return self.for_export(logits, labels)
        return RowCrossEntropy()(logits, ClippedLabels(classes)(view(labels, (*logits.shape[:-1], 1))))

    def for_export(self, logits: Operand, labels: Operand) -> Any:
        one_per_row = ReshapeLike()(labels, SliceAxis(-1, 0, 1)(logits))
        return -Pick(keepdims=True)(LogSoftmax()(logits), one_per_row)


def _without_ones(shape: Shape) -> list[int]:
    return [size for size in shape if size != 1]


class ClippedLabels(Op, name="_clipped_labels", in_mxnet=False):
    """Labels of any type as whole float32 numbers from 0 to `classes - 1`."""

    classes: int

    def infer(self, labels: ArrayType) -> ArrayType:
        return ArrayType(labels.shape, FLOAT32)

    def forward(self, xp: Any, labels: Array) -> Array:
        warn_if_outside(labels, self.classes, labels=True)
        return clipped(xp, labels, self.classes)


class RowCrossEntropy(RowWise, name="_row_cross_entropy", in_mxnet=False):
    """The loss of each row. For backward, also its largest logit and its sum of exponentials."""

    inputs = ("logits", "labels")
    saves = ("out",)
    hidden_outputs = 2

    def infer(self, logits: ArrayType, labels: ArrayType) -> list[ArrayType]:
        return [labels] * 3

    def formula(self, m: Math, logits: Number, label: Number) -> Any:
        peak, chosen = m.row_max(logits), m.row_sum(m.where(m.column() == label, logits, 0))
        total = m.row_sum(m.exp(logits - peak))
        return m.log(total) - (chosen - peak), peak, total

    def expand(self, logits: Operand, labels: Operand) -> Any:
        return -Pick(keepdims=True)(LogSoftmax()(logits), labels)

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
        return m.exp(logits - peak) * scale - m.where(m.column() == label, grad, 0)
