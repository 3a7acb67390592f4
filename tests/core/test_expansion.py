"""Composites that are called often enough to replay their expansion."""

import tracemalloc

import numpy as np

from gluonlike import autograd, nd
from gluonlike.core.expansion import REPLAYED_FROM
from gluonlike.core.op import Op

OFTEN = range(2 * REPLAYED_FROM)
EXPANDED = []


class Chain(Op):
    """Twenty doublings."""

    name = "chain"

    def expand(self, data):
        EXPANDED.append(data)
        for _ in range(20):
            data = data + data
        return data


def test_an_expansion_stops_being_run_but_follows_its_input():
    for _ in range(2):
        EXPANDED.clear()
        assert [Chain()(nd.array([n])).asscalar() for n in OFTEN] == [n * 2**20 for n in OFTEN]
    assert EXPANDED == []


def test_a_replay_keeps_no_result_beyond_its_last_use():
    data = nd.ones(5000)
    for _ in OFTEN:
        Chain()(data)
    tracemalloc.start()
    Chain()(data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4 * data.size * 4


def test_each_mode_has_its_own_expansion_and_effects_still_happen():
    data, ones, mean, variance = nd.array([[1], [3]]), nd.ones(1), nd.zeros(1), nd.ones(1)
    for step in OFTEN:
        with autograd.record():
            trained = nd.BatchNorm(data, ones, ones * 0, mean, variance, eps=0, momentum=0.5)
        predicted = nd.BatchNorm(data, ones, ones * 0, mean, variance, eps=0, momentum=0.5)
        np.testing.assert_allclose(trained.asnumpy(), [[-1], [1]])
        np.testing.assert_allclose(predicted.asnumpy(), np.array([[-1], [1]]) + 0.5**step, atol=1e-6)


def test_random_operators_draw_afresh():
    masks = {nd.Dropout(nd.ones(64), mode="always").asnumpy().tobytes() for _ in OFTEN}
    assert len(masks) == len(OFTEN)


def test_a_sparse_result_stays_sparse():
    data = nd.array([[1, 0], [0, 0]])
    for _ in OFTEN:
        assert nd.cast_storage(data, "csr").stype == "csr"
        assert nd.dot(data, data, forward_stype="row_sparse").stype == "row_sparse"
