"""Results that fit their type, although a square or a sum on the way to them does not."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gluonlike import gluon, nd, optimizer
from tests.ops.ways import each_way, evaluate

each_extreme = pytest.mark.parametrize(
    ("dtype", "unit"),
    [("float32", 1e19), ("float32", 1e-25), ("float64", 1e200), ("float64", 1e-200), ("float16", 128)],
)
each_large = pytest.mark.parametrize(
    ("dtype", "unit"), [("float32", 1e19), ("float32", 1e30), ("float64", 1e200), ("float16", 128)]
)


def scaled(values, unit, dtype="float32"):
    return (np.array(values, "float64") * unit).astype(dtype)


def assert_near(got, wanted, unit=1):
    tolerance = 3e-3 if got.dtype == "float16" else 1e-5
    assert_allclose(got.astype("float64") / unit, wanted, rtol=tolerance, atol=tolerance / 10)


@each_way
@each_extreme
@pytest.mark.parametrize(
    "length",
    [lambda F, x: F.norm(x), lambda F, x: F.broadcast_hypot(*F.split(x, 2, axis=0))],
    ids=["norm", "hypot"],
)
def test_a_length_and_its_gradient(way, dtype, unit, length):
    result, gradient = evaluate(way, length, scaled([3, 4], unit, dtype))
    assert_near(result, [5], unit)
    assert_near(gradient, [0.6, 0.8])


@each_way
def test_each_line_of_a_norm_has_its_own_scale(way):
    columns = np.array([[3e19, 3e-25, 0, math.inf, math.nan], [4e19, 4e-25, 0, 1, 1]], "float32")
    result, gradient = evaluate(way, lambda F, x: F.norm(x, axis=0), columns)
    assert_allclose(result, [5e19, 5e-25, 0, math.inf, math.nan], rtol=1e-6)
    assert_allclose(gradient[:, :3], [[0.6, 0.6, 0], [0.8, 0.8, 0]], rtol=1e-6)


@each_way
@pytest.mark.parametrize("side", [128, 101])
def test_the_norm_of_long_rows(way, side):
    result, gradient = evaluate(way, lambda F, x: F.norm(x, axis=1), np.full((2, side**2), 1e30, "float32"))
    assert_near(result, [side, side], 1e30)
    assert_near(gradient * side, 1)


@each_way
@pytest.mark.parametrize("axis", [0, 1, None])
@pytest.mark.parametrize(
    ("dtype", "unit"), [("float32", 1e38), ("float32", 1e-38), ("float64", 5e307), ("float16", 16384)]
)
def test_a_mean(way, axis, dtype, unit):
    values = np.array([[3, 2, 3], [2, 3, 1]])
    result, gradient = evaluate(way, lambda F, x: F.mean(x, axis=axis), scaled(values, unit, dtype))
    assert_near(result, values.mean(axis), unit)
    assert_near(gradient, result.size / 6)


@each_way
def test_a_variance(way):
    values = scaled([1] + [0] * 99, 1e20)
    result, gradient = evaluate(way, lambda F, x: F.moments(x, axes=0)[1], values)
    assert_near(result, [0.0099], 1e40)
    assert_near(gradient, [0.0198] + [-0.0002] * 99, 1e20)


def with_neutral_vectors(name):
    return lambda F, x, one: getattr(F, name)(x, one, one * 0)


@each_way
@each_large
@pytest.mark.parametrize(("name", "vector"), [("LayerNorm", 4), ("InstanceNorm", 1), ("GroupNorm", 1)])
def test_standardizing(way, dtype, unit, name, vector):
    values, head = np.array([[[1, 3, -5, 9]]]), np.array([1, 0, 2, 0])
    arrays = scaled(values, unit, dtype), np.ones(vector, dtype)
    result, gradient = evaluate(way, with_neutral_vectors(name), *arrays, head=head)
    standard = (values - 2) / 5
    assert_near(result, standard)
    assert_near(gradient, (head - head.mean() - standard * (head * standard).mean()) / 5, 1 / unit)


@each_way
def test_batch_statistics_whose_squares_add_up_to_more_than_float32_holds(way):
    def normalize(F, x, one, mean, variance):
        return F.BatchNorm(x, one, one * 0, mean, variance)

    signs = np.resize([1, -1, -1, 1], (64, 1))
    head = np.eye(64)[:, :1]
    result, gradient = evaluate(way, normalize, scaled(signs, 1e19), [1], [0], [1], head=head)
    assert_near(result, signs)
    assert_near(gradient, head - (1 + signs) / 64, 1e-19)


@each_way
@each_large
def test_l2_normalization(way, dtype, unit):
    values = scaled([[3, 4]], unit, dtype)
    result, gradient = evaluate(way, lambda F, x: F.L2Normalization(x), values, head=[1, 0])
    assert_near(result, [[0.6, 0.8]])
    assert_near(gradient, [[0.128, -0.096]], 1 / unit)


@each_way
@each_extreme
def test_a_cosine_loss(way, dtype, unit):
    loss = gluon.loss.CosineEmbeddingLoss()
    arrays = scaled([[3, 4]], unit, dtype), scaled([[5, 0]], unit, dtype), np.ones(1, dtype)
    result, gradient = evaluate(way, lambda F, *inputs: loss(*inputs), *arrays)
    assert_near(result, [[0.4]])
    assert_near(gradient, [[-0.128, 0.096]], 1 / unit)


@each_way
@pytest.mark.parametrize("unit", [1e19, 1e-25])
def test_lp_pooling(way, unit):
    def pool(F, x):
        return F.Pooling(x, (2,), "lp", p_value=2)

    result, gradient = evaluate(way, pool, scaled([[[3, 4]]], unit))
    assert_near(result, [[[5]]], unit)
    assert_near(gradient, [[[0.6, 0.8]]])


@each_way
@pytest.mark.parametrize(("dtype", "x"), [("float32", 1e20), ("float16", 300)])
@pytest.mark.parametrize(("name", "power"), [("arcsinh", 1), ("arccosh", 1), ("arctan", 2), ("softsign", 2)])
def test_slopes_far_from_zero(way, dtype, x, name, power):
    _, gradient = evaluate(way, lambda F, x: getattr(F, name)(x), np.array([x], dtype), head=x)
    assert_allclose(gradient, x ** (1 - power), rtol=1e-2)


@each_way
def test_a_product(way):
    result, _ = evaluate(way, lambda F, x: F.prod(x), [1e30, 1e-30, 1e20, 1e-20])
    assert_near(result, [1])


@each_way
def test_float16_where_only_the_result_fits(way):
    def half(*values):
        return np.array(values, "float16")

    loss = gluon.loss.L2Loss()
    assert evaluate(way, lambda F, *pair: loss(*pair), half([512, 0, 0, 0]), half([0] * 4))[0] == 32768
    assert evaluate(way, lambda F, x: F.softmax(x, temperature=0.01), half(999, 0))[0].tolist() == [1, 0]
    assert evaluate(way, lambda F, x: F.sum(x), half(6e4, 6e4, -6e4))[0] == 6e4
    assert evaluate(way, lambda F, *pair: F.dot(*pair), half(300, 300, 1), half(300, -300, 1))[0] == 1
    _, counts = evaluate(way, lambda F, *inputs: F.take(*inputs), half([1]), [0] * 3000)
    assert counts == 3000


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("size", [1, 200**2])
@each_large
def test_clipping_by_a_large_global_norm(check, size, dtype, unit):
    arrays = [nd.array(scaled([value] * size, unit, dtype), dtype=dtype) for value in (3, 4)]
    norm = gluon.utils.clip_global_norm(arrays, math.sqrt(size), check)
    assert float(norm) == pytest.approx(5 * unit * math.sqrt(size), rel=1e-5)
    assert_near(np.array([array.asnumpy()[-1] for array in arrays]), [0.6, 0.8])


@pytest.mark.parametrize("check", [True, False])
def test_a_tiny_global_norm(check):
    norm = gluon.utils.clip_global_norm([nd.array([3e-25]), nd.array([4e-25])], 1, check)
    assert float(norm) / 1e-25 == pytest.approx(5)


@pytest.mark.parametrize("unit", [1e19, 1e-25])
def test_the_step_of_lars_does_not_depend_on_the_length_of_the_gradient(unit):
    lars, weight = optimizer.LARS(learning_rate=1, eta=0.5, eps=0), nd.array([0, 10])
    lars.update(0, weight, nd.array(scaled([3, 4], unit)), lars.create_state(0, weight))
    assert_near(weight.asnumpy(), [-3, 6])
