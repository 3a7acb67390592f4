import numpy as np
import pytest

from gluonlike import autograd, nd, nn, sym
from gluonlike.errors import AutogradError, TraceError
from tests.symbolic.control_flow.blocks import assert_all_close, block, tracked, train


class Rounding(autograd.Function):
    """Its true gradient is zero, so any other comes from `backward`."""

    def forward(self, x):
        self.save_for_backward(x)
        return nd.round(x)

    def backward(self, grad):
        grad *= self.saved_tensors[0]
        return grad


def gradient(net, values):
    x = tracked(values)
    with autograd.record():
        y = net(x)
    y.backward()
    return [y, x.grad]


def test_a_hybridized_block_uses_the_users_gradient_for_every_shape():
    net = block(lambda F, x: Rounding()(x * 2) * 3)
    for values in np.array([0.3, 1.6]), np.array([0.1, -2.2, 4.0]):
        assert_all_close(gradient(net, values), [np.round(values * 2) * 3, values * 12])
    assert net.trace_reasons() == []


def test_it_holds_inside_control_flow():
    def function(F, x):
        def body(row, states):
            return F.contrib.cond(row > 0, lambda: Rounding()(row), lambda: -row), states

        return F.contrib.foreach(body, x, [])[0]

    assert_all_close(gradient(block(function), [1.6, -3]), [[[2], [3]], [1.6, -1]])


def test_it_holds_on_free_symbols_but_not_in_their_file():
    symbol = Rounding()(sym.var("x"))
    assert_all_close(gradient(nn.SymbolBlock(symbol, sym.var("x")), [1.6]), [[2], [1.6]])
    loaded = sym.load_json(sym.load_json(symbol.tojson()).tojson())
    assert loaded.eval(x=nd.array([1.6]))[0].asscalar() == 2
    with pytest.raises(AutogradError, match=r"with Rounding\.forward but without its backward"):
        gradient(nn.SymbolBlock(loaded, sym.var("x")), [1.6])


class Noisy(autograd.Function):
    def forward(self, x, y):
        self.noise = nd.random.uniform(shape=x.shape)
        return x * self.noise, x + y

    def backward(self, first, second):
        return first + self.noise + second, None


def test_draws_unused_results_and_absent_gradients_are_as_eager():
    def function(F, x, y):
        return [Noisy()(x, y)[0] * y]

    assert_all_close(*(train(function, hybridized, dict, [1, 2], [3, 4]) for hybridized in (True, False)))


@pytest.mark.parametrize(
    ("rule", "error", "message"),
    [
        (lambda grad: nd.array(grad.asnumpy()), TraceError, r"(?s)NumPy array.*test_custom_gradient\.py"),
        (lambda grad: nd.random.uniform(shape=2), TraceError, "random numbers in Wrong.backward"),
        (lambda grad: (grad, grad), AutogradError, "2 gradients for 1 inputs"),
        (lambda grad: grad.sum(), AutogradError, r"float32\[1\] for an input of type float32\[2\]"),
    ],
)
def test_a_backward_that_a_graph_cannot_run_is_an_error(rule, error, message):
    class Wrong(Rounding):
        backward = staticmethod(rule)

    with pytest.raises(error, match=message):
        gradient(block(lambda F, x: Wrong()(x)), [1, 2])


def test_running_statistics_in_forward_are_refused():
    def function(F, x, norm):
        class Normalizing(Rounding):
            forward = staticmethod(norm)

        return Normalizing()(x)

    with pytest.raises(TraceError, match=r"BatchNorm in Normalizing\.forward"):
        gradient(block(function, norm=nn.BatchNorm(in_channels=1)), [[1], [2]])


def test_there_is_no_second_derivative():
    x = tracked([1.6])
    with autograd.record(), pytest.raises(AutogradError, match="first derivative only"):
        autograd.grad(block(lambda F, x: Rounding()(x))(x), x, create_graph=True)
