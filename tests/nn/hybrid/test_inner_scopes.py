"""Random draws and running statistics inside an `autograd` scope that a hybridized block opens itself."""

import numpy as np
import pytest

import gluonlike
from gluonlike import autograd, nd, nn


class Scoped(nn.HybridBlock):
    def __init__(self, scope, inner):
        super().__init__()
        self.scope, self.inner = scope, inner

    def hybrid_forward(self, F, x):
        with self.scope():
            y = self.inner(x) if isinstance(self.inner, nn.Block) else self.inner(F, x)
        return F.Dropout(x, 0.5) * y


def noisy_steps(F, x):
    return F.contrib.foreach(lambda row, _: (row + F.random.uniform_like(row), []), x, [])[0]


def noisy_branch(F, x):
    return F.contrib.cond(x.sum() > 0, lambda: x + F.random.normal_like(x), lambda: -x)


def noisy_loop(F, x):
    step = lambda y: ([], [y + F.random.uniform_like(y)])  # noqa: E731
    return F.contrib.while_loop(lambda y: y.sum() < 1e6, step, [x], max_iterations=3)[1][0]


INNER = {
    "uniform": (autograd.pause, lambda F, x: F.random.uniform(shape=(1, 3)).broadcast_like(x) + x),
    "shuffle": (autograd.pause, lambda F, x: F.shuffle(x)),
    "dropout that is off": (autograd.predict_mode, lambda F, x: F.Dropout(x, 0.5) + 1),
    "dropout that is on": (autograd.train_mode, lambda F, x: F.Dropout(x, 0.5) + 1),
    "rrelu": (autograd.train_mode, lambda F, x: F.LeakyReLU(-x, act_type="rrelu")),
    "foreach": (autograd.pause, noisy_steps),
    "cond": (autograd.pause, noisy_branch),
    "while_loop": (autograd.pause, noisy_loop),
}


def observe(net, outer, rows=(4, 4, 40)):
    gluonlike.random.seed(3)
    seen = []
    for count in rows:
        x = nd.arange(1, 3 * count + 1).reshape(count, 3)
        x.attach_grad()
        with autograd.record(train_mode=outer == "training"):
            y = net(x)
        y.backward()
        seen += [y.asnumpy(), x.grad.asnumpy()]
    return seen


@pytest.mark.parametrize("name", INNER)
def test_draws_and_gradients_are_those_of_the_eager_block(name):
    net, outer = Scoped(*INNER[name]), "prediction" if INNER[name][0] is autograd.train_mode else "training"
    eager = observe(net, outer)
    net.hybridize()
    hybridized = observe(net, outer)
    assert not np.array_equal(hybridized[0], hybridized[2])
    for got, expected in zip(hybridized, eager, strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-5)


def test_running_statistics_move_at_every_call():
    net = Scoped(autograd.train_mode, nn.BatchNorm(momentum=0.5))
    net.initialize()
    net.hybridize()
    observe(net, "prediction", rows=(4, 4))
    np.testing.assert_allclose(net.inner.running_mean.data().asnumpy(), 0.75 * np.array([5.5, 6.5, 7.5]))


def test_an_export_keeps_drawing(tmp_path):
    net, x = Scoped(*INNER["dropout that is on"]), nd.ones((20, 3))
    net.hybridize()
    net(x)
    net.export(tmp_path / "net")
    loaded = nn.SymbolBlock.imports(tmp_path / "net-symbol.json", ["data"])
    first, second = loaded(x).asnumpy(), loaded(x).asnumpy()
    assert set(first.ravel()) == {1, 3}
    assert not np.array_equal(first, second)
