"""Fusing changes no result. The separate operators, which run eagerly, say what each should be."""

import functools
import math
import random
import tracemalloc

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd, nn
from tests.compiler.support import Formula, checked, count, families_of, results
from tests.compiler.test_families import check
from tests.nn.attention import by_hand
from tests.nn.attention.cases import UNITS

QKV = [(2, 70, 8)] * 3
FUTURE = np.triu(np.ones((1, 70, 70), np.float32), 1)


def masked_by(mask, after=lambda F, weights: weights):
    def attend(F, query, key, value):
        return F.batch_dot(after(F, F.softmax(mask(F, F.batch_dot(query, key, transpose_b=True)))), value)

    return attend


def adding(bias):
    array = nd.array(bias)
    return masked_by(lambda F, scores: F.broadcast_add(scores, array))


def assert_fuses_alike(function, *shapes):
    block, found = Formula(function), []
    for each in Formula(function, hybridize=False), block:
        mx.random.seed(1)
        found.append([*results(each, shapes), nd.random.uniform().asnumpy()])
    assert count(block)["fused_attention"] == 1
    for expected, actual in zip(*found, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4)
    return found[1]


def test_one_seed_drops_the_same_weights():
    assert_fuses_alike(functools.partial(by_hand.added_causal_mask, dropout=0.4), (2, 70, 3 * UNITS))


@pytest.mark.parametrize("fill", [-1e9, float(np.finfo(np.float32).min)])
def test_a_fully_masked_row_averages_all_values_even_later_ones(fill):
    padding = np.arange(70) < 30
    output, *_ = assert_fuses_alike(adding(np.maximum(FUTURE, padding) * fill), *QKV)
    np.testing.assert_allclose(output[:, 0], output[:, 29], atol=1e-6)


def test_a_row_of_minus_infinity_is_nan_unless_it_is_masked_again():
    visible = np.broadcast_to((1 - FUTURE) * (np.arange(70) > 0), (2, 70, 70))
    condition, inputs = nd.array(visible), [nd.ones(shape) for shape in QKV]
    output = Formula(adding(np.where(visible, 0, -np.inf)))(*inputs).asnumpy()
    assert np.isnan(output[:, 0]).all()
    np.testing.assert_allclose(output[:, 1:], 1, rtol=1e-5)
    twice = masked_by(
        lambda F, scores: F.where(condition, scores, F.ones_like(scores) * -math.inf),
        lambda F, weights: F.where(condition, weights, F.zeros_like(weights)),
    )
    output, *gradients = assert_fuses_alike(twice, *QKV)
    assert not output[:, 0].any()
    assert all(np.isfinite(each).all() for each in gradients)


def test_a_key_whose_score_outweighs_its_mask_is_not_skipped():
    query, key, value = nd.ones((1, 70, 8)), nd.zeros((1, 70, 8)), nd.zeros((1, 70, 8))
    key[0, 69], value[0, 69] = 2e3, 5
    np.testing.assert_allclose(Formula(adding(FUTURE * -1e4))(query, key, value).asnumpy(), 5)


def test_keys_that_a_mask_hides_are_skipped():
    query, value = nd.ones((1, 70, 8)), nd.ones((1, 70, 8))
    value[0, 69] = math.nan  # Any product with it would show.
    np.testing.assert_allclose(Formula(adding(FUTURE * -1e4))(query, query, value)[0, :64].asnumpy(), 1, 1e-5)


def test_masks_that_are_learned_get_their_gradients():
    def attend(F, query, key, value, slopes, gates):
        distances = F.arange(70).reshape((1, 1, 1, -1)) - F.arange(70).reshape((1, 1, -1, 1))
        bias = F.broadcast_to(slopes * F.abs(distances), (2, 3, 70, 70)).reshape((6, 70, 70))
        weights = F.softmax(F.batch_dot(query, key, transpose_b=True) - bias * 0.1)
        return F.batch_dot((weights.reshape((2, 3, 70, 70)) * gates).reshape((6, 70, 70)), value)

    assert_fuses_alike(attend, *[(6, 70, 8)] * 3, (1, 3, 1, 1), (2, 1, 1, 70))


@pytest.mark.parametrize("seed", range(12))
def test_heads_in_any_layout(seed):
    choose, sizes = (
        random.Random(seed),
        {"p": 1 + seed % 5 if seed % 2 else 3, "b": 2, "h": 3, "t": 6, "w": 4},
    )
    stored, merged = (choose.sample("pbht", 4), choose.sample("bht", 3))
    for order in stored, merged:
        order.insert(len(order) if seed % 4 else choose.randrange(len(order)), "w")
    parts = [choose.randrange(sizes["p"]) for _ in range(3)] if seed % 2 else choose.sample(range(3), 3)

    def attend(F, projection):
        heads = projection.reshape([sizes[axis] for axis in stored]).transpose([*map(stored.index, "pbhtw")])
        query, key, value = (heads[part].reshape((6, 6, 4)) for part in parts)
        mixed = F.batch_dot(F.softmax(F.batch_dot(query, key, transpose_b=True)), value)
        return mixed.reshape((2, 3, 6, 4)).transpose([*map("bhtw".index, merged)]).reshape((4, -1))

    assert_fuses_alike(attend, (math.prod(sizes.values()),))


@pytest.mark.parametrize(
    "function",
    [
        masked_by(lambda F, scores: F.tanh(scores)),
        masked_by(lambda F, scores: scores * scores),
        masked_by(lambda F, scores: F.stop_gradient(scores)),
        masked_by(lambda F, scores: scores, lambda F, weights: weights + 1),
        masked_by(lambda F, scores: scores.swapaxes(1, 2)),
    ],
)
def test_other_functions_of_the_scores_are_left_alone(function):
    assert "fused_attention" not in count(checked(function, *[(2, 5, 3)] * 3))


def test_one_query_stays_a_matrix_vector_product():
    shapes = (2, 1, 8), (2, 9, 8), (2, 9, 8)
    for function in (
        masked_by(lambda F, x: x * 0.5),
        lambda F, *x: nn.scaled_dot_product_attention(*x, causal=True),
    ):
        block = checked(function, *shapes)
        assert count(block) == {"matmul": 2, "mul_scalar": 1, "row_softmax": 1}


@pytest.mark.parametrize(
    ("block", "width"),
    [(Formula(by_hand.added_causal_mask), 3 * UNITS), (nn.MultiHeadAttention(12, 3, causal=True), 5)],
)
def test_one_plan_serves_all_lengths_and_batches(block, width):
    # At first the batch is as large as the number of heads, and the length as a head's width.
    check(block, lambda length: [(2 + length % 3, length, width)], lengths=(5, 7, 21, 70, 3, 12, 83, 17))
    assert [family.scope.pinned_by for family in families_of(block)] == [None]
    assert "fused_attention" in block.explain()


@pytest.mark.parametrize(
    "block",
    [
        Formula(by_hand.added_causal_mask),
        Formula(lambda F, x: nn.scaled_dot_product_attention(x, x, x, causal=True), hybridize=False),
    ],
)
def test_memory_is_linear_in_the_length(block):
    results(block, [(1, 70, 3 * UNITS)])
    tracemalloc.start()
    results(block, [(1, 3000, 3 * UNITS)])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 3000 * 3 * UNITS * 4 < peak < 3000 * 3000 * 4 / 2


def test_casts_around_the_products_are_left_out():
    class MixedPrecision:
        def __getattr__(self, name):
            return getattr(mx.sym, name)

        def batch_dot(self, *factors, **options):
            return mx.sym.batch_dot(*(each.astype("float16") for each in factors), **options).astype(
                "float32"
            )

    block, shapes = Formula(lambda F, x: by_hand.added_causal_mask(MixedPrecision(), x)), [(2, 9, 3 * UNITS)]
    expected = results(Formula(by_hand.added_causal_mask, hybridize=False), shapes)
    for actual, wanted in zip(results(block, shapes), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-5)
    assert set(count(block)) <= {"fused_attention", "constant"}


def test_second_derivatives():
    def curvature(function, dtype):
        x = nd.array(np.random.RandomState(0).randn(2, 70, 8), dtype=dtype)
        x.attach_grad()
        with autograd.record():
            (slope,) = autograd.grad(function(x, x * 0.5, x).square(), [x], create_graph=True)
            loss = slope.square()
        loss.backward()
        return x.grad.asnumpy()

    plain = masked_by(lambda F, scores: scores * 8**-0.5)
    expected = curvature(Formula(plain, hybridize=False), "float64")
    for function in Formula(plain), nn.scaled_dot_product_attention:
        np.testing.assert_allclose(curvature(function, "float32"), expected, rtol=1e-3, atol=1e-3)
