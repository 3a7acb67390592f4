"""`autograd.detect_anomaly`."""

import inspect

import numpy as np
import pytest

from gluonlike import autograd, cpu, init, nd, nn, rnn, sym
from gluonlike.errors import AnomalyError


@pytest.fixture(params=[False, True], ids=["eager", "hybridized"])
def model(request):
    def build(function):
        net = nn.HybridSequential()
        net.add(nn.Dense(2, use_bias=False), nn.HybridLambda(function, prefix="culprit_"), nn.Dense(1))
        net.initialize(init.One())
        net.hybridize(request.param)
        net(nd.ones((1, 1)))  # An earlier compilation must not hide anything.
        return net

    return build


def variable(*values):
    array = nd.array(values)
    array.attach_grad()
    return array


def logarithm(F, x):
    return F.log(x) + 1


def length(F, x):
    return F.sqrt(x * x)


def line_of(function):
    return f'File "{__file__}", line {inspect.getsourcelines(function)[1] + 1}'


def test_the_operator_that_makes_a_nan_is_named_with_its_block_line_and_values(model):
    net = model(logarithm)
    with pytest.raises(AnomalyError, match=r"culprit.*log made a NaN.*\(2, 2\).*from -3 to 2") as caught:  # noqa: SIM117
        with autograd.detect_anomaly():
            net(nd.array([[2], [-3]]))
    assert line_of(logarithm) in str(caught.value)
    assert np.isnan(net(nd.array([[-3]])).asscalar())


def test_a_gradient_that_makes_a_nan_is_traced_to_its_forward_call(model):
    net = model(length)
    with autograd.record(), autograd.detect_anomaly():
        loss = net(nd.zeros((1, 1)))
    # The root's slope at 0 is infinite, and the product multiplies that by 0.
    with pytest.raises(AnomalyError, match=r"culprit.*gradient of \w+mul made a NaN.*inf") as caught:
        loss.backward()
    assert line_of(length) in str(caught.value)


def test_a_recording_from_outside_the_scope_is_checked_as_far_as_it_can_be(model):
    net = model(length)
    with autograd.record():
        loss = net(nd.zeros((1, 1)))
    with pytest.raises(AnomalyError, match=r"(mul|compiled graph.*) made a NaN.*Record inside"):  # noqa: SIM117
        with autograd.detect_anomaly():
            loss.backward()


def test_a_nan_in_the_data_or_the_weights_is_not_blamed_on_an_operator(model):
    net = model(length)
    with autograd.detect_anomaly():
        with pytest.raises(AnomalyError, match="FullyConnected got a NaN in its input 'data'"):
            net(nd.array([[np.nan]]))
        net[2].weight.set_data(np.array([[1, np.nan]]))
        with pytest.raises(AnomalyError, match=f"{net[2].name}.*input 'weight'"):
            net(nd.ones((1, 1)))


def test_a_bound_symbol_is_checked():
    executor = (sym.sqrt(sym.var("x")) * 2).bind(cpu(), {"x": nd.array([-1])})
    with pytest.raises(AnomalyError, match="sqrt made a NaN"), autograd.detect_anomaly():
        executor.forward()


def test_a_users_gradient_is_named():
    class Careless(autograd.Function):
        def forward(self, x):
            return x * 1

        def backward(self, grad):
            return grad * 0 / 0

    with autograd.record(), autograd.detect_anomaly():
        y = Careless()(variable(1))
    with pytest.raises(AnomalyError, match="gradient of Careless made a NaN"):
        y.backward()


def test_infinite_gradients_that_cancel_are_noticed():
    x = variable(0)
    with autograd.record(), autograd.detect_anomaly():
        y = x.sqrt() - x.sqrt()
    with pytest.raises(AnomalyError, match="opposite signs"):
        y.backward()


def test_in_place_arithmetic_is_checked_before_it_writes():
    x = nd.zeros(2)
    with pytest.raises(AnomalyError, match="made a NaN"), autograd.detect_anomaly():
        x /= 0
    assert x.asnumpy().tolist() == [0, 0]


def test_infinity_masked_nans_and_an_exempt_scope_pass():
    with autograd.detect_anomaly():
        assert nd.softmax(nd.log(nd.array([0, 1]))).asnumpy().tolist() == [0, 1]
        with autograd.detect_anomaly(False):
            spoiled = nd.log(nd.array([-1, 1]))
        assert nd.nansum(spoiled).asscalar() == 0


def test_sound_training_gives_what_it_gives_unchecked():
    net = nn.HybridSequential()
    net.add(rnn.LSTM(3), nn.BatchNorm(), nn.Dense(2))
    net.initialize(init.Normal(1))
    net.hybridize()
    x, gradients = variable(*np.linspace(-1, 1, 24).reshape(4, 2, 3)), []
    for active in True, False:
        with autograd.detect_anomaly(active):
            with autograd.record():
                loss = net(x).square().sum()
            loss.backward()
        gradients.append(x.grad.asnumpy())
    np.testing.assert_allclose(*gradients, atol=1e-4 * abs(gradients[1]).max())
