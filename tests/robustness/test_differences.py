"""Where MXNet is wrong, the examples that no test of a single feature holds as they are stated."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import autograd, nd, nn, rnn, sym
from gluonlike.gluon.data import DataLoader

X = np.arange(12, dtype="float32").reshape(3, 4)


def test_a_hybridized_block_reads_shapes_indexes_and_broadcasts():
    block = nn.HybridLambda(lambda F, x, y: (x / x.shape[1], x[0] * 2, x * y))
    block.hybridize()
    results = block(nd.array(X), nd.array(X[:, :1]))
    for result, expected in zip(results, [X / 4, X[0] * 2, X * X[:, :1]], strict=True):
        assert_array_equal(result.asnumpy(), expected)


def test_a_strided_and_dilated_transposed_convolution_in_float64():
    image, weight = X[:2, :3].astype("float64"), np.array([[1, -2], [3, 0.5]])
    expected = np.zeros((5, 7))
    for row, column, down, right in np.ndindex(2, 3, 2, 2):
        expected[2 * row + 2 * down, 2 * column + 2 * right] += image[row, column] * weight[down, right]
    layer = nn.Conv2DTranspose(1, 2, strides=2, dilation=2, use_bias=False, in_channels=1)
    layer.cast("float64")
    layer.initialize()
    layer.weight.set_data(weight[None, None])
    assert_array_equal(
        layer(nd.array(image[None, None], dtype="float64")).asnumpy()[0, 0], expected, strict=True
    )


@pytest.mark.parametrize("hybridized", [False, True])
def test_padding_does_not_leak_into_a_bidirectional_layer(hybridized):
    layer = rnn.LSTM(3, bidirectional=True, use_sequence_length=True)
    layer.initialize(mx.init.Normal(1))
    layer.hybridize(hybridized)
    data = nd.array(np.sin(np.arange(16)).reshape(4, 2, 2))
    together = layer(data, sequence_length=nd.array([2, 4])).asnumpy()
    alone = layer(data[:2, :1], sequence_length=nd.array([2])).asnumpy()
    assert_allclose(together[:2, :1], alone, atol=1e-6)


def test_batch_norm_variables_of_a_symbol_get_the_operators_initializers():
    block = nn.SymbolBlock(sym.BatchNorm(data := sym.var("data"), name="norm"), data)
    block.initialize(mx.init.Normal(5))
    block(nd.ones((1, 2)))
    values = {name: parameter.data().asnumpy().tolist() for name, parameter in block.params.items()}
    assert values == {
        "norm_gamma": [1, 1],
        "norm_beta": [0, 0],
        "norm_moving_mean": [0, 0],
        "norm_moving_var": [1, 1],
    }


def test_one_seed_fixes_order_initializers_and_dropout_together():
    def observe(seed):
        mx.random.seed(seed)
        net = nn.Dense(2, in_units=1)
        net.initialize()
        with autograd.train_mode():
            mask = nn.Dropout(0.5)(nd.ones(40))
        (order,) = DataLoader(np.arange(40), 40, shuffle=True)
        return [array.asnumpy().tolist() for array in (net.weight.data(), mask, order)]

    assert observe(7) == observe(7)
    assert all(ours != theirs for ours, theirs in zip(observe(7), observe(8), strict=True))


def test_a_given_learning_rate_starts_a_cosine_schedule():
    options = {"learning_rate": 0.5, "lr_scheduler": mx.lr_scheduler.CosineScheduler(100)}
    assert mx.Trainer([], "sgd", options).learning_rate == 0.5
