import numpy as np
import pytest

from gluonlike import autograd, nd, rnn


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("layer_class", [rnn.RNN, rnn.GRU, rnn.LSTM])
def test_a_state_from_a_finished_batch_acts_as_if_detached(layer_class, hybridize):
    layer = layer_class(3, 2)
    layer.initialize()
    layer.hybridize(hybridize)

    def gradients(carry):
        states = layer.begin_state(2)
        for _ in range(3):
            with autograd.record():
                outputs, states = layer(nd.ones((4, 2, 3)), [carry(state) for state in states])
            outputs.backward()
        return [parameter.grad().asnumpy() for parameter in layer.collect_params().values()]

    for got, wanted in zip(gradients(lambda state: state), gradients(nd.NDArray.detach), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-6)
