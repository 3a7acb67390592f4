"""Loss layers of the symbolic API. Each outputs a prediction, and backpropagates its own loss.

The gradient that arrives from above is ignored. Labels are read, and checked, only while recording.
"""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, TypeAlias

from gluonlike.core import effects
from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import FLOAT64, INT64, ArrayType, DType, Shape
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_float
from gluonlike.ops.math import unary
from gluonlike.ops.math.casting import accumulating, cast
from gluonlike.ops.math.selection import Keep
from gluonlike.ops.nn.softmax import IGNORED, ClassLabels, Softmax, SparseCrossEntropy
from gluonlike.ops.primitives import Broadcast, SumOver, filled, view
from gluonlike.ops.tensor.creation import positions

Normalization: TypeAlias = Literal["batch", "null", "valid"]


class ImposeGradient(Op, name="_impose_gradient", in_mxnet=False):
    """`result`, with `slope` as the gradient of `data`. If `chained`, it multiplies the arriving one."""

    inputs = ("result", "data", "slope")
    saves = ("slope",)
    chained: bool = False

    def infer(self, result: ArrayType, data: ArrayType, slope: ArrayType) -> ArrayType:
        return result

    def view_offset(self, *inputs: ArrayType) -> int:
        return 0

    def backward(
        self, grad: Operand, out: Operand, result: Operand, data: Operand, slope: Operand
    ) -> Gradients:
        return None, slope * grad if self.chained else slope, None


class Head(Op):
    inputs: ClassVar[tuple[str, ...]] = ("data", "label")

    def predict(self, data: Operand) -> Any:
        return data

    def slope(self, *operands: Any) -> Any:
        """`slope(prediction, *labels)`: the gradient of the loss with respect to `data`."""
        raise NotImplementedError

    @property
    def is_chained(self) -> bool:
        return False

    def expand(self, data: Operand, *label: Operand) -> Any:
        require_float(data.type)
        prediction = self.predict(data)
        if not effects.is_recording():
            return prediction
        slope = self.slope(cast(prediction, accumulating(data.type.dtype)), *label)
        slope = view(cast(slope, data.type.dtype), data.shape)
        return ImposeGradient(self.is_chained)(prediction, data, slope)


class SoftmaxOutput(Head, name="SoftmaxOutput", aliases=["Softmax"]):
    """Softmax, with the gradient of cross-entropy: `grad_scale * (result - one_hot(label))`.

    The classes span all axes but the first, or axis 1 with `multi_output`, or the last with
    `preserve_shape`. Negative labels give no gradient, nor with `use_ignore` do those that equal
    `ignore_label`. Any other that is no class is an error. `normalization` divides by the number of labels
    ("batch") or of those that are neither negative nor `ignore_label` ("valid"); "null" divides only by
    the positions of a sample under `multi_output`. `smooth_alpha` of each target goes to the other classes.
    A label in the shape of `data` is the whole target, to which none of those apply.
    `out_grad` multiplies by the arriving gradient.
    """

    grad_scale: float = 1.0
    ignore_label: float = -1.0
    multi_output: bool = False
    use_ignore: bool = False
    preserve_shape: bool = False
    normalization: Normalization = "null"
    out_grad: bool = False
    smooth_alpha: float = 0.0

    @property
    def is_chained(self) -> bool:
        return self.out_grad

    def parameter_shapes(self, data: ArrayType, label: ArrayType | None = None) -> Mapping[str, Shape]:
        rows, _, places = self._frame(data.shape)
        if self.multi_output:
            return {"label": (rows, places)}
        return {"label": (self.preserve_shape and data.shape[:-1]) or (rows,)}

    def predict(self, data: Operand) -> Any:
        if not 0 <= self.smooth_alpha <= 1:
            raise ArgumentError(f"expects smooth_alpha from 0 to 1, but got {self.smooth_alpha}.")
        return view(Softmax(axis=1)(view(data, self._frame(data.shape))), data.shape)

    def slope(self, prediction: Operand, label: Operand) -> Any:
        dtype = prediction.type.dtype
        if label.shape == prediction.shape:
            return (prediction - cast(label, dtype)) * self.grad_scale
        rows, classes, places = frame = self._frame(prediction.shape)
        _require_labels(label, self.parameter_shapes(prediction.type)["label"])
        label = view(cast(unary.stop_gradient(label), FLOAT64), (rows, 1, places))
        is_valid = label != self.ignore_label
        target, counts = _one_hot(
            Keep(IGNORED)(is_valid, label) if self.use_ignore else label, classes, dtype
        )
        if self.smooth_alpha:
            target = target * (1 - self.smooth_alpha) + (1 - target) * (
                self.smooth_alpha / max(classes - 1, 1)
            )
        slope = Keep()(counts, (view(prediction, frame) - target) * self.grad_scale)
        if self.normalization == "valid":
            return slope / _count(cast(is_valid, dtype) * counts)
        return slope / (rows * places if self.normalization == "batch" else places)

    def _frame(self, shape: Shape) -> tuple[int, int, int]:
        """`shape` as (rows, classes, positions in a row)."""
        if self.multi_output:
            return shape[0], math.prod(shape[1:2]), math.prod(shape[2:])
        if self.preserve_shape:
            return math.prod(shape[:-1]), shape[-1], 1
        return shape[0], math.prod(shape[1:]), 1


class SVMOutput(Head, name="SVMOutput"):
    """`data`, with the gradient of a one-against-all hinge loss on scores of shape (batch, classes).

    The loss is `regularization_coefficient * max(0, margin - s * data) ** 2`, where `s` is 1 at the label
    and -1 elsewhere. `use_linear` leaves out the square. A negative label gives no gradient.
    """

    margin: float = 1.0
    regularization_coefficient: float = 1.0
    use_linear: bool = False

    def parameter_shapes(self, data: ArrayType, label: ArrayType | None = None) -> Mapping[str, Shape]:
        return {"label": data.shape[:1]}

    def slope(self, prediction: Operand, label: Operand) -> Any:
        rows, classes = prediction.shape[0], math.prod(prediction.shape[1:])
        _require_labels(label, (rows,))
        target, counts = _one_hot(view(label, (rows, 1, 1)), classes, prediction.type.dtype)
        signs = 2 * target - 1
        shortfall = Keep()(counts, unary.relu(self.margin - signs * view(prediction, signs.shape)))
        return (
            signs * (shortfall > 0 if self.use_linear else 2 * shortfall) * -self.regularization_coefficient
        )


class LinearRegressionOutput(Head, name="LinearRegressionOutput"):
    """`data`, with the gradient of squared error: `grad_scale * (data - label)` over a sample's size."""

    grad_scale: float = 1.0

    def parameter_shapes(self, data: ArrayType, label: ArrayType | None = None) -> Mapping[str, Shape]:
        return {"label": data.shape[:1] if data.shape[1:] == (1,) else data.shape}

    def slope(self, prediction: Operand, label: Operand) -> Any:
        _require_labels(label, prediction.shape)
        errors = prediction - view(cast(label, prediction.type.dtype), prediction.shape)
        return self.slope_at(errors) * self.grad_scale / math.prod(prediction.shape[1:])

    def slope_at(self, errors: Operand) -> Any:
        return errors


class LogisticRegressionOutput(LinearRegressionOutput, name="LogisticRegressionOutput"):
    """The sigmoid, with the gradient of log loss: `grad_scale * (result - label)` over a sample's size."""

    def predict(self, data: Operand) -> Any:
        return unary.sigmoid(data)


class MAERegressionOutput(LinearRegressionOutput, name="MAERegressionOutput"):
    """`data`, with the gradient of absolute error: `±grad_scale` over a sample's size; minus at a tie."""

    def slope_at(self, errors: Operand) -> Any:
        return 2 * (errors > 0) - 1


class MakeLoss(Head, name="MakeLoss"):
    """`data` as a loss: each element has the gradient `grad_scale`.

    `normalization` divides that by the batch size ("batch"), or by the number of elements above
    `valid_thresh` ("valid").
    """

    inputs = ("data",)
    grad_scale: float = 1.0
    valid_thresh: float = 0.0
    normalization: Normalization = "null"

    def slope(self, loss: Operand) -> Any:
        if self.normalization == "valid":
            return Broadcast(loss.shape)(self.grad_scale / _count(loss > self.valid_thresh))
        return filled(loss, self.grad_scale / (max(loss.shape[0], 1) if self.normalization == "batch" else 1))


class PlainLoss(Head, name="make_loss"):
    """`data` as a loss: each element has the gradient 1."""

    inputs = ("data",)

    def slope(self, loss: Operand) -> Any:
        return filled(loss, 1)


class SparsenessPenalty(Op, name="IdentityAttachKLSparseReg"):
    """`data`, whose gradient gains `penalty` times that of `KL(sparseness_target, moving_avg)`.

    `data` holds activations between 0 and 1. `moving_avg` follows their mean over the batch, keeping
    `momentum` of its old value in each call that is both training and recorded.
    """

    inputs = ("data", "moving_avg")
    auxiliary = ("moving_avg",)
    sparseness_target: float = 0.1
    penalty: float = 0.001
    momentum: float = 0.9

    def parameter_shapes(self, data: ArrayType, average: ArrayType | None = None) -> Mapping[str, Shape]:
        return {"moving_avg": data.shape[1:]}

    def expand(self, data: Operand, moving_avg: Operand) -> Any:
        require_float(data.type)
        if moving_avg.type != (expected := data.type.with_shape(*data.shape[1:])):
            raise ShapeError(f"expects moving_avg to be {expected}, but got {moving_avg.type}.")
        if not effects.is_recording():
            return data
        mean = view(SumOver((0,))(data), moving_avg.shape) / data.shape[0]
        average = unary.stop_gradient(moving_avg * self.momentum + mean * (1 - self.momentum))
        if effects.is_training():
            effects.assign(moving_avg, average)
        slope = (1 - self.sparseness_target) / (1 - average) - self.sparseness_target / average
        return data + ImposeGradient()(filled(data, 0), data, Broadcast(data.shape)(slope * self.penalty))


class TotalCrossEntropy(Op, name="softmax_cross_entropy"):
    """The sum of `-log_softmax(data)[label]` over the rows whose label is not negative.

    Unlike a head, it has its ordinary gradient.
    """

    inputs = ("data", "label")

    def expand(self, data: Operand, label: Operand) -> Any:
        require_float(data.type)
        if data.ndim != 2:
            raise ShapeError(f"expects data of shape (batch, classes), but got {data.shape}.")
        _require_labels(label, data.shape[:1])
        return view(SumOver((0, 1))(SparseCrossEntropy()(data, view(label, data.shape[:1]))), (1,))


def _require_labels(label: Operand, shape: Shape) -> None:
    if label.size != math.prod(shape) or label.shape[0] not in (shape[0], label.size):
        raise ShapeError(f"expects label of shape {shape}, but got {label.shape}.")


def _one_hot(label: Operand, classes: int, dtype: DType) -> tuple[Any, Any]:
    """From (rows, 1, positions) to (rows, classes, positions), and a mask of the labels that count."""
    checked = cast(ClassLabels(classes)(label), INT64)
    return cast(positions(label, classes, 1) == checked, dtype), cast(checked != IGNORED, dtype)


def _count(marks: Operand) -> Any:
    """The number of ones, or 1 if there is none."""
    total = SumOver(tuple(range(marks.ndim)))(marks)
    return total + (total == 0)
