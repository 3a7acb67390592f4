"""Backward runs on the values that the forward pass used, even if a parameter was written to since."""

import copy
import tracemalloc

import numpy as np
import pytest

from gluonlike import autograd, nd, nn
from gluonlike.errors import TraceError
from gluonlike.training import Trainer

WEIGHT, U = np.array([[1.0, 2, 3], [4, 5, 7]]), np.array([[0.6, -0.8]])
X = np.array([[1.0, -1, 2]])

WRITES = {
    "set_data": lambda u, new: u.set_data(new),
    "slice": lambda u, new: u.data().__setitem__(slice(None), new),
    "element": lambda u, new: u.data().__setitem__((0, [1]), 9),
    "copyto": lambda u, new: new.copyto(u.data()),
    "out": lambda u, new: nd.relu(new, out=u.data()),
    "view": lambda u, new: u.data()[0][1:].__iadd__(5),
}


class Scaled(nn.HybridBlock):
    """`x W' / |u W|`, a dense layer divided by an estimate of its spectral norm."""

    def __init__(self):
        super().__init__()
        self.weight = self.params.get("weight", shape=WEIGHT.shape, init=nn.initializer.Constant(WEIGHT))
        self.u = self.params.get("u", shape=U.shape, init=nn.initializer.Constant(U), grad_req="null")
        self.initialize()

    def hybrid_forward(self, F, x, weight, u):
        return F.broadcast_div(F.dot(x, weight, transpose_b=True), F.dot(u, weight).norm())


def weight_gradient(u):
    v = u @ WEIGHT
    norm = np.linalg.norm(v)
    return np.ones((2, 1)) * X / norm - (X @ WEIGHT.T).sum() * u.T @ v / norm**3


@pytest.fixture(params=["eager", "hybridized"])
def net(request):
    net = Scaled()
    net.hybridize(request.param == "hybridized")
    return net


@pytest.mark.parametrize("write", WRITES)
def test_any_write_leaves_the_gradient_as_it_was(net, write):
    with autograd.record():
        y = net(nd.array(X))
        with autograd.pause():
            WRITES[write](net.u, nd.array([[2, 3]]))
    y.backward()
    assert not np.allclose(net.u.data().asnumpy(), U)
    np.testing.assert_allclose(net.weight.grad().asnumpy(), weight_gradient(U), rtol=1e-4)


def test_each_of_several_passes_keeps_its_own_values(net):
    net, values, total = copy.deepcopy(net), [U, np.array([[1.0, 0]]), np.array([[0.0, 1]])], 0
    with autograd.record():
        for following in (*values[1:], U * 7):
            total = total + net(nd.array(X))
            net.u.set_data(following)
        net.weight.set_data(WEIGHT * 0)
    for _ in range(2):
        total.backward(retain_graph=True)
        np.testing.assert_allclose(net.weight.grad().asnumpy(), sum(map(weight_gradient, values)), rtol=1e-4)


def test_a_gradient_penalty_sees_the_values_that_were_used(net):
    x = nd.array(X)
    x.attach_grad()
    with autograd.record():
        y = net(x)
        net.u.set_data(U * 7)
        penalty = (autograd.grad(y, x, create_graph=True)[0] * nd.array(X)).sum()  # y is linear in x.
    penalty.backward()
    np.testing.assert_allclose(net.weight.grad().asnumpy(), weight_gradient(U), rtol=1e-4)


def test_set_data_inside_a_graph_is_refused_with_a_remedy():
    class Iterating(Scaled):
        def hybrid_forward(self, F, x, weight, u):
            self.u.set_data(u * 2)
            return x

    net = Iterating()
    net.hybridize()
    with pytest.raises(TraceError, match="call set_data outside"):
        net(nd.array(X))


@pytest.mark.parametrize("hybridized", [False, True])
def test_writing_after_backward_copies_no_weights(hybridized):
    net, x = nn.Dense(500, in_units=500), nd.ones((1, 500))
    net.initialize()
    net.hybridize(hybridized)
    x.attach_grad()
    trainer, zeros = Trainer(net.collect_params(), "sgd"), nd.zeros((500, 500))
    for _ in range(2):
        with autograd.record():
            y = net(x)
        y.backward()
        tracemalloc.start()
        trainer.step(1)
        net.weight.set_data(zeros)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 100_000
