"""A mistake raises at the call, and names the block, what was expected, what came, and the remedy."""

import numpy as np
import pytest

from gluonlike import cpu, nd, nn, rnn
from gluonlike.errors import DeviceError, DTypeError, ShapeError, UninitializedError

GOOD, BAD = (2, 7, 7), (2, 9, 9)
LAYERS = {
    "Dense": lambda: nn.Dense(3, flatten=False),
    "Conv1D": lambda: nn.Conv1D(3, 2),
    "Conv1DTranspose": lambda: nn.Conv1DTranspose(3, 2),
    "BatchNorm": nn.BatchNorm,
    "InstanceNorm": nn.InstanceNorm,
    "LayerNorm": nn.LayerNorm,
    "LSTM": lambda: rnn.LSTM(3),
}


@pytest.fixture(params=[False, True], ids=["eager", "hybridized"])
def hybridized(request):
    return request.param


@pytest.fixture(params=LAYERS)
def net(request, hybridized):
    net = nn.HybridSequential()
    net.add(LAYERS[request.param]())
    net.hybridize(hybridized)
    return net


def message(net, error, data):
    with pytest.raises(error) as caught:
        net(data)
    text = str(caught.value)
    # A compiled graph fetches all parameters at once, so it names the layer through its parameter.
    assert text.startswith(
        (f"{type(net[0]).__name__} {net[0].name!r}", f"{net._title()}: Parameter '{net[0].prefix}")
    )
    return text


def test_mistakes_after_a_good_call_are_explained_and_harm_nothing(net):
    net.initialize()
    before = net(nd.ones(GOOD)).asnumpy()
    for error, data, words in [
        (ShapeError, nd.ones(BAD), ["7", str(BAD), "Reshape"]),
        (DTypeError, nd.ones(GOOD, dtype="float64"), ["astype('float32')", "cast('float64')"]),
        (DeviceError, nd.ones(GOOD, cpu(1)), ["cpu(0)", "cpu(1)", "as_in_context()"]),
        (TypeError, np.ones(GOOD, "float32"), ["ndarray", "nd.array()"]),
    ]:
        text = message(net, error, data)
        assert [word for word in words if word not in text] == [], text
    np.testing.assert_array_equal(net(nd.ones(GOOD)).asnumpy(), before)


def test_a_forgotten_initialize_is_explained(net):
    assert "Call initialize() or load_parameters()" in message(net, UninitializedError, nd.ones(GOOD))


def test_a_block_without_parameters_says_what_it_was_given_once(hybridized):
    net = nn.HybridSequential()
    net.add(nn.MaxPool2D())
    net.hybridize(hybridized)
    assert message(net, ShapeError, nd.ones((3, 8, 8))).count("was given (3, 8, 8). Reshape") == 1
