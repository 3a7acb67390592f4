"""The single-shot detector of Liu and others (2016)."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, get_args

from gluonlike import autograd, nd, nn
from gluonlike.compiler.control_flow.closure import known_types
from gluonlike.core.tree import arrays_in
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.model_zoo.detection.anchors import VARIANCES, AnchorGrid, to_corners
from gluonlike.model_zoo.detection.reuse import Reuse, class_sources, copy_classes
from gluonlike.model_zoo.vision.arguments import class_names
from gluonlike.model_zoo.vision.parts import chain
from gluonlike.nd import NDArray

Scoring: TypeAlias = Literal["softmax", "sigmoid"]

_LEAST_SCORE = 0.01


class DefaultCount(int):
    """A limit on boxes that nobody chose. It sizes the network's arrays, but `detect` lifts it."""


_NMS_TOPK, _POST_NMS = DefaultCount(400), DefaultCount(100)


def require_scoring(scoring: Scoring) -> Scoring:
    if scoring not in get_args(Scoring):
        raise ArgumentError(f"scoring must be 'softmax' or 'sigmoid', but got {scoring!r}.")
    return scoring


class Head(nn.HybridBlock):
    """A convolution whose results lie position by position: (batch, rows * columns * channels)."""

    def __init__(self, channels: int, kernel_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.predictor = nn.Conv2D(channels, kernel_size, padding=kernel_size // 2)

    def hybrid_forward(self, F: Any, features: Any) -> Any:
        return F.flatten(F.transpose(self.predictor(features), axes=(0, 2, 3, 1)))


class SSD(nn.HybridBlock):
    """Finds objects of `classes`, a list of names, in images (batch, channels, height, width).

    `features` is any block that gives a list of feature maps, and `anchors` has a grid for each. On every
    map, convolutions of `kernel_size` predict logits and four offsets for each anchor.

    - Prediction returns classes (batch, post_nms, 1), scores (batch, post_nms, 1) and corners in pixels
      (batch, post_nms, 4), best first. Rows of -1 fill the end. `set_nms` explains the last three options.
    - Training returns logits (batch, anchors, classes + 1), of which the first is the background's, offsets
      (batch, anchors, 4) and the anchors (1, anchors, 4).

    Scores are the softmax or the sigmoid of the logits, as `scoring` says. An anchor proposes its box once
    for each class that scores 0.01 or more, or with `best_class_only` for the best one. A network with a
    `fixed_size` takes only squares of that side, and clips its boxes to them.
    """

    def __init__(
        self,
        features: nn.HybridBlock,
        anchors: Sequence[AnchorGrid],
        classes: Sequence[str],
        *,
        kernel_size: int = 3,
        scoring: Scoring = "softmax",
        best_class_only: bool = False,
        fixed_size: int | None = None,
        nms_thresh: float = 0.45,
        nms_topk: int = _NMS_TOPK,
        post_nms: int = _POST_NMS,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if kernel_size % 2 == 0:
            raise ArgumentError(f"SSD expects an odd kernel_size, but got {kernel_size}.")
        self._kernel_size = kernel_size
        self.scoring, self.best_class_only = require_scoring(scoring), best_class_only
        self.fixed_size = fixed_size
        self.set_nms(nms_thresh, nms_topk, post_nms)
        self.features = features
        self._anchors_per_position = [grid.per_position for grid in anchors]
        self.classes = class_names("SSD", classes)
        self.class_predictors = self._heads(len(self.classes) + 1)
        self.box_predictors = self._heads(4)
        self.anchor_generators = chain(*anchors)

    def reset_class(self, classes: Sequence[str], reuse_weights: Reuse | None = None) -> None:
        """Predict other classes, with new `class_predictors`. Those whose names stay keep their weights.

        `reuse_weights` chooses otherwise: it lists names, or maps new classes to old ones, each by name or
        number. If any weights are reused, the other classes start at a score of 0.01. If none are, the
        predictors are yet to be initialized.
        """
        classes = class_names("SSD", classes)
        sources = class_sources(classes, self.classes, reuse_weights)
        has_weights = all(each._data is not None for each in self.class_predictors.collect_params().values())
        if reuse_weights and not has_weights:
            raise ArgumentError(f"{self._title()} has no weights to reuse. Load them before reset_class.")
        heads = self._heads(len(classes) + 1)
        if sources and has_weights:
            for old, new, anchors in zip(
                self.class_predictors, heads, self._anchors_per_position, strict=True
            ):
                copy_classes(old, new, anchors, sources, self.scoring == "softmax")
        self.classes, self.class_predictors = classes, heads

    def set_nms(self, nms_thresh: float = 0.45, nms_topk: int = _NMS_TOPK, post_nms: int = _POST_NMS) -> None:
        """Let the `nms_topk` best proposals compete, and return the `post_nms` best survivors. -1 means all.

        A box falls if a better one of its class has an intersection over union above `nms_thresh` with it.
        """
        if not 0 <= nms_thresh <= 1:
            raise ArgumentError(f"nms_thresh must be from 0 to 1, but got {nms_thresh}.")
        for name, count in ("nms_topk", nms_topk), ("post_nms", post_nms):
            if count < 1 and count != -1:
                raise ArgumentError(f"{name} must be positive, or -1 for all, but got {count}.")
        self.nms_thresh, self.nms_topk, self.post_nms = nms_thresh, nms_topk, post_nms

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        # Outside `hybrid_forward`, where reading a shape would tie the graph to one batch size.
        side, types = self.fixed_size, known_types(list(arrays_in(args)))
        if side and types and types[0] and types[0].shape[2:] != (side, side):
            raise ShapeError(
                f"{self._title()} expects images of shape (batch, channels, {side}, {side}), "
                f"but got {types[0].shape}. Resize them."
            )
        return super().forward(*args, **kwargs)

    def hybrid_forward(self, F: Any, images: Any) -> Any:
        predictions = self._predict(F, images)
        if autograd.is_training():
            return predictions
        return self._detections(F, predictions, _LEAST_SCORE, self.nms_topk, self.post_nms)

    def predict_above(self, images: NDArray, least_score: float) -> tuple[Any, Any, Any]:
        """The arrays of a prediction, with every box above `least_score`. Only chosen counts limit them."""
        counts = (
            -1 if isinstance(count, DefaultCount) else count for count in (self.nms_topk, self.post_nms)
        )
        return self._detections(nd, self._predict(nd, images), least_score, *counts)

    def _predict(self, F: Any, images: Any) -> tuple[Any, Any, Any]:
        """Logits, offsets and anchors."""
        maps = self.features(images)
        maps = maps if isinstance(maps, list | tuple) else [maps]
        if len(maps) != len(self.anchor_generators):
            raise ShapeError(
                f"{self._title()} has anchors for {len(self.anchor_generators)} feature maps, "
                f"but its features give {len(maps)}."
            )

        def joined(blocks: nn.HybridSequential) -> Any:
            return F.concat(*(block(each) for block, each in zip(blocks, maps, strict=True)), dim=1)

        logits = joined(self.class_predictors).reshape((0, -1, len(self.classes) + 1))
        offsets = joined(self.box_predictors).reshape((0, -1, 4))
        return logits, offsets, joined(self.anchor_generators)

    def _detections(
        self, F: Any, predictions: tuple[Any, Any, Any], least_score: float, nms_topk: int, post_nms: int
    ) -> tuple[Any, Any, Any]:
        logits, offsets, anchors = predictions
        scores = F.softmax(logits, axis=-1) if self.scoring == "softmax" else F.sigmoid(logits)
        if self.best_class_only:
            rows = self._propose_best_class(F, scores, offsets, anchors, least_score)
        else:
            rows = self._propose_every_class(F, scores, offsets, anchors)
        rows = F.contrib.box_nms(
            rows, overlap_thresh=self.nms_thresh, valid_thresh=least_score, topk=int(nms_topk), id_index=0
        )
        if post_nms > 0:
            rows = F.slice(rows, begin=(None, 0), end=(None, int(post_nms)))
        return _fields(F, rows, 0, 1), _fields(F, rows, 1, 2), _fields(F, rows, 2, 6)

    def _heads(self, per_anchor: int) -> nn.HybridSequential:
        with self.name_scope():
            return chain(
                *(Head(count * per_anchor, self._kernel_size) for count in self._anchors_per_position)
            )

    def _propose_best_class(self, F: Any, scores: Any, offsets: Any, anchors: Any, least_score: float) -> Any:
        """Rows of class, score and corners, (batch, anchors, 6)."""
        side = self.fixed_size or 1  # The operator clips to a side of 1.
        rows = F.contrib.MultiBoxDetection(
            F.transpose(scores, axes=(0, 2, 1)),
            F.flatten(offsets),
            to_corners(F, anchors / side),
            clip=bool(self.fixed_size),
            threshold=least_score,
            nms_threshold=0,
            variances=VARIANCES,
        )
        return F.concat(_fields(F, rows, 0, 2), _fields(F, rows, 2, 6) * side, dim=2)

    def _propose_every_class(self, F: Any, scores: Any, offsets: Any, anchors: Any) -> Any:
        """Rows of class, score and corners, (batch, anchors * classes, 6)."""
        boxes = F.contrib.box_decode(offsets, anchors, *VARIANCES)
        if self.fixed_size:
            boxes = F.clip(boxes, 0, self.fixed_size)
        scores = F.slice_axis(scores, axis=2, begin=1, end=None)
        ids = F.broadcast_like(F.contrib.arange_like(scores, axis=2).reshape((1, 1, -1)), scores)
        boxes = F.broadcast_axis(boxes.expand_dims(2), axis=2, size=len(self.classes))
        return F.concat(ids.expand_dims(3), scores.expand_dims(3), boxes, dim=3).reshape((0, -1, 6))


def _fields(F: Any, rows: Any, begin: int, end: int) -> Any:
    return F.slice_axis(rows, axis=2, begin=begin, end=end)
