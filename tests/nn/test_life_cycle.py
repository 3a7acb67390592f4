"""The layers that meet most of the design's traps, from deferred shapes to an imported graph."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import autograd, nd, nn, rnn

LAYERS = {
    "Dense": (lambda: nn.Dense(3, activation="tanh"), (4, 5), {"weight": (3, 5), "bias": (3,)}),
    "BatchNorm": (
        nn.BatchNorm,
        (4, 2, 3),
        dict.fromkeys(["gamma", "beta", "running_mean", "running_var"], (2,)),
    ),
    "Dropout": (lambda: nn.Dropout(0.4), (4, 5), {}),
    "Conv2D": (lambda: nn.Conv2D(3, 2, padding=1), (2, 2, 4, 3), {"weight": (3, 2, 2, 2), "bias": (3,)}),
    "LSTM": (
        lambda: rnn.LSTM(3),
        (4, 2, 5),
        {"l0_i2h_weight": (12, 5), "l0_h2h_weight": (12, 3), "l0_i2h_bias": (12,), "l0_h2h_bias": (12,)},
    ),
}


@pytest.fixture(params=LAYERS)
def label(request):
    return request.param


def build(label, hybridize, dtype="float32"):
    make, shape, _ = LAYERS[label]
    mx.random.seed(3)
    layer = make()
    layer.cast(dtype)
    layer.initialize(mx.init.Uniform(0.5))
    layer.hybridize(hybridize)
    return layer, nd.array(np.random.default_rng(0).normal(size=shape), dtype=dtype)


@pytest.mark.parametrize("hybridize", [False, True])
def test_the_first_call_completes_the_shapes(label, hybridize):
    layer, x = build(label, hybridize)
    layer(x)
    assert {name: each.data().shape for name, each in layer._reg_params.items()} == LAYERS[label][2]


def test_hybridized_training_and_prediction_equal_eager(label):
    def observe(hybridize):
        layer, x = build(label, hybridize)
        x.attach_grad()
        for _ in range(2):
            with autograd.record():
                y = layer(x)
                loss = (y**3).sum()
            loss.backward()
        parameters = layer.collect_params().values()
        gradients = [each.grad() for each in parameters if each.grad_req != "null"]
        return [y, x.grad, layer(x), *gradients, *(each.data() for each in parameters)]

    for compiled, eager in zip(observe(True), observe(False), strict=True):
        assert_allclose(compiled.asnumpy(), eager.asnumpy(), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("hybridize", [False, True])
def test_second_derivative_matches_finite_differences(label, hybridize):
    layer, x = build(label, hybridize, "float64")
    direction = nd.array(np.random.default_rng(1).normal(size=x.shape), dtype="float64")

    def slope(point):
        mx.random.seed(5)  # The same dropout mask each time.
        point.attach_grad()
        with autograd.record():
            (gradient,) = autograd.grad((layer(point) ** 3).sum(), [point], create_graph=True)
            return gradient, (gradient * direction).sum()

    slope(x)[1].backward()
    step = 1e-5
    expected = (slope(x + step * direction)[0] - slope(x - step * direction)[0]).asnumpy() / (2 * step)
    assert np.abs(expected).max() > 1e-3
    assert_allclose(x.grad.asnumpy(), expected, rtol=1e-5, atol=1e-7)


def test_an_export_imports_and_serves_another_batch_size(label, tmp_path):
    layer, x = build(label, hybridize=True)
    with autograd.record():
        layer(x)
    graph, params = layer.export(tmp_path / "layer")
    imported = nn.SymbolBlock.imports(graph, "data", params)
    larger = nd.concat(x, x * 2, dim=1 if label == "LSTM" else 0)
    assert_allclose(imported(larger).asnumpy(), layer(larger).asnumpy(), atol=1e-6)
    for name, parameter in layer.collect_params().items():
        assert_array_equal(imported.params[name].data().asnumpy(), parameter.data().asnumpy())
