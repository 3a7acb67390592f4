"""Training an SSD: a target for each anchor, and the loss against those targets."""

from typing import Any

from gluonlike import nn
from gluonlike.errors import ArgumentError
from gluonlike.model_zoo.detection.anchors import VARIANCES, to_corners
from gluonlike.model_zoo.detection.ssd import Scoring, require_scoring


class AnchorMatcher(nn.HybridBlock):
    """Anchors (1, anchors, 4) and labels (batch, objects, 5 or more) give each anchor's class and offsets.

    A label is left, top, right and bottom in pixels, then a class. Rows of -1 pad the end. Each object takes
    its best free anchor, and any other anchor takes the object that it overlaps most, if their intersection
    over union exceeds `iou_thresh`. Classes (batch, anchors) are the object's plus 1, or 0 for background.
    Offsets (batch, anchors, 4) lead from the anchor to the object.
    """

    def __init__(self, iou_thresh: float = 0.5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not 0 < iou_thresh <= 1:
            raise ArgumentError(f"iou_thresh must be above 0 and at most 1, but got {iou_thresh}.")
        self.iou_thresh = iou_thresh

    def hybrid_forward(self, F: Any, anchors: Any, labels: Any) -> tuple[Any, Any]:
        ids, boxes = (F.slice_axis(labels, axis=2, begin=begin, end=end) for begin, end in [(4, 5), (0, 4)])
        # The operator wants predictions, but without mining it reads only their shape.
        per_anchor = F.slice_axis(anchors, axis=2, begin=0, end=1).reshape((1, 1, -1))
        predictions = F.broadcast_like(per_anchor, labels, lhs_axes=(0,), rhs_axes=(0,))
        offsets, _, classes = F.contrib.MultiBoxTarget(
            to_corners(F, anchors),
            F.concat(ids, boxes, dim=2),
            predictions,
            overlap_threshold=self.iou_thresh,
            ignore_label=0,  # An image without objects is all background.
            variances=VARIANCES,
        )
        return classes, offsets.reshape((0, -1, 4))


class MultiBoxLoss(nn.HybridBlock):
    """`(cross-entropy + box_weight * smooth L1) / mean number of matched anchors`, one value for each image.

    It takes an `SSD`'s logits and offsets, then an `AnchorMatcher`'s classes and offsets. Smooth L1 is summed
    over the matched anchors. Cross-entropy is summed over those and over the image's background anchors with
    the highest loss: `negative_mining_ratio` for each match, and at least `min_hard_negatives`. Anchors of a
    negative class are left out. `scoring` must be the network's. Under "sigmoid" each class is present or
    absent by itself, and the background's logit does not count.
    """

    def __init__(
        self,
        negative_mining_ratio: float = 3.0,
        min_hard_negatives: int = 0,
        box_weight: float = 1.0,
        scoring: Scoring = "softmax",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not all(number >= 0 for number in (negative_mining_ratio, min_hard_negatives, box_weight)):
            raise ArgumentError(
                "negative_mining_ratio, min_hard_negatives and box_weight cannot be negative, "
                f"but got {negative_mining_ratio}, {min_hard_negatives} and {box_weight}."
            )
        self.negative_mining_ratio, self.min_hard_negatives = negative_mining_ratio, min_hard_negatives
        self.box_weight, self.scoring = box_weight, require_scoring(scoring)

    def hybrid_forward(self, F: Any, logits: Any, offsets: Any, classes: Any, target_offsets: Any) -> Any:
        is_match = classes > 0
        matches = F.sum(is_match, axis=1, keepdims=True)
        class_loss = self._cross_entropy(F, logits, F.relu(classes))
        counts = is_match + self._is_hard(F, F.stop_gradient(class_loss), classes == 0, matches)
        box_loss = F.sum(F.smooth_l1(offsets - target_offsets, scalar=1.0), axis=2)
        total = F.sum(counts * class_loss + self.box_weight * is_match * box_loss, axis=1)
        images = F.sum(F.ones_like(matches))
        return F.broadcast_mul(total, images / F.maximum(F.sum(matches), 1))

    def _cross_entropy(self, F: Any, logits: Any, classes: Any) -> Any:
        if self.scoring == "softmax":
            return -F.pick(F.log_softmax(logits, axis=-1), classes, axis=-1)
        # No score reads the background's logit. Google left it low everywhere, so it would swamp the mining.
        all_absent = F.Activation(F.slice_axis(logits, axis=-1, begin=1, end=None), act_type="softrelu")
        return F.sum(all_absent, axis=-1) - (classes > 0) * F.pick(logits, classes, axis=-1)

    def _is_hard(self, F: Any, loss: Any, is_background: Any, matches: Any) -> Any:
        hardest_first = F.argsort(F.where(is_background, -loss, F.ones_like(loss)), axis=1)
        wanted = F.maximum(matches * self.negative_mining_ratio, self.min_hard_negatives)
        return is_background * F.broadcast_lesser(F.argsort(hardest_first, axis=1), wanted)
