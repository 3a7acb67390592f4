"""Small models with the traits that put real ones far off in 8 bits."""

import numpy as np
import pytest

from gluonlike import nd, nn
from gluonlike.quantization import quantize_net
from tests.quantization.networks import dense, relative_error


def peaked(seed):
    """Nearly all values are small, and each example's few large ones decide the result."""
    rng = np.random.default_rng(seed)
    values = rng.exponential(0.02, (32, 4096))
    values[range(32), rng.integers(4096, size=32)] = rng.uniform(20, 40, 32)
    return nd.array(values)


@pytest.mark.parametrize("mode", ["entropy", "percentile"])
def test_a_range_keeps_the_rare_values_that_matter(mode):
    layer = dense(np.random.default_rng(0).standard_normal((8, 4096)))
    quantized = quantize_net(layer, calib_data=peaked(1), calib_mode=mode, percentile=99.9)
    assert relative_error(quantized(peaked(2)), layer(peaked(2))) < 0.15


def test_the_bias_makes_up_for_inputs_that_always_round_one_way():
    layer, data = dense([[0] + [1] * 100]), nd.array([[255] + [0.4] * 100])
    quantized = quantize_net(layer, calib_data=data, calib_mode="naive")
    assert quantized(data).asscalar() == pytest.approx(40, rel=1e-4)


def test_an_iterator_may_fill_the_same_array_again():
    def batches():
        array = nd.zeros((1, 1))
        for value in 100, 1:
            array[:] = value
            yield array

    quantized = quantize_net(dense([[1]]), calib_data=batches(), calib_mode="naive")
    assert quantized(nd.array([[100]])).asscalar() == pytest.approx(100, rel=0.01)


def test_without_data_the_bias_is_corrected_from_batch_normalization():
    net = nn.HybridSequential()
    net.add(
        norm := nn.BatchNorm(in_channels=101), nn.Activation("relu"), last := nn.Conv2D(1, 1, in_channels=101)
    )
    net.initialize()
    norm.running_mean.set_data(nd.full(101, 7))
    norm.beta.set_data(nd.full(101, 5))
    last.weight.set_data(nd.array([127] + [0.4] * 100).reshape(1, -1, 1, 1))  # All but the first round to 0.
    data = nd.array(np.random.default_rng(0).normal(7, 1, (8, 101, 2, 2)))
    assert relative_error(quantize_net(net, data_shapes=[data.shape])(data), net(data)) < 0.02


def test_a_relu6_of_two_operators_gets_all_255_steps():
    net = nn.HybridSequential()
    net.add(nn.HybridLambda(lambda F, x: F.minimum(F.maximum(x, 0), 6)), dense([[0, 1]]))
    data = nd.array([[6, 6 / 255]])
    assert quantize_net(net, data_shapes=[data.shape])(data).asscalar() == pytest.approx(6 / 255)
