import numpy as np

from gluonlike import autograd, cpu, nd, nn


def hybridized_identity():
    layer = nn.Dense(1, use_bias=False, in_units=1, weight_initializer="ones")
    layer.initialize()
    layer.hybridize()
    assert layer(nd.ones((1, 1))).asscalar() == 1
    return layer


def test_a_hybridized_block_sees_arrays_that_replace_its_parameters():
    layer = hybridized_identity()
    layer.collect_params().reset_ctx(cpu())
    layer.weight.set_data(nd.full((1, 1), 3))
    assert layer(nd.ones((1, 1))).asscalar() == 3
    layer.weight.initialize("zeros", force_reinit=True)
    assert layer(nd.ones((1, 1))).asscalar() == 0


def test_an_override_of_data_made_after_the_first_call_is_asked_each_time():
    layer, values = hybridized_identity(), iter([5, 7])
    layer.weight.data = lambda ctx: nd.full((1, 1), next(values))
    np.testing.assert_array_equal([layer(nd.ones((1, 1))).asscalar() for _ in range(2)], [5, 7])


def normalized(layer):
    return layer(nd.full((1, 1), 10)).asscalar()


def test_a_folded_batch_norm_follows_every_kind_of_change():
    layer = nn.BatchNorm(in_channels=1, epsilon=0, momentum=0)
    layer.initialize()
    layer.hybridize()
    assert normalized(layer) == 10
    assert ", cached" in layer.explain()
    layer.gamma.set_data(nd.full((1,), 2))
    assert normalized(layer) == 20
    layer.beta.data()[:] = 1
    assert normalized(layer) == 21
    with autograd.record():
        layer(nd.array([[0], [4]]))  # The mean becomes 2, and the variance 4.
    assert normalized(layer) == 9
    shared = np.asarray(layer.beta.data(), copy=False)
    for beta in 5, 6:
        shared[:] = beta
        assert normalized(layer) == 8 + beta
