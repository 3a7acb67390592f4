import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import Trainer, autograd, nd, nn
from gluonlike.errors import ArgumentError
from gluonlike.training import amp
from tests.training.scenarios import small_network, values, weights


@pytest.fixture(autouse=True)
def back_to_float32(monkeypatch):
    monkeypatch.setattr(amp, "_amp_initialized", False)
    yield
    amp.init(target_precision_ops=[])


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 1),
        ({"fp32_ops": ["FullyConnected"]}, 1.0001),
        ({"conditional_fp32_ops": [("FullyConnected", "num_hidden", [1])]}, 1.0001),
    ],
)
def test_products_round_to_float16_and_return_float32(hybridize, options, expected):
    amp.init(**options)
    layer = nn.Dense(1)
    layer.initialize(mx.init.One())
    layer.hybridize(hybridize)
    assert_array_equal(layer(nd.array([[1.0001]])).asnumpy(), np.float32([[expected]]), strict=True)
    assert layer.weight.dtype == np.float32


def scaled_backward(net, trainer, factor):
    with autograd.record(), amp.scale_loss(net(nd.array(values(0, 2, 3))) * factor, trainer) as scaled:
        scaled.backward()


@pytest.mark.parametrize("unscale", [False, True])
def test_scaling_keeps_gradients_too_small_for_float16(unscale):
    def trained(mixed):
        net = small_network(mx)
        trainer = Trainer(net.collect_params(), "sgd", {"learning_rate": 1e7})
        if mixed:
            amp.init()
            amp.init_trainer(trainer)
            scaled_backward(net, trainer, 1e-8)
        else:
            with autograd.record():
                (net(nd.array(values(0, 2, 3))) * 1e-8).backward()
        if mixed and unscale:
            amp.unscale(trainer)
            assert_allclose(net[1].bias.grad().asnumpy(), 2e-8, rtol=2e-3)
        trainer.step(1)
        return weights(net)

    assert_allclose(trained(False), trained(True), atol=2e-3)


def test_an_overflow_skips_the_step_and_halves_the_saved_scale():
    amp.init()
    net = small_network(mx)
    trainer, resumed, before = *(Trainer(net.collect_params(), "adam") for _ in range(2)), weights(net)
    amp.init_trainer(trainer)
    scaled_backward(net, trainer, 100)
    trainer.step(1)
    assert_array_equal(weights(net), before)
    resumed.set_states(trainer.get_states())
    with amp.scale_loss([nd.ones(1)], resumed) as (scaled,):
        assert scaled.asscalar() == 2**15


def test_the_scale_doubles_after_a_long_run():
    scaler = amp.LossScaler(loss_scale=8, finite_steps=1998)
    assert [(scaler.accept([nd.ones(1)]), scaler.loss_scale) for _ in range(3)] == [
        (True, 8),
        (True, 16),
        (True, 16),
    ]


def test_mistakes_are_named():
    with pytest.raises(ArgumentError, match="bfloat16"):
        amp.init("bfloat16")
    with pytest.raises(ArgumentError, match="init_trainer"):
        amp.unscale(Trainer([], "sgd"))
