"""Connectionist temporal classification (Graves et al., 2006).

A transcript of L labels has 2L + 1 states: a blank before, between and after them. A path starts in one of
the first two states and ends in one of the last two. At each step it stays, moves on by one, or skips the
blank between two different labels.
"""

import math
from typing import Any, ClassVar, Literal

import numpy as np

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand
from gluonlike.core.ranges import DeferredCheck, Range
from gluonlike.core.types import FLOAT64, INT64, Array, ArrayType
from gluonlike.errors import ArgumentError, AutogradError, ShapeError
from gluonlike.ops.checks import require_float, require_shape
from gluonlike.ops.math.casting import accumulating, cast
from gluonlike.ops.math.selection import Keep
from gluonlike.ops.math.weighting import weigh
from gluonlike.ops.nn.softmax import RowLogSoftmax
from gluonlike.ops.primitives import Join, filled, view
from gluonlike.ops.tensor.creation import positions
from gluonlike.ops.tensor.gather import TakeAlong, clipped
from gluonlike.ops.tensor.sequence import CheckedLengths


class _Lattice:
    """The forward-backward algorithm over `emissions`, the log-probabilities by (time, batch, state)."""

    def __init__(self, xp: Any, emissions: Array, classes: Array, steps: Array, lengths: Array) -> None:
        self._xp = xp
        times, states = xp.arange(len(emissions))[:, None], xp.arange(classes.shape[1])
        last = 2 * lengths[:, None]
        self._is_live = (times < steps)[..., None] & (states <= last)
        self._emissions = xp.where(self._is_live, emissions.astype(xp.float64), -np.inf)
        self._starts = (times == 0)[..., None] & (states < 2)
        self._ends = (times == steps - 1)[..., None] & (states >= last - 1) & (states <= last)
        self._skips_into = classes != self._shifted(classes, 2, -1)
        self._is_empty = (steps == 0) & (lengths == 0)

    def log_likelihood(self) -> Array:
        """Of each transcript. It is minus infinity if there is no path."""
        return self._xp.where(self._is_empty, 0.0, self._log_total(self._sweep(1)[0])[0, :, 0])

    def occupancy(self, scores: Array | None = None) -> Array:
        """The chance that a path is in each state at each time, or that event's covariance with its score.

        A path's score is the sum of the `scores` that it passes.
        """
        xp = self._xp
        (before, earned), (after, to_earn) = self._sweep(1, scores), self._sweep(-1, scores)
        logarithms = before + after - self._emissions - self._log_total(before)
        chances = xp.where(xp.isinf(before) | xp.isinf(after), 0.0, xp.exp(logarithms))
        if scores is None:
            return chances
        mean = (chances * scores).sum((0, 2), keepdims=True)
        return chances * (earned + to_earn - scores - mean)

    def _sweep(self, direction: int, scores: Array | None = None) -> tuple[Array, Array]:
        """The log-probability and mean score of the paths to each state, from the start or from the end."""
        xp, shape = self._xp, self._emissions.shape
        is_entry = self._starts if direction > 0 else self._ends
        may_skip = self._skips_into if direction > 0 else self._shifted(self._skips_into, -2, False)
        totals, means = xp.full(shape, -np.inf), xp.zeros(shape)
        total, mean = xp.full(shape[1:], -np.inf), xp.zeros(shape[1:])
        for time in range(shape[0])[::direction]:
            skipping = xp.where(may_skip, self._shifted(total, 2 * direction, -np.inf), -np.inf)
            arrivals = xp.stack([total, self._shifted(total, direction, -np.inf), skipping])
            arrived = self._log_sum(arrivals, (0,))[0]
            total = xp.where(is_entry[time], 0.0, arrived) + self._emissions[time]
            totals[time] = total
            if scores is not None:
                shares = xp.where(xp.isinf(arrivals), 0.0, xp.exp(arrivals - arrived))
                sources = xp.stack([self._shifted(mean, move * direction, 0) for move in range(3)])
                means[time] = mean = (shares * sources).sum(0) + scores[time]
        return totals, means

    def _log_total(self, before: Array) -> Array:
        return self._log_sum(self._xp.where(self._ends, before, -np.inf), (0, 2))

    def _log_sum(self, logarithms: Array, axes: tuple[int, ...]) -> Array:
        xp = self._xp
        peak = xp.maximum(logarithms.max(axes, keepdims=True), np.finfo(np.float64).min)
        return peak + xp.log(xp.exp(logarithms - peak).sum(axes, keepdims=True))

    def _shifted(self, rows: Array, by: int, fill: float) -> Array:
        result, kept = self._xp.full(rows.shape, fill, rows.dtype), max(rows.shape[1] - abs(by), 0)
        source, target = max(-by, 0), max(by, 0)
        result[:, target : target + kept] = rows[:, source : source + kept]
        return result


class PathLoss(Op, name="_ctc_path_loss", in_mxnet=False):
    """Minus the logarithm of the summed probability of all paths, which is infinite if there is none."""

    inputs = ("emissions", "classes", "steps", "lengths")
    saves = (*inputs, "out")

    def infer(self, emissions: ArrayType, *lattice: ArrayType) -> ArrayType:
        return emissions.with_shape(emissions.shape[1])

    def forward(self, xp: Any, *lattice: Array) -> Array:
        return 0 - _Lattice(xp, *lattice).log_likelihood()

    def backward(self, grad: Operand, out: Operand, *lattice: Operand) -> Gradients:
        if_possible = Keep()(out != math.inf, grad)
        return weigh(Occupancy()(*lattice), -view(if_possible, (grad.size, 1))), None, None, None


class Occupancy(Op, name="_ctc_occupancy", in_mxnet=False):
    """The posterior probability of each state at each time: the gradient of the log-likelihood."""

    inputs: ClassVar[tuple[str, ...]] = PathLoss.inputs
    saves: ClassVar[tuple[str, ...]] = inputs

    def infer(self, emissions: ArrayType, *lattice: ArrayType) -> ArrayType:
        return emissions

    def forward(self, xp: Any, *arrays: Array) -> Array:
        return _Lattice(xp, *arrays[:4]).occupancy(*arrays[4:])

    def backward(self, grad: Operand, out: Operand, *lattice: Operand) -> Gradients:
        return OccupancyGradient()(*lattice, grad), None, None, None


class OccupancyGradient(Occupancy, name="_ctc_occupancy_gradient", in_mxnet=False):
    """The Hessian-vector product of the log-likelihood with `scores`."""

    inputs = (*Occupancy.inputs, "scores")
    saves = ()

    def backward(self, *operands: Operand) -> Gradients:
        raise AutogradError("CTCLoss has a first and a second derivative, but no third.")


class TranscriptLengths(Op, name="_transcript_lengths", in_mxnet=False):
    """How many labels of each row come before the first one that is below `lowest`."""

    lowest: int

    def infer(self, label: ArrayType) -> ArrayType:
        return ArrayType(label.shape[:1], INT64)

    def forward(self, xp: Any, label: Array) -> Array:
        return ((label < self.lowest).cumsum(1) == 0).sum(1)


class CheckedTranscriptLengths(Op, name="_checked_transcript_lengths", in_mxnet=False):
    """Given lengths as int64. One outside the `width` of the labels is an error."""

    width: int

    def infer(self, lengths: ArrayType) -> ArrayType:
        return ArrayType(lengths.shape, INT64)

    def forward(self, xp: Any, lengths: Array) -> Array:
        text = f"CTCLoss expects label lengths from 0 to the {self.width} columns of label, but got"
        Range(0, self.width, DeferredCheck(ShapeError, text, ".")).check(lengths)
        return clipped(xp, lengths, self.width + 1)


class CheckedTranscripts(Op, name="_checked_transcripts", in_mxnet=False):
    """Labels as int64. Within the `lengths`, one that is the `blank` or is no class is an error."""

    inputs = ("label", "lengths")
    classes: int
    blank: int

    def infer(self, label: ArrayType, lengths: ArrayType) -> ArrayType:
        return ArrayType(label.shape, INT64)

    def forward(self, xp: Any, label: Array, lengths: Array) -> Array:
        low, high = (0, self.classes - 2) if self.blank else (1, self.classes - 1)
        text = f"CTCLoss expects labels from {low} to {high}, as class {self.blank} is the blank, but got"
        report = DeferredCheck(ArgumentError, text, ". The scores need one class more than there are labels.")
        label = xp.where(xp.arange(label.shape[1]) < lengths[:, None], label.astype(FLOAT64), low)
        Range(low, high, report).check(label)
        return clipped(xp, label, self.classes)


class CTCLoss(Op, name="CTCLoss", aliases=["ctc_loss", "_contrib_CTCLoss", "_contrib_ctc_loss"]):
    """Minus the log-probability of each transcript, summed over its alignments with a sequence.

    `data` holds scores before softmax, as (time, batch, classes), and `label` is (batch, width). The blank
    is the "first" class, and then 0 pads the labels, or the "last", and then -1 does. A transcript that is
    too long for its sequence has an infinite loss, and a gradient of zero. Each label needs a step, and a
    repeated label two.
    """

    inputs = ("data", "label", "data_lengths", "label_lengths")
    use_data_lengths: bool = False
    use_label_lengths: bool = False
    blank_label: Literal["first", "last"] = "first"

    def input_names(self) -> tuple[str, ...]:
        used = True, True, self.use_data_lengths, self.use_label_lengths
        return tuple(name for name, is_used in zip(self.inputs, used, strict=True) if is_used)

    def infer(self, data: ArrayType, label: ArrayType, *lengths: ArrayType) -> ArrayType:
        require_float(data)
        if data.ndim != 3 or not data.shape[0] or data.shape[2] < 2:
            raise ShapeError(
                f"expects data of shape (time, batch, classes), of 2 classes or more, but got {data.shape}."
            )
        batch = data.shape[1]
        if label.ndim != 2 or label.shape[0] != batch:
            raise ShapeError(f"expects label of shape ({batch}, width), but got {label.shape}.")
        for name, given in zip(self.input_names()[2:], lengths, strict=True):
            require_shape(name, given, (batch,))
        return data.with_shape(batch)

    def expand(self, data: Operand, label: Operand, *given: Operand) -> Any:
        times, batch, count = data.shape
        if self.use_data_lengths:
            steps = CheckedLengths(times)(given[0])
        else:
            steps = filled(data, times, ArrayType((batch,), INT64))
        if self.use_label_lengths:
            lengths = CheckedTranscriptLengths(label.shape[1])(given[-1])
        else:
            lengths = TranscriptLengths(1 if self.blank_label == "first" else 0)(label)
        classes = self._classes_of_states(label, lengths, count)
        scores = cast(data, accumulating(data.type.dtype))
        if self.use_data_lengths:  # NaN in the padding must not reach the gradient.
            is_inside = positions(data, times, 2) < view(steps, (batch, 1))
            scores = Keep()(cast(is_inside, scores.type.dtype), scores)
        emissions = TakeAlong(2)(RowLogSoftmax()(scores), view(classes, (1, *classes.shape)))
        return cast(PathLoss()(emissions, classes, steps, lengths), data.type.dtype)

    def _classes_of_states(self, label: Operand, lengths: Operand, count: int) -> Any:
        batch, width = label.shape
        blank = 0 if self.blank_label == "first" else count - 1
        labels = view(CheckedTranscripts(count, blank)(label, lengths), (batch, width, 1))
        pairs = view(Join(2)(filled(labels, blank), labels), (batch, 2 * width))
        return Join(1)(pairs, filled(labels, blank, ArrayType((batch, 1), INT64)))
