"""SSD's operators: its anchors, its training targets, and detections from its predictions."""

import math
from typing import Any

import numpy as np

from gluonlike.core import dispatch
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType, DType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_float, require_shape
from gluonlike.ops.detection import geometry
from gluonlike.ops.detection.geometry import (
    corners_of,
    require_axes,
    require_count,
    require_floats,
    require_positive,
    widened,
)
from gluonlike.ops.detection.matching import match_greedily
from gluonlike.ops.detection.nms import RankRows, Suppress, batch_numbers


class MultiBoxPrior(Op, name="_contrib_MultiBoxPrior"):
    """SSD's anchor boxes around each pixel of `data`: corners in fractions of the image, (1, anchors, 4).

    A pixel has every size at the first ratio of width to height, then the first size at the other ratios.
    Its middle is `(position + offsets) * steps`, in the order y, x. By default the pixels span the image.
    """

    sizes: tuple[float, ...] = (1.0,)
    ratios: tuple[float, ...] = (1.0,)
    clip: bool = False
    steps: tuple[float, ...] = (-1.0, -1.0)
    offsets: tuple[float, ...] = (0.5, 0.5)

    def infer(self, data: ArrayType) -> ArrayType:
        require_float(data)
        if data.ndim < 4 or not all(data.shape[2:4]):
            raise ShapeError(f"expects images of at least one pixel in layout NCHW, but got {data.shape}.")
        require_positive("sizes", self.sizes)
        require_positive("ratios", self.ratios)
        require_count("steps", self.steps, 2)
        require_count("offsets", self.offsets, 2)
        if (self.steps[0] > 0) != (self.steps[1] > 0):
            raise ArgumentError(f"expects both steps to be positive or neither, but got {self.steps}.")
        return self._anchors(data).infer()

    def expand(self, data: Operand) -> Any:
        return dispatch.create_like(self._anchors(data.type), data)

    def _anchors(self, data: ArrayType) -> "AnchorGrid":
        height, width = data.shape[2:4]
        steps = self.steps if self.steps[0] > 0 else (1 / height, 1 / width)
        return AnchorGrid(height, width, self.sizes, self.ratios, self.clip, steps, self.offsets, data.dtype)


class AnchorGrid(Op, name="_anchor_grid", in_mxnet=False):
    """`MultiBoxPrior` without an input, so that a plan holds it as a constant."""

    inputs = ()
    height: int
    width: int
    sizes: tuple[float, ...]
    ratios: tuple[float, ...]
    clip: bool
    steps: tuple[float, ...]
    offsets: tuple[float, ...]
    dtype: DType

    def infer(self) -> ArrayType:
        per_pixel = len(self.sizes) + len(self.ratios) - 1
        return ArrayType((1, self.height * self.width * per_pixel, 4), self.dtype)

    def forward(self, xp: Any) -> Array:
        pairs = [(size, self.ratios[0]) for size in self.sizes]
        pairs += [(self.sizes[0], ratio) for ratio in self.ratios[1:]]
        sizes = [(size * ratio**0.5 * self.height / self.width, size / ratio**0.5) for size, ratio in pairs]
        pixels = np.indices((self.height, self.width)).reshape(2, -1).T
        middles = ((pixels + self.offsets) * self.steps)[:, None, ::-1]
        corners = corners_of(np, middles, np.array(sizes))
        return xp.asarray(corners.clip(0, 1) if self.clip else corners, self.dtype)


_LEAST_OVERLAP = 1e-6
"""An object that no anchor overlaps by more than this gets none."""


class MultiBoxTarget(Op, name="_contrib_MultiBoxTarget"):
    """SSD's training targets: offsets and their mask, (batch, anchors * 4), and classes, (batch, anchors).

    `anchor` is (1, anchors, 4). `label` is (batch, objects, 5 or more): a class and corners, up to the first
    class of -1. Each object takes its best free anchor, and other anchors take the object that overlaps
    them most, if by more than `overlap_threshold`. Their class is the object's plus 1, and the others' is 0.

    With a positive `negative_mining_ratio`, only that many anchors per match get 0, though at least
    `minimum_negative_samples`: of those that overlap less than `negative_mining_thresh`, the ones that
    `cls_pred` (batch, classes, anchors) least takes for background. The rest get `ignore_label`, as do all
    the anchors of an image without objects.
    """

    inputs = ("anchor", "label", "cls_pred")
    overlap_threshold: float = 0.5
    ignore_label: float = -1.0
    negative_mining_ratio: float = -1.0
    negative_mining_thresh: float = 0.5
    minimum_negative_samples: int = 0
    variances: tuple[float, ...] = geometry.VARIANCES

    def output_names(self) -> tuple[str, ...]:
        return "loc_target", "loc_mask", "cls_target"

    def infer(self, anchor: ArrayType, label: ArrayType, cls_pred: ArrayType) -> list[ArrayType]:
        require_floats(anchor, label, cls_pred)
        require_count("variances", self.variances, 4)
        require_axes("anchor", anchor, 1, "anchors", 4)
        if label.ndim != 3 or not label.shape[1] or label.shape[2] < 5:
            raise ShapeError(
                f"expects label of shape (batch, objects, 5 or more), but got {label.shape}. "
                "An image without objects has a row of -1."
            )
        batch, anchors = label.shape[0], anchor.shape[1]
        require_axes("cls_pred", cls_pred, batch, "classes", anchors)
        if self.negative_mining_ratio > 0 and self.negative_mining_thresh <= 0:
            raise ArgumentError(
                f"needs a positive negative_mining_thresh, but got {self.negative_mining_thresh}."
            )
        offsets = anchor.with_shape(batch, anchors * 4)
        return [offsets, offsets, anchor.with_shape(batch, anchors)]

    def forward(self, xp: Any, anchor: Array, label: Array, cls_pred: Array) -> list[Array]:
        is_object = ((label[..., 0] == -1).cumsum(1) == 0)[:, None]
        overlaps = xp.where(is_object, geometry.overlap(xp, anchor[:, :, None], label[:, None, :, 1:5]), -1)
        matches, _ = match_greedily(xp, overlaps, _LEAST_OVERLAP)
        closest = overlaps.max(2)
        if self.overlap_threshold > 0:
            matches = xp.where(
                (matches < 0) & (closest > self.overlap_threshold), overlaps.argmax(2), matches
            )
        is_positive, objects = matches >= 0, label[batch_numbers(xp, label), matches]
        is_negative = ~is_positive & is_object.any(2)
        if self.negative_mining_ratio > 0:
            is_eligible = is_negative & (closest < self.negative_mining_thresh)
            is_negative = self._hardest(xp, widened(cls_pred), is_eligible, is_positive.sum(1))
        offsets = geometry.offsets_between(xp, anchor, objects[..., 1:5])
        mask = xp.broadcast_to(is_positive[..., None], offsets.shape)
        classes = xp.where(is_positive, objects[..., 0] + 1, xp.where(is_negative, 0, self.ignore_label))
        return [xp.where(mask, offsets / xp.asarray(self.variances, offsets.dtype), 0), mask, classes]

    def _hardest(self, xp: Any, logits: Array, is_eligible: Array, positives: Array) -> Array:
        weights = xp.exp(logits - logits.max(1, keepdims=True))
        background = xp.where(is_eligible, weights[:, 0] / weights.sum(1), xp.inf)
        ranks = xp.argsort(xp.argsort(background, 1, kind="stable"), 1)
        wanted = xp.floor(positives.astype(xp.float32) * self.negative_mining_ratio)
        return is_eligible & (ranks < xp.maximum(wanted, self.minimum_negative_samples)[:, None])


CLASS, SCORE, CORNERS, FIELDS = 0, 1, 2, 6
"""Where things are in a detection's row, and its length."""


class MultiBoxDetection(Op, name="_contrib_MultiBoxDetection"):
    """SSD's detections: rows of class, score and corners, (batch, anchors, 6). Class -1 marks no detection.

    Each of `anchor` (1, anchors, 4) is moved by `loc_pred` (batch, anchors * 4) times `variances`, and takes
    its best class in `cls_prob` (batch, classes, anchors), counted without `background_id`, if that reaches
    `threshold`. The `nms_topk` best come first, in order. One falls if a better survivor of its class, or
    of any with `force_suppress`, overlaps it by `nms_threshold` or more. If that is not in (0, 1], all
    stay, in the order of their anchors.
    """

    inputs = ("cls_prob", "loc_pred", "anchor")
    clip: bool = True
    threshold: float = 0.01
    background_id: int = 0
    nms_threshold: float = 0.5
    force_suppress: bool = False
    variances: tuple[float, ...] = geometry.VARIANCES
    nms_topk: int = -1

    def infer(self, cls_prob: ArrayType, loc_pred: ArrayType, anchor: ArrayType) -> ArrayType:
        require_floats(cls_prob, loc_pred, anchor)
        require_count("variances", self.variances, 4)
        require_axes("cls_prob", cls_prob, "batch", "classes", "anchors")
        batch, classes, anchors = cls_prob.shape
        if not (classes and anchors):
            raise ShapeError(f"expects a class and an anchor or more, but got cls_prob of {cls_prob.shape}.")
        require_shape("loc_pred", loc_pred, (batch, anchors * 4))
        require_shape("anchor", anchor, (1, anchors, 4))
        if not 0 <= self.background_id < classes:
            raise ArgumentError(
                f"expects background_id to be one of {classes} classes, but got {self.background_id}."
            )
        return cls_prob.with_shape(batch, anchors, FIELDS)

    def expand(self, cls_prob: Operand, loc_pred: Operand, anchor: Operand) -> Any:
        rows = Candidates(self.threshold, self.background_id, self.variances, self.clip)(
            cls_prob, loc_pred, anchor
        )
        if not 0 < self.nms_threshold <= 1:
            return rows
        count = min(self.nms_topk, rows.shape[1]) if self.nms_topk > 0 else rows.shape[1]
        ranked = RankRows(count, SCORE, -math.inf, CLASS, background=-1)(rows)
        just_below = float(np.nextafter(np.float32(self.nms_threshold), np.float32(0)))
        survivors = Suppress(count, CORNERS, just_below, -1 if self.force_suppress else CLASS)(rows, ranked)
        return MarkSurvivors()(rows, ranked, survivors)


class Candidates(Op, name="_detection_candidates", in_mxnet=False):
    """The row of each anchor whose best class reaches `threshold`, in order, then rows of -1."""

    inputs = ("cls_prob", "loc_pred", "anchor")
    threshold: float
    background: int
    variances: tuple[float, ...]
    clip: bool

    def infer(self, cls_prob: ArrayType, loc_pred: ArrayType, anchor: ArrayType) -> ArrayType:
        return cls_prob.with_shape(cls_prob.shape[0], cls_prob.shape[2], FIELDS)

    def forward(self, xp: Any, cls_prob: Array, loc_pred: Array, anchor: Array) -> Array:
        batch, classes, anchors = cls_prob.shape
        competes = (xp.arange(classes) != self.background)[:, None] & (cls_prob > -1)
        scores = xp.where(competes, widened(cls_prob), -1)
        best, score = scores.argmax(1), scores.max(1)
        offsets = widened(loc_pred).reshape(batch, anchors, 4) * xp.asarray(self.variances, score.dtype)
        corners = geometry.moved(xp, *geometry.middles_and_sizes(anchor), offsets)
        if self.clip:
            corners = xp.maximum(xp.minimum(corners, 1), 0)
        ids = xp.where(best > self.background, best - 1, best).astype(score.dtype)
        rows = xp.concatenate([ids[..., None], score[..., None], corners], 2)
        is_found = (score >= self.threshold) & (score > -1)
        found_first = xp.argsort(~is_found, 1, kind="stable")
        return xp.where(is_found[..., None], rows, -1)[batch_numbers(xp, rows), found_first]


class MarkSurvivors(Op, name="_mark_survivors", in_mxnet=False):
    """`rows`, with the `ranked` ones written over the first, and class -1 in all but the `survivors`."""

    inputs = ("rows", "ranked", "survivors")

    def infer(self, rows: ArrayType, ranked: ArrayType, survivors: ArrayType) -> ArrayType:
        return rows

    def forward(self, xp: Any, rows: Array, ranked: Array, survivors: Array) -> Array:
        batch, count = batch_numbers(xp, rows), ranked.shape[1]
        survives = xp.zeros((len(rows), rows.shape[1] + 1), bool)  # The -1s go to the spare last place.
        survives[batch, survivors] = True
        best, result = xp.where(ranked[..., None] >= 0, rows[batch, ranked], -1), rows.copy()
        result[:, :count] = best
        result[:, :count, CLASS] = xp.where(survives[batch, ranked], best[..., CLASS], -1)
        result[:, count:, CLASS] = -1
        return result
