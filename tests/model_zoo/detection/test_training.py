import math

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd
from gluonlike.errors import ArgumentError
from gluonlike.model_zoo import detection


def test_a_small_ssd_learns_shapes_from_scratch():
    mx.random.seed(0)
    images, labels = map(nd.array, detection.generate_shapes(2048, seed=0))
    net = detection.small_ssd(detection.SHAPE_CLASSES)
    net.initialize(mx.init.Xavier())
    matcher, loss = detection.AnchorMatcher(), detection.MultiBoxLoss()
    for block in net, matcher, loss:
        block.hybridize()
    trainer = mx.Trainer(net.collect_params(), "adam", {"learning_rate": 0.01})
    unseen_images, unseen_labels = detection.generate_shapes(128, seed=1)

    def held_out_map():
        metric = detection.MeanAveragePrecision()
        metric.update(unseen_labels, net(nd.array(unseen_images)))
        return metric.get()[1]

    assert held_out_map() < 0.2
    for start in range(0, len(images), 16):
        with autograd.record():
            logits, offsets, anchors = net(images[start : start + 16])
            losses = loss(logits, offsets, *matcher(anchors, labels[start : start + 16]))
        losses.backward()
        trainer.step(16)
    assert held_out_map() >= 0.8


def test_an_object_takes_its_best_anchor_and_those_above_the_threshold():
    anchors = nd.array([[[5, 5, 10, 10], [7, 5, 10, 10], [50, 50, 40, 40], [90, 90, 10, 10]]])
    labels = nd.array([[[0, 0, 10, 10, 2], [50, 40, 60, 60, 0]], [[-1] * 5] * 2])
    classes, offsets = detection.AnchorMatcher()(anchors, labels)
    assert classes.asnumpy().tolist() == [[3, 3, 1, 0], [0] * 4]
    expected = np.zeros((2, 4, 4))
    expected[0, 1:3] = [[-2, 0, 0, 0], [1.25, 0, 5 * math.log(1 / 4), 5 * math.log(1 / 2)]]
    np.testing.assert_allclose(offsets.asnumpy(), expected, atol=1e-5)
    assert detection.AnchorMatcher(0.7)(anchors, labels)[0][0].asnumpy().tolist() == [3, 0, 1, 0]


def softplus(*values):
    return sum(math.log1p(math.exp(value)) for value in values)


@pytest.mark.parametrize(
    ("classes", "options", "expected", "trained"),
    [
        ([1, 0, 0, 0, 0], {}, softplus(-2, 3, 1, -1) + 1.625, [0, 1, 2, 4]),
        ([1, 0, -1, 0, 0], {"negative_mining_ratio": 1, "box_weight": 2}, softplus(-2, 1) + 3.25, [0, 4]),
        ([1, 1, 0, 0, -1], {"box_weight": 0}, softplus(-2, 1, 3, -4) / 2, [0, 1, 2, 3]),
        ([0] * 5, {}, 0, []),
        ([0] * 5, {"min_hard_negatives": 2}, softplus(3, 2), [0, 2]),
        (
            [1, 0, 0, 0, 0],
            {"negative_mining_ratio": 1, "scoring": "sigmoid"},
            softplus(-2, 3) + 1.625,
            [0, 2],
        ),
    ],
)
def test_the_loss_counts_matches_and_the_hardest_negatives(classes, options, expected, trained):
    logits = nd.array([[[0, value] for value in (2, -1, 3, -4, 1)]])
    logits.attach_grad()
    offsets = nd.array([[[0.5, -2, 0, 0]] * 5])  # Smooth L1 gives 0.125 + 1.5.
    with autograd.record():
        loss = detection.MultiBoxLoss(**options)(logits, offsets, nd.array([classes]), nd.zeros_like(offsets))
    loss.backward()
    assert loss.asscalar() == pytest.approx(expected, rel=1e-5)
    assert np.flatnonzero(logits.grad.asnumpy().any(2)).tolist() == trained


def test_under_a_sigmoid_the_backgrounds_logit_neither_costs_nor_picks_the_negatives():
    logits, offsets = nd.array([[[-5, 2], [-9, -4], [-5, 1]]]), nd.zeros((1, 3, 4))
    loss = detection.MultiBoxLoss(negative_mining_ratio=1, scoring="sigmoid")
    assert loss(logits, offsets, nd.array([[1, 0, 0]]), offsets).asscalar() == pytest.approx(softplus(-2, 1))


def test_shapes_fill_their_labelled_boxes_and_nothing_else():
    images, labels = detection.generate_shapes(30, side=64, seed=5)
    assert set(labels[..., 4].ravel()) == {-1, 0, 1, 2}
    for is_painted, rows in zip(images.min(1) > 0.3, labels.astype(int), strict=True):
        for left, top, right, bottom, id in rows[rows[:, 4] >= 0]:
            inside = is_painted[top:bottom, left:right]
            assert inside.mean() == pytest.approx([1, math.pi / 4, 1 / 2][id], abs=0.04)
            inside[:] = False
        assert not is_painted.any()
    assert np.array_equal(images, detection.generate_shapes(30, side=64, seed=5)[0])
    assert not np.array_equal(labels, detection.generate_shapes(30, side=64, seed=6)[1])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: detection.AnchorMatcher(0), "iou_thresh"),
        (lambda: detection.MultiBoxLoss(-1), "cannot be negative"),
        (lambda: detection.MultiBoxLoss(scoring="tanh"), "'softmax' or 'sigmoid'"),
        (lambda: detection.generate_shapes(1, side=8), "side of 16 or more"),
    ],
)
def test_bad_options_are_explained(make, message):
    with pytest.raises(ArgumentError, match=message):
        make()
