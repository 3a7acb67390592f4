"""Small models of each kind. `make test-onnx` runs the real ones."""

import numpy as np
import pytest

from gluonlike import autograd, init, nd, nn, random, rnn
from gluonlike.errors import ExportError
from gluonlike.model_zoo import detection
from gluonlike.quantization import quantize_net
from tests.formats.onnx.support import Function, Transformer, exported, normal
from tests.quantization import mxnet_graphs


def initialized(net):
    random.seed(0)
    net.initialize(init.Normal(0.3))
    for parameter in net.collect_params(".*bias").values():
        parameter.initialize(init.Normal(0.3), force_reinit=True)
    return net


@pytest.mark.parametrize(
    ("kind", "options", "operator"),
    [
        (rnn.LSTM, {"bidirectional": True}, "LSTM"),
        (rnn.GRU, {"bidirectional": True}, "GRU"),
        (rnn.RNN, {"activation": "relu"}, "RNN"),
        (rnn.LSTM, {"projection_size": 3, "bidirectional": True}, "Scan"),
        (rnn.LSTM, {"state_clip_min": -0.1, "state_clip_max": 0.2}, "Scan"),
    ],
)
@pytest.mark.parametrize("has_lengths", [False, True])
def test_recurrent_layers_take_any_length(tmp_path, kind, options, operator, has_lengths):
    net = initialized(kind(5, num_layers=2, layout="NTC", use_sequence_length=has_lengths, **options))

    def inputs(steps, lengths):
        states = [normal(*state.shape) for state in net.begin_state(len(lengths))]
        return [normal(len(lengths), steps, 4), states, *[nd.array(lengths)] * has_lengths]

    model = exported(tmp_path, net, *inputs(3, [3]))
    assert model.shapes[0] == (None, None, 4)
    assert operator in model.operators
    for steps, lengths in (1, [1]), (7, [7, 0, 2]):
        model.assert_matches(net, *inputs(steps, lengths))


def test_a_transformer_takes_any_length_up_to_that_of_its_positions(tmp_path):
    def tokens(*shape):
        return nd.array(np.random.default_rng(0).integers(20, size=shape), dtype="int32")

    model = exported(tmp_path, net := initialized(Transformer()), tokens(1, 5))
    for shape in (1, 1), (3, 64):
        model.assert_matches(net, tokens(*shape))
    with pytest.raises(ExportError):
        model.run(tokens(1, 65))


def test_foreach_becomes_a_scan(tmp_path):
    cell = rnn.GRUCell(3, input_size=2)

    def function(F, x, weights, state):
        def step(rows, states):
            output, states = cell(rows[0] * rows[1], states)
            return output + state, states

        return F.contrib.foreach(step, [x, weights], [state])

    block = initialized(Function(function, cell))
    model = exported(tmp_path, block, normal(4, 1, 2), normal(4), normal(1, 3))
    assert model.operators.count("Scan") == 1
    model.assert_matches(block, normal(9, 2, 2), normal(9), normal(2, 3))


def test_a_while_loop_around_a_branch_becomes_loop_and_if(tmp_path):
    def collatz(F, number, rows):
        def step(n):
            following = F.contrib.cond(n % 2, lambda: 3 * n + 1, lambda: n / 2)
            return rows * following, following

        return F.contrib.while_loop(lambda n: n != 1, step, number, max_iterations=7)

    model = exported(tmp_path, Function(collatz), nd.ones(1), nd.ones((2, 2)))
    (loop,) = (node for node in model.model.graph.node if node.op_type == "Loop")
    assert "If" in [node.op_type for node in loop.attribute[0].g.node]
    for start, path, end in (1, [], 1), (5, [16, 8, 4, 2, 1], 1), (6, [3, 10, 5, 16, 8, 4, 2], 2):
        outputs, last = model.run(nd.array([start]), nd.ones((1, 3)))
        assert outputs.tolist() == [[[n] * 3] for n in [*path, *[0] * (7 - len(path))]]
        assert last.tolist() == [end]


def test_a_custom_gradient_is_left_out(tmp_path):
    class Rounding(autograd.Function):
        def forward(self, x):
            return x.round()

        def backward(self, grad):
            return grad

    model = exported(tmp_path, Function(lambda F, x: Rounding()(x)), nd.ones(2))
    assert model.run(nd.array([0.4, 1.6, -2.5]))[0].tolist() == [0, 2, -3]


@pytest.mark.parametrize("best_class_only", [False, True])
def test_a_detector_includes_its_suppression(tmp_path, best_class_only):
    random.seed(0)
    net = detection.small_ssd(["a", "b", "c"], best_class_only=best_class_only, nms_topk=60, post_nms=60)
    net.initialize(init.Xavier(magnitude=6))
    model = exported(tmp_path, net, normal(1, 3, 48, 48))
    assert "NonMaxSuppression" in model.operators
    for images in normal(1, 3, 48, 48), normal(3, 3, 40, 64):
        assert 0 < (net(images)[0] >= 0).mean().asscalar() < 1
        model.assert_matches(net, images)


def test_a_detector_of_a_fixed_size_keeps_it(tmp_path):
    net = initialized(detection.small_ssd(["a"], fixed_size=48))
    assert exported(tmp_path, net).shapes == [(None, 3, 48, 48)]


def small_classifier():
    net = nn.HybridSequential()
    net.add(nn.Conv2D(16, 3, activation="relu"), nn.MaxPool2D(2), nn.Conv2D(16, 3, padding=1), nn.BatchNorm())
    net.add(nn.Activation("relu"), nn.AvgPool2D(2), nn.Conv2D(16, 1), nn.GlobalAvgPool2D(), nn.Dense(8))
    return initialized(net)


@pytest.mark.parametrize(
    ("calibration", "operator"), [("naive", "DequantizeLinear"), ("none", "ConvInteger")]
)
def test_an_int8_model_stays_in_8_bits(tmp_path, calibration, operator):
    net, images = small_classifier(), normal(4, 3, 12, 12)
    net(images)
    # A filter that has died, whose bias would overflow 32 bits in units of its scale.
    net[0].weight.data()[0], net[0].bias.data()[0] = 1e-12, 3
    quantized = quantize_net(net, calib_data=[images], calib_mode=calibration)
    model = exported(tmp_path, quantized)
    assert {"QuantizeLinear", operator} <= set(model.operators)
    weights = [each for each in model.model.graph.initializer if len(each.dims) == 4 and each.dims[0] == 16]
    assert sum(each.data_type == each.UINT8 for each in weights) >= 2
    for batch in images, normal(1, 3, 20, 14):
        model.assert_matches(quantized, batch, tolerance=5e-3)


def test_an_int8_recurrent_layer_takes_any_length(tmp_path):
    net = initialized(rnn.LSTM(32, bidirectional=True, input_size=32))
    quantized = quantize_net(net, quantize_mode="full", data_shapes=[(3, 1, 32)])
    model = exported(tmp_path, quantized)
    assert "Scan" in model.operators
    model.assert_matches(quantized, normal(6, 2, 32), tolerance=1e-2)


def test_float16_stays_float16(tmp_path):
    net, images = small_classifier(), normal(2, 3, 12, 12).astype("float16")
    net.cast("float16")
    exported(tmp_path, net, images).assert_matches(net, images, tolerance=5e-3)


@pytest.mark.parametrize("name", mxnet_graphs.TRUSTED)
def test_a_model_that_mxnet_quantized_gives_mxnets_results(tmp_path, name):
    images = nd.array(mxnet_graphs.recorded("resnet")["data"])
    (result,) = exported(tmp_path, mxnet_graphs.imported(name), images).run(images)
    distance = mxnet_graphs.distance(nd.array(result), mxnet_graphs.recorded(name)["mxnet"])
    assert distance < mxnet_graphs.TOLERANCE
