import math

import numpy as np
import pytest

import gluonlike as mx
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.model_zoo.detection import MeanAveragePrecision

A, B, C, NOWHERE = ([left, 0, left + 10, 10] for left in (0, 20, 40, 60))


def scored(objects, detections, metric=None):
    """`detections` are pairs of a box and a class, best first."""
    metric = metric or MeanAveragePrecision()
    rows = np.array([[id, 1 / rank, *box] for rank, (box, id) in enumerate(detections, 1)]).reshape(1, -1, 6)
    metric.update(np.array([objects], float), (rows[..., :1], rows[..., 1:2], rows[..., 2:]))
    return metric


def test_a_worked_curve():
    # Right, wrong, wrong, right, right: precisions of 1, 2/4 and 3/5, and the second is raised to the third.
    objects, detections = [[*A, 0], [*B, 0], [*C, 0]], [(box, 0) for box in (A, NOWHERE, A, B, C)]
    assert scored(objects, detections).get() == ("mAP", pytest.approx((1 + 0.6 + 0.6) / 3))
    sampled = scored(objects, detections, MeanAveragePrecision(eleven_points=True))
    assert sampled.get()[1] == pytest.approx((4 * 1 + 7 * 0.6) / 11)


def test_only_classes_with_objects_count_and_padding_does_not():
    metric = scored([[*A, 0], [*B, 2], [-1] * 5], [([-1] * 4, -1), (B, 0), (A, 0), (C, 1)])
    assert (metric.by_class(), metric.get()[1]) == ({0: 0.5, 2: 0}, 0.25)


def test_a_difficult_object_counts_neither_found_nor_missed():
    assert scored([[*A, 0, 1], [*B, 0, 0], [*C, 0, 1]], [(A, 0), (A, 0), (B, 0)]).get()[1] == 1


@pytest.mark.parametrize(
    ("right", "options", "expected"),
    [(5, {}, 1), (4.9, {}, 0), (4.5, {"inclusive": True}, 1), (5, {"iou_thresh": 0.6}, 0)],
)
def test_the_overlap_must_reach_the_threshold(right, options, expected):
    assert scored([[*A, 0]], [([0, 0, right, 10], 0)], MeanAveragePrecision(**options)).get()[1] == expected


def test_nothing_to_find_is_nan_and_nothing_found_is_zero():
    assert math.isnan(MeanAveragePrecision().get()[1])
    assert math.isnan(scored([[-1] * 5], [(A, 0)]).get()[1])
    assert scored([[*A, 0]], []).get()[1] == 0


def test_windows_sums_and_configs_work_as_in_other_metrics():
    metric = scored([[*A, 0]], [], mx.metric.create("voc_map", iou_thresh=0.7))
    missed = metric.get_sums()
    metric.reset_local()
    scored([[*A, 0]], [(A, 0)], metric)
    assert (metric.get()[1], metric.get_global()[1]) == (1, 0.5)
    total = mx.metric.create(metric.get_config())
    total.set_sums([ours + theirs for ours, theirs in zip(missed, metric.get_sums(), strict=True)])
    assert (total.iou_thresh, total.get()[1], total.get_global()[1]) == (0.7, 0.5, pytest.approx(1 / 3))


def test_each_device_has_its_own_labels_and_predictions():
    found = [mx.nd.zeros((1, 1, 1)), mx.nd.ones((1, 1, 1)), mx.nd.array([[A]])]
    metric = MeanAveragePrecision()
    metric.update([mx.nd.array([[[*A, 0]]]), mx.nd.array([[[*B, 1]]])], [found, found])
    assert metric.by_class() == {0: 1, 1: 0}


@pytest.mark.parametrize(
    ("label", "shapes", "message"),
    [
        ((1, 2, 5), [(1, 3, 6)], "needs three of predictions"),
        ((2, 5), [(1, 3, 1), (1, 3, 1), (1, 3, 4)], "labels of shape"),
        ((2, 2, 5), [(1, 3, 1), (1, 3, 1), (1, 3, 4)], r"boxes of shape \(2, detections, 4\)"),
        ((1, 2, 5), [(1, 3, 4), (1, 3, 1), (1, 3, 1)], "classes and scores of shape"),
    ],
)
def test_wrong_shapes_are_explained(label, shapes, message):
    with pytest.raises(ShapeError, match=message):
        MeanAveragePrecision().update(np.zeros(label), [np.zeros(shape) for shape in shapes])


def test_a_threshold_in_percent_is_refused():
    with pytest.raises(ArgumentError, match="at most 1, but got 50"):
        MeanAveragePrecision(50)
