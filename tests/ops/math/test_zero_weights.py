"""NaN and infinity reach only the results that depend on them."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gluonlike import gluon, image, nd
from tests.ops.ways import each_way, evaluate


def constant(F, values):
    """An array that a graph can hold."""
    values = np.array(values, "float32")
    return F.reshape(F.concat(*(F.full((1,), float(each)) for each in values.flat), dim=0), values.shape)


def resize(method, size):
    return lambda F, x: F.image.resize(F.reshape(x, (7, 7, 1)), size, interp=method)


def align(samples):
    regions = [[0, 0, 0, 4, 4], [0, 2.5, 1, 6, 3]]
    return lambda F, x: F.contrib.ROIAlign(x, constant(F, regions), (2, 2), 1, samples)


def sample(F, x):
    return F.BilinearSampler(x, constant(F, [[[[0, -1, 1.5, 0.1]], [[0, 0.5, 1, -3]]]]))


AVERAGES = {
    "adaptive": lambda F, x: F.contrib.AdaptiveAvgPooling2D(x, (3, 4)),
    "bilinear": lambda F, x: F.contrib.BilinearResize2D(x, height=13, width=4),
    "linear": resize(1, (21, 3)),
    "area": resize(3, (3, 4)),
    "align": align(1),
    "adaptive align": align(-1),
    "sampler": sample,
}


@each_way
@pytest.mark.parametrize("name", AVERAGES)
def test_averages_follow_the_weights_that_finite_values_reveal(way, name):
    average, pixels = AVERAGES[name], np.eye(49, dtype="float32").reshape(49, 1, 1, 7, 7)
    weights = np.stack([average(nd, nd.array(each)).asnumpy().ravel() for each in pixels])
    shape = average(nd, nd.array(pixels[0])).shape
    for value, pixel, place in (math.inf, 8, 0), (-math.inf, 25, 1), (math.nan, 48, -1), (math.inf, 16, 2):
        head = np.zeros(shape)
        head.flat[place] = value
        result, gradient = evaluate(
            way, average, np.where(pixels[pixel], value, 0).astype("float32"), head=head
        )
        assert_array_equal(result.ravel(), np.where(weights[pixel], value, 0))
        assert_array_equal(gradient.ravel(), np.where(weights[:, place], value, 0))


@each_way
def test_adaptive_pooling_keeps_an_infinity_in_its_window(way):
    pixels = np.ones((1, 1, 7, 7), "float32")
    pixels[..., 0, 0] = math.inf
    result, _ = evaluate(way, lambda F, x: F.contrib.AdaptiveAvgPooling2D(x, 3), pixels)
    assert_allclose(result.ravel(), [math.inf] + [1] * 8, rtol=1e-6)


@pytest.mark.parametrize("method", [2, 4], ids=["cubic", "Lanczos"])
def test_an_axis_that_keeps_its_size_mixes_nothing(method):
    pixels = np.ones((9, 4, 1), "float32")
    pixels[4] = math.nan
    result = nd.image.resize(nd.array(pixels), (8, 9), interp=method).asnumpy()
    assert_allclose(result, pixels.repeat(2, 1), rtol=1e-6)


def test_rotating_by_nothing_changes_nothing():
    pixels = np.ones((1, 3, 3), "float32")
    pixels[0, 1, 2] = math.inf
    assert_array_equal(image.imrotate(nd.array(pixels), 0).asnumpy(), pixels)


@each_way
@pytest.mark.parametrize(
    "floor",
    [
        lambda F, x: F.relu(x),
        lambda F, x: F.maximum(x, 0),
        lambda F, x: -F.minimum(-x, F.zeros_like(x)),
        lambda F, x: F.max(F.stack(x, F.zeros_like(x)), axis=0),
    ],
)
def test_an_infinite_slope_does_not_reach_what_was_not_chosen(way, floor):
    _, gradient = evaluate(way, lambda F, x: F.sqrt(floor(F, x)), [-1, 4])
    assert gradient.tolist() == [0, 0.25]


@each_way
@pytest.mark.parametrize(
    ("name", "value", "slope"),
    [
        ("L2Loss", 0.5, -1),
        ("L1Loss", 1, -1),
        ("HuberLoss", 0.5, -1),
        ("HingeLoss", 1, -1),
        ("SquaredHingeLoss", 1, -2),
        ("LogisticLoss", math.log(2), -0.5),
        ("SigmoidBCELoss", math.log(2), -0.5),
        ("PoissonNLLLoss", 1, 0),
    ],
)
def test_a_sample_weight_of_zero_leaves_out_what_is_not_finite(way, name, value, slope):
    loss = getattr(gluon.loss, name)()
    arrays = [[0, math.nan, 0, math.inf]], [[1, 1, math.nan, 1]], [[4, 0, 0, 0]]
    result, gradient = evaluate(way, lambda F, *inputs: loss(*inputs), *arrays)
    assert_allclose(result, [value], rtol=1e-6)
    assert_allclose(gradient, [[slope, 0, 0, 0]], atol=1e-6)


@each_way
def test_a_class_of_probability_zero_may_have_a_score_of_minus_infinity(way):
    loss = gluon.loss.SoftmaxCELoss(sparse_label=False)
    result, gradient = evaluate(way, lambda F, *inputs: loss(*inputs), [[0, 0, -math.inf]], [[1, 0, 0]])
    assert_allclose(result, [math.log(2)], rtol=1e-6)
    assert_allclose(gradient, [[-0.5, 0.5, 0]])
