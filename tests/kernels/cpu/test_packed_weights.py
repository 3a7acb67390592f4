"""Weights are packed once, and again after any write."""

import numpy as np
import pytest
from gluonlike.gluon.utils import clip_global_norm

import gluonlike as mx
from gluonlike import autograd, nd, nn
from gluonlike.core import memory

X = nd.array(np.random.RandomState(0).randn(3, 70))


@pytest.fixture(params=[False, True], ids=["eager", "hybridized"])
def layer(request):
    layer = nn.Dense(70, in_units=70, use_bias=False)
    layer.initialize()
    layer.hybridize(request.param)
    return layer


def assert_current(layer):
    expected = X.asnumpy().astype(np.float64) @ layer.weight.data().asnumpy().T
    np.testing.assert_allclose(layer(X).asnumpy(), expected, atol=1e-4)


def step(layer, optimizer):
    with autograd.record():
        output = layer(X)
    output.backward()
    assert_current(layer)
    mx.Trainer(layer.collect_params(), optimizer, {"learning_rate": 0.1}).step(1)


def receive_gradient(weight, request, hybridize):
    variable, block = nd.ones(weight.shape), nn.Activation("tanh")
    block.hybridize(hybridize)
    autograd.mark_variables(variable, weight, request)
    with autograd.record():
        output = block(variable)
    output.backward()


WRITES = {
    "assignment": lambda layer, weight: weight.__setitem__(slice(None), 1),
    "index array": lambda layer, weight: weight.__setitem__(nd.array([1, 3]), 1),
    "strided": lambda layer, weight: weight.__setitem__((slice(None), 2), 1),
    "in-place operator": lambda layer, weight: weight.__imul__(2),
    "view": lambda layer, weight: weight.reshape(-1)[5:90].__iadd__(1),
    "detached": lambda layer, weight: weight.detach().__iadd__(1),
    "out": lambda layer, weight: nd.exp(weight, out=weight),
    "random out": lambda layer, weight: nd.random.normal(shape=weight.shape, out=weight),
    "copyto": lambda layer, weight: nd.ones(weight.shape).copyto(weight),
    "set_data": lambda layer, weight: layer.weight.set_data(weight + 1),
    "initialize": lambda layer, weight: layer.initialize(mx.init.One(), force_reinit=True),
    "sgd": lambda layer, weight: step(layer, "sgd"),
    "adam": lambda layer, weight: step(layer, "adam"),
    "clipping": lambda layer, weight: clip_global_norm([weight], 0.01),
    "gradient": lambda layer, weight: receive_gradient(weight, "write", hybridize=False),
    "added gradient": lambda layer, weight: receive_gradient(weight, "add", hybridize=False),
    "compiled gradient": lambda layer, weight: receive_gradient(weight, "write", hybridize=True),
}


@pytest.mark.parametrize("write", WRITES)
def test_a_product_sees_every_kind_of_write(layer, write):
    weight, before = layer.weight.data(), layer(X).asnumpy()
    assert weight._storage.derived
    WRITES[write](layer, weight)
    assert_current(layer)
    assert not np.allclose(layer(X).asnumpy(), before, atol=1e-3)


def test_unchanged_weights_are_packed_once(layer):
    layer(X)
    before = dict(layer.weight.data()._storage.derived)
    layer(X)
    after = layer.weight.data()._storage.derived
    assert before
    assert after.keys() == before.keys()
    assert all(after[key] is packed for key, packed in before.items())


def test_writes_through_an_escaped_view_are_seen_every_time(layer):
    layer(X)
    view = np.asarray(layer.weight.data(), copy=False)
    for _ in range(2):
        view += 1
        assert_current(layer)


def test_views_of_one_array_are_packed_apart():
    weights = nd.array(np.random.RandomState(1).randn(2, 70, 70))
    for index in 0, 1:
        for flip in False, True:
            matrix = weights.asnumpy()[index].astype(np.float64)
            actual = nd.dot(X, weights[index], transpose_b=flip).asnumpy()
            np.testing.assert_allclose(actual, X.asnumpy() @ (matrix.T if flip else matrix), atol=1e-4)


def test_an_escaped_view_keeps_its_pooled_memory():
    view = np.asarray(nd.ones(memory.POOLED_FROM) * 2, copy=False)[7:]
    others = [nd.ones(memory.POOLED_FROM) * 3 for _ in range(4)]
    assert (view == 2).all()
    assert not any(np.shares_memory(view, other._array) for other in others)
