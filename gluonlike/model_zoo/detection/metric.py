"""Mean average precision, as the PASCAL VOC challenge defines it."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.ops.detection.geometry import overlap
from gluonlike.training.metric.base import EvalMetric, Names, alias, register
from gluonlike.training.metric.inputs import listed, on_host


class _Matches(NamedTuple):
    """The classes of an image's objects, and each detection's class, score and whether it is right."""

    objects: Array
    detections: Array


@register
@alias("voc_map")
class MeanAveragePrecision(EvalMetric):
    """The mean, over the classes that have objects, of the area under the curve of precision and recall.

    A detection is right if it is the best-scoring one for the object of its class that it overlaps most, and
    their intersection over union is `iou_thresh` or more. `eleven_points` samples the curve at recalls of 0,
    0.1, ... 1, as VOC 2007 did. With `inclusive`, both corners count as pixels of a box, as in VOC's files.
    """

    _sums = ("_recent", "_all")

    def __init__(
        self,
        iou_thresh: float = 0.5,
        eleven_points: bool = False,
        inclusive: bool = False,
        name: str = "mAP",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        if not 0 < iou_thresh <= 1:
            raise ArgumentError(f"iou_thresh must be above 0 and at most 1, but got {iou_thresh}.")
        options = {"iou_thresh": iou_thresh, "eleven_points": eleven_points, "inclusive": inclusive}
        super().__init__(name, output_names, label_names, has_global_stats=True, **options)
        self.iou_thresh, self.eleven_points, self.inclusive = iou_thresh, eleven_points, inclusive

    def update(self, labels: Any, preds: Any) -> None:
        """Score a batch. `preds` is what an `SSD` predicts, or a list of that for each array of `labels`.

        `labels` (batch, objects, 5 or 6) has rows of left, top, right, bottom, class and perhaps a flag for
        difficult objects, which count neither when found nor when missed. Negative classes are padding.
        """
        labels = [on_host(each) for each in listed(labels)]
        arrays = [on_host(array) for part in listed(preds) for array in listed(part)]
        if len(arrays) != 3 * len(labels):
            raise ShapeError(
                f"Each of {len(labels)} arrays of labels needs three of predictions (classes, scores and "
                f"boxes), but got {len(arrays)} in all."
            )
        marks = [
            self._mark(objects, detections)
            for part, label in enumerate(labels)
            for objects, detections in zip(label, _rows(label, *arrays[3 * part : 3 * part + 3]), strict=True)
        ]
        self._recent += marks
        self._all += marks

    def reset(self) -> None:
        self._recent: list[_Matches] = []
        self._all: list[_Matches] = []

    def reset_local(self) -> None:
        self._recent = []

    def get(self) -> tuple[str, float]:
        return self.name, self._mean(self._recent)

    def get_global(self) -> tuple[str, float]:
        return self.name, self._mean(self._all)

    def by_class(self) -> dict[int, float]:
        """The average precisions whose mean `get` gives."""
        return self._by_class(self._recent)

    def _mark(self, objects: Array, detections: Array) -> _Matches:
        objects, detections = objects[objects[:, 4] >= 0], detections[detections[:, 0] >= 0]
        detections = detections[np.argsort(-detections[:, 1], kind="stable")]
        is_difficult = objects[:, 5:6].any(1)
        is_right, counts = np.zeros(len(detections), bool), np.ones(len(detections), bool)
        if len(objects):
            with np.errstate(invalid="ignore"):  # Two empty boxes have no union.
                overlaps = overlap(np, detections[:, None, 2:], objects[:, :4], margin=int(self.inclusive))
            overlaps[detections[:, :1] != objects[:, 4]] = 0
            closest, hits = overlaps.argmax(1), np.flatnonzero(overlaps.max(1) >= self.iou_thresh)
            is_right[hits[np.unique(closest[hits], return_index=True)[1]]] = True
            counts[hits] = ~is_difficult[closest[hits]]
        return _Matches(objects[~is_difficult, 4], np.column_stack([detections[:, :2], is_right])[counts])

    def _mean(self, marks: Sequence[_Matches]) -> float:
        precisions = self._by_class(marks)
        return sum(precisions.values()) / len(precisions) if precisions else math.nan

    def _by_class(self, marks: Sequence[_Matches]) -> dict[int, float]:
        objects = Counter(int(id) for image in marks for id in image.objects)
        rows = np.concatenate([np.empty((0, 3)), *(image.detections for image in marks)])
        ids, _, is_right = rows[np.argsort(-rows[:, 1], kind="stable")].T
        return {id: self._area(is_right[ids == id], objects[id]) for id in sorted(objects)}

    def _area(self, is_right: Array, objects: int) -> float:
        found = is_right.cumsum()
        precisions = found / np.arange(1, len(found) + 1)
        best_ahead = np.maximum.accumulate(precisions[::-1])[::-1]
        if self.eleven_points:
            reached = np.searchsorted(10 * found, objects * np.arange(11))
            return float(np.append(best_ahead, 0)[reached].mean())
        return float(best_ahead @ is_right / objects)


def _rows(labels: Array, ids: Array, scores: Array, boxes: Array) -> Array:
    """Predictions that suit `labels`, as rows of class, score and corners."""
    if labels.ndim != 3 or labels.shape[2] not in (5, 6):
        raise ShapeError(f"Expected labels of shape (batch, objects, 5 or 6), but got {labels.shape}.")
    lists = boxes.shape[:2]
    fits = boxes.ndim == 3 and boxes.shape[::2] == (len(labels), 4)
    if not (fits and {ids.shape, scores.shape} <= {lists, (*lists, 1)}):
        raise ShapeError(
            f"Expected classes and scores of shape ({len(labels)}, detections, 1) and boxes of shape "
            f"({len(labels)}, detections, 4), but got {ids.shape}, {scores.shape} and {boxes.shape}."
        )
    return np.concatenate([ids.reshape(*lists, 1), scores.reshape(*lists, 1), boxes], 2)
