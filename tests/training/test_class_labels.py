"""Labels that are no class: negative ones are ignored, and others are errors."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from gluonlike import gluon, metric, nd
from gluonlike.errors import ArgumentError
from tests.ops.ways import each_way, evaluate

SCORES = np.random.default_rng(0).normal(size=(2, 3, 2, 4))
CLASSES = np.random.default_rng(1).integers(3, size=(2, 2, 4))
COUNTS = np.random.default_rng(2).random(CLASSES.shape) < 0.6


def expected_loss(weights):
    """The loss with the classes on axis 1, and its gradients for the scores and the weights."""
    logs, targets = log_softmax(SCORES, 1), np.moveaxis(np.eye(3)[CLASSES], -1, 1)
    surprises = -(logs * targets).sum(1, keepdims=True)
    return (surprises * weights).mean((1, 2, 3)), (np.exp(logs) - targets) * weights / 8, surprises / 8


def cross_entropy(axis, from_logits=False):
    """A function of scores that have the classes on axis 1, which it moves to `axis`."""
    loss = gluon.loss.SoftmaxCELoss(axis, from_logits=from_logits)

    def function(F, scores, labels, *weights):
        scores = F.log_softmax(scores, axis=1) if from_logits else scores
        order = (0, 1, 2, 3) if axis == 1 else (0, 2, 3, 1)
        return loss(F.transpose(scores, order), labels, *(F.transpose(each, order) for each in weights))

    return function


each_form = pytest.mark.parametrize(
    ("axis", "from_logits", "dtype"),
    [(1, False, "float32"), (-1, False, "float32"), (1, True, "float32"), (-1, False, "float64")],
)


@each_way
@each_form
@pytest.mark.parametrize("ignored", [-1, -100])
def test_a_negative_label_is_as_a_weight_of_zero_whatever_its_scores(way, axis, from_logits, dtype, ignored):
    scores = np.where(COUNTS[:, None], SCORES, np.nan).astype(dtype)
    labels = np.where(COUNTS, CLASSES, ignored).astype("float32")
    actual = evaluate(way, cross_entropy(axis, from_logits), scores, labels)
    for got, wanted in zip(actual, expected_loss(COUNTS[:, None])[:2], strict=True):
        assert_allclose(got, wanted, atol=1e-6)


@each_way
@each_form
def test_a_weight_of_zero_excuses_any_label_and_any_scores(way, axis, from_logits, dtype):
    weights = (COUNTS[:, None] * 1.5).astype(dtype)
    scores = np.where(COUNTS[:, None], SCORES, np.inf).astype(dtype)
    for labels in np.where(COUNTS, CLASSES, 255).astype("uint8"), np.where(COUNTS, CLASSES, np.nan):
        actual = evaluate(way, cross_entropy(axis, from_logits), scores, labels, weights)
        for got, wanted in zip(actual, expected_loss(weights)[:2], strict=True):
            assert_allclose(got, wanted, atol=1e-6)


@each_way
def test_a_weight_of_zero_still_gets_the_gradient_of_its_loss(way):
    weights = COUNTS[:, None].astype("float32")
    function = cross_entropy(1)
    _, gradient = evaluate(
        way, lambda F, w, *others: function(F, *others, w), weights, SCORES.tolist(), CLASSES
    )
    assert_allclose(gradient, expected_loss(weights)[2], atol=1e-6)


@each_way
@each_form
@pytest.mark.parametrize("label", [3, 255, math.nan])
@pytest.mark.parametrize("weights", [[], [[[[[0]]], [[[0.5]]]]]], ids=["unweighted", "weighted"])
def test_a_label_beyond_the_classes_is_refused(way, axis, from_logits, dtype, label, weights):
    labels = CLASSES.astype("float32")
    labels[1, 0, 2] = label
    weights = [np.array(each, dtype) for each in weights]
    with pytest.raises(ArgumentError, match=f" {label} is outside"):
        evaluate(way, cross_entropy(axis, from_logits), SCORES.astype(dtype), labels, *weights)


HEADS = {
    "SoftmaxOutput": (lambda F, x, y: F.SoftmaxOutput(x, y), [0.5, -0.5]),
    "valid": (lambda F, x, y: F.SoftmaxOutput(x, y, normalization="valid"), [0.5, -0.5]),
    "smoothed": (lambda F, x, y: F.SoftmaxOutput(x, y, smooth_alpha=0.25), [0.25, -0.25]),
    "SVMOutput": (lambda F, x, y: F.SVMOutput(x, y), [2, -2]),
    "softmax_cross_entropy": (lambda F, x, y: F.softmax_cross_entropy(x, y), [0.5, -0.5]),
}


@each_way
@pytest.mark.parametrize("head", HEADS)
def test_heads_ignore_negative_labels_and_refuse_large_ones(way, head):
    function, slope = HEADS[head]
    _, gradient = evaluate(way, function, [[0, 0], [3, 1], [math.nan, 0]], [1, -1, -100])
    assert_allclose(gradient, [slope, [0, 0], [0, 0]])
    with pytest.raises(ArgumentError, match="Class label 255 is outside the range 0 to 1"):
        evaluate(way, function, [[0, 0], [0, 0]], [1, 255])


PROBABILITIES = [[0.5, 0.3, 0.2], [0.1, 0.1, 0.8], [0.25, 0.15, 0.6], [0.9, 0.05, 0.05]]


@pytest.mark.parametrize(
    ("options", "value"),
    [
        ({"metric": "ce"}, math.log(8) / 2),
        ({"metric": "nll_loss"}, math.log(8) / 2),
        ({"metric": "perplexity", "ignore_label": None}, math.sqrt(8)),
        ({"metric": "acc"}, 0.5),
        ({"metric": "top_k_acc", "top_k": 2}, 1),
    ],
)
def test_metrics_leave_out_negative_labels_and_refuse_those_of_no_class(options, value):
    made = metric.create(**options)
    made.update(nd.array([0, -1, 0, -100]), nd.array(PROBABILITIES))
    assert made.get()[1] == pytest.approx(value)
    for label in math.nan, 3:
        with pytest.raises(ArgumentError, match=f"the label {label}"):
            made.update(nd.array([0, label, 0, 0]), nd.array(PROBABILITIES))


def test_accuracy_still_compares_signs():
    made = metric.Accuracy()
    made.update(nd.array([-1, -1, 1, 1]), nd.array([-1, 1, 1, 1]))
    assert made.get()[1] == 0.75


def test_perplexity_refuses_a_label_beyond_the_classes_unless_it_is_ignored():
    batch = nd.array([0, 255, 255, 255]), nd.array(PROBABILITIES)
    (made := metric.Perplexity(255)).update(*batch)
    assert made.get()[1] == pytest.approx(2)
    with pytest.raises(ArgumentError, match="label 255 for 3 classes"):
        metric.Perplexity(None).update(*batch)
