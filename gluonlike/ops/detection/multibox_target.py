"""SSD's training targets."""

from typing import Any

from gluonlike.core.op import Op
from gluonlike.core.types import Array, ArrayType
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.detection import geometry
from gluonlike.ops.detection.geometry import require_axes, require_count, require_floats, widened
from gluonlike.ops.detection.matching import match_greedily
from gluonlike.ops.detection.suppression_primitives import batch_numbers

_LEAST_OVERLAP = 1e-6
"""An object that no anchor overlaps by more than this gets none."""


class MultiBoxTarget(Op, name="_contrib_MultiBoxTarget"):
    """Offsets and their mask, both (batch, anchors * 4), and a class for each anchor, (batch, anchors).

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
