import numpy as np
import pytest

from gluonlike import autograd, nd, rnn
from gluonlike.errors import ArgumentError

LAYERS = {
    "tanh": lambda: rnn.RNN(3, 2, "tanh", dropout=0.1, h2h_bias_initializer="ones"),
    "relu": lambda: rnn.RNN(3, input_size=4),
    "gru": lambda: rnn.GRU(3, 2),
    "bidirectional": lambda: rnn.LSTM(3, 2, bidirectional=True),
    "projected": lambda: rnn.LSTM(3, 2, projection_size=2),
    "float64": lambda: rnn.LSTM(3, dtype="float64"),
}


@pytest.mark.parametrize("name", LAYERS)
def test_the_cells_compute_and_train_what_the_layer_does(name):
    layer = LAYERS[name]()
    cells = layer._unfuse()  # Before the input size is known.
    cells.initialize("xavier")
    dtype = layer.l0_i2h_weight.dtype
    x = nd.array(np.random.default_rng(0).normal(size=(5, 2, 4)), dtype=dtype)
    results = []
    for run in (lambda: cells.unroll(5, x, layout="TNC", merge_outputs=True)[0], lambda: layer(x)):
        with autograd.record(train_mode=False):
            y = run()
        y.backward()
        results.append([y.asnumpy(), *(each.grad().asnumpy() for each in layer.collect_params().values())])
    for stepwise, fused in zip(*results, strict=True):
        np.testing.assert_allclose(stepwise, fused, rtol=1e-4, atol=1e-5)


def test_the_stack_has_the_layout_that_mxnet_gives_it():
    layer = rnn.LSTM(3, 2, dropout=0.2, bidirectional=True, input_size=4)
    cells = layer._unfuse()
    assert repr(cells).splitlines()[1:-1] == [
        "(0): BidirectionalCell(forward=LSTMCell(4 -> 12), backward=LSTMCell(4 -> 12))",
        "(1): DropoutCell(rate=0.2, axes=())",
        "(2): BidirectionalCell(forward=LSTMCell(6 -> 12), backward=LSTMCell(6 -> 12))",
    ]
    assert dict(cells.collect_params()) == dict(layer.collect_params())


def test_a_layer_that_clips_its_state_cannot_unfuse():
    with pytest.raises(ArgumentError, match="clips its state"):
        rnn.LSTM(3, state_clip_min=0, state_clip_max=1)._unfuse()
