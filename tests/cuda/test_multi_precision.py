"""float16 weights are the rounded values of float32 ones that follow the optimizer's formula."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import autograd, nd, nn

START, *GRADIENTS = np.random.default_rng(0).standard_normal((7, 40)).astype(np.float16)
RATE, DECAY = 1e-3, 0.1
OPTIONS = {"sgd": {"momentum": 0.9}, "adam": {}}


def by_formula(optimizer):
    weight, velocity, mean, variance = START.astype(float), 0, 0, 0
    for count, grad in enumerate(GRADIENTS, 1):
        direction = grad + DECAY * weight
        velocity = 0.9 * velocity - RATE * direction
        mean, variance = 0.9 * mean + 0.1 * direction, 0.999 * variance + 0.001 * direction**2
        adam = -RATE * (1 - 0.999**count) ** 0.5 / (1 - 0.9**count) * mean / (variance**0.5 + 1e-8)
        weight = weight + (velocity if optimizer == "sgd" else adam)
    return weight


def train(optimizer, ctx, start, gradients, states=None):
    weight = nn.Parameter("weight", shape=start.shape, dtype="float16")
    weight.initialize(ctx=ctx)
    weight.set_data(start)
    options = {"learning_rate": RATE, "wd": DECAY, "multi_precision": True, **OPTIONS[optimizer]}
    trainer = mx.Trainer([weight], optimizer, options)
    if states:
        trainer.load_states(states)
    for grad in gradients:
        with autograd.record():
            (weight.data() * nd.array(grad, ctx, "float16")).backward()
        trainer.step(1)
    return weight.data().asnumpy(), trainer


def master_weights(trainer):
    return trainer.get_states()["parameters"][0]["state"][0].asnumpy()


@pytest.fixture(params=["cpu", "gpu"])
def ctx(request):
    return request.getfixturevalue("gpu") if request.param == "gpu" else mx.cpu()


@pytest.mark.parametrize("optimizer", OPTIONS)
def test_master_weights_follow_the_formula(optimizer, ctx):
    weight, trainer = train(optimizer, ctx, START, GRADIENTS)
    assert_allclose(master_weights(trainer), by_formula(optimizer), atol=1e-6)
    assert_array_equal(weight, master_weights(trainer).astype(np.float16), strict=True)


@pytest.mark.parametrize("optimizer", OPTIONS)
def test_training_resumes_bit_for_bit(optimizer, ctx, tmp_path):
    halfway, trainer = train(optimizer, ctx, START, GRADIENTS[:3])
    trainer.save_states(tmp_path / "states")
    weight, resumed = train(optimizer, ctx, halfway, GRADIENTS[3:], tmp_path / "states")
    expected, unbroken = train(optimizer, ctx, START, GRADIENTS)
    assert_array_equal(weight, expected)
    assert_array_equal(master_weights(resumed), master_weights(unbroken))
