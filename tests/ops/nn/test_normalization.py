import numpy as np
import pytest

from gluonlike import autograd, nd


def batch_norm_inputs():
    """One channel, in a batch with mean 3 and biased variance 9."""
    return nd.array([[0], [6]]), nd.array([5]), nd.zeros(1), nd.zeros(1), nd.ones(1)


def test_statistics_move_once_in_a_recorded_training_forward():
    data, gamma, beta, mean, variance = batch_norm_inputs()
    data.attach_grad()
    with autograd.record():
        result = nd.BatchNorm(data, gamma, beta, mean, variance)
    assert [mean.asscalar(), variance.asscalar()] == pytest.approx([0.3, 1.8])
    result.backward()
    assert [mean.asscalar(), variance.asscalar()] == pytest.approx([0.3, 1.8])


@pytest.mark.parametrize("scope", [autograd.train_mode, lambda: autograd.record(train_mode=False)])
def test_statistics_stay_unless_a_forward_is_both_training_and_recorded(scope):
    data, gamma, beta, mean, variance = batch_norm_inputs()
    with scope():
        nd.BatchNorm(data, gamma, beta, mean, variance)
    assert [mean.asscalar(), variance.asscalar()] == [0, 1]


def test_a_later_update_of_the_statistics_leaves_an_earlier_gradient_intact():
    data, *vectors = batch_norm_inputs()
    data.attach_grad()
    with autograd.record():
        frozen = nd.BatchNorm(data, *vectors, eps=0, fix_gamma=False, use_global_stats=True)
        nd.BatchNorm(data, *vectors)
    frozen.backward()
    assert data.grad.asnumpy().tolist() == [[5], [5]]


def test_a_fixed_gamma_is_not_overwritten():
    data, gamma, *others = batch_norm_inputs()
    with autograd.record():
        result = nd.BatchNorm(data, gamma, *others, eps=0)
    np.testing.assert_allclose(result.asnumpy(), [[-1], [1]], rtol=1e-6)
    assert gamma.asscalar() == 5


def test_layer_norm_of_float16_does_not_overflow():
    data, gamma, beta = (nd.array(v, dtype="float16") for v in ([[-3000, 3000]], [1, 1], [0, 0]))
    assert nd.LayerNorm(data, gamma, beta).asnumpy().tolist() == [[-1, 1]]
