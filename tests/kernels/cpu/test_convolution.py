import numpy as np
import pytest

from gluonlike import autograd, nd, nn, random


def values_and_gradients(dtype, hybridize):
    random.seed(0)
    network = nn.HybridSequential()
    network.add(
        nn.Conv2D(19, 3, strides=2, padding=1, activation="tanh", in_channels=3),
        nn.Conv2DTranspose(5, 4, strides=2, padding=1, in_channels=19),
    )
    network.initialize()
    network.cast(dtype)
    network.hybridize(hybridize)
    image = nd.random.normal(shape=(2, 3, 17, 15)).astype(dtype)
    image.attach_grad()
    with autograd.record():
        output = network(image)
        loss = output.square().sum()
    loss.backward()
    arrays = output, image.grad, *(parameter.grad() for parameter in network.collect_params().values())
    return [array.asnumpy() for array in arrays], network.explain()


@pytest.mark.parametrize("hybridize", [False, True])
def test_convolution_then_deconvolution_matches_the_reference_both_ways(hybridize):
    (actual, plan), (expected, _) = (values_and_gradients(t, hybridize) for t in ("float32", "float64"))
    assert ("kernel weight_gradient" in plan) == hybridize
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-5 * np.abs(wanted).max())
