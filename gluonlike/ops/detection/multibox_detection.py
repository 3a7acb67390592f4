"""From SSD's predictions to detections."""

import math
from typing import Any

import numpy as np

from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.checks import require_shape
from gluonlike.ops.detection import geometry
from gluonlike.ops.detection.geometry import require_axes, require_count, require_floats, widened
from gluonlike.ops.detection.suppression_primitives import RankRows, Suppress, batch_numbers

CLASS, SCORE, CORNERS, FIELDS = 0, 1, 2, 6
"""Where things are in a detection's row, and its length."""


class MultiBoxDetection(Op, name="_contrib_MultiBoxDetection"):
    """Rows of class, score and corners, (batch, anchors, 6). Those of class -1 are not detections.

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
