"""Quantized networks against their float originals. Eight bits allow an error of a few percent."""

import logging
import re

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import nd, nn, rnn
from gluonlike.contrib.quantization import layer_errors, quantize_model, quantize_net, quantize_net_v2
from gluonlike.core.state import override
from gluonlike.errors import ArgumentError
from gluonlike.model_zoo.language_model import Architecture, WordLanguageModel
from tests.quantization.networks import dense, images, mixed, relative_error


@pytest.fixture(scope="module")
def net():
    return mixed()


def calibrated(net, **options):
    return quantize_net(
        net, **{"calib_data": [images(32, seed) for seed in (1, 2)], "calib_mode": "naive"} | options
    )


def quantized_layers(block):
    return [
        node.name for node in block._graph.nodes if node.op.name.endswith(("int8_convolution", "int8_dense"))
    ]


@pytest.mark.parametrize("dtype", ["auto", "int8", "uint8"])
@pytest.mark.parametrize("mode", ["none", "naive", "entropy", "percentile"])
def test_predictions_stay_close(net, mode, dtype):
    quantized = calibrated(net, calib_mode=mode, quantized_dtype=dtype)
    assert 0 < relative_error(quantized(images(8)), net(images(8))) < 0.06


def test_activations_stay_in_8_bits_from_layer_to_layer(net):
    quantized = calibrated(net)
    quantized(images(8))
    layers = re.findall(r": (\w+)\[.* = .*(?:convolve_codes|pool_codes|_join)", quantized.explain())
    assert layers.count("uint8") >= 6
    assert not re.search(r"batch_?norm|dropout", quantized.explain(), re.IGNORECASE)


def test_kernels_give_the_bits_of_the_references(net):
    quantized = calibrated(net)
    compiled = quantized(images(8)).asnumpy()
    quantized.hybridize(False)
    with override(use_kernels=False):
        np.testing.assert_array_equal(compiled, quantized(images(8)).asnumpy())


def test_the_export_is_a_quarter_of_the_size_and_imports(tmp_path):
    wide = nn.Dense(256)
    wide.initialize()
    wide.hybridize()
    batch = nd.random.normal(shape=(4, 256))
    wide(batch)
    quantized = quantize_net(wide, calib_data=batch, calib_mode="naive")
    wide.export(tmp_path / "float")
    symbol, weights = quantized.export(tmp_path / "int8")  # Without having been called.
    assert (tmp_path / "int8-0000.params").stat().st_size < 0.27 * (
        tmp_path / "float-0000.params"
    ).stat().st_size
    imported = nn.SymbolBlock.imports(symbol, "data", weights)
    np.testing.assert_array_equal(imported(batch).asnumpy(), quantized(batch).asnumpy())


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ({"exclude_layers": ["first_fwd", "dense_fwd"]}, ["depthwise_fwd", "grouped_fwd", "last_fwd"]),
        ({"exclude_layers_match": ["^d", "group"]}, ["first_fwd", "last_fwd"]),
        ({"exclude_operators": ["Convolution"]}, ["dense_fwd"]),
    ],
)
def test_excluded_layers_stay_in_float(net, options, left):
    quantized = calibrated(net, **options)
    assert quantized_layers(quantized) == left
    assert relative_error(quantized(images(8)), net(images(8))) < 0.06


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude_layers": ["frist_fwd"]}, "no such layer. The closest are 'first_fwd'"),
        ({"exclude_layers_match": ["resnet"]}, "'resnet': it matches no layer"),
        ({"exclude_layers_match": ["("]}, "no regular expression"),
        ({"exclude_operators": ["Conv2D"]}, "no such operator"),
        ({"exclude_layers_match": [""]}, "nothing to quantize"),
        ({"calib_data": []}, "data for calibration is empty"),
        ({"calib_data": [nd.zeros((0, 3, 12, 12))]}, "data for calibration is empty"),
        ({"calib_data": None}, "calib_mode='naive' needs calib_data"),
        ({"calib_data": ["cat.jpg"]}, "must start with 1 arrays"),
        ({"calib_data": [images(2), images(2) / 0]}, "NaN or infinity in the batch that starts at example 2"),
        ({"calib_data": [images(2) * 1e38]}, "gives NaN or infinity|has NaN or infinity"),
        ({"calib_mode": "kl"}, "calib_mode must be one of"),
        ({"num_calib_examples": 0}, "must be positive"),
        ({"calib_data": None, "calib_mode": "none"}, "needs the shapes of the inputs"),
    ],
)
def test_mistakes_are_explained(net, options, message):
    with pytest.raises(ArgumentError, match=re.compile(message)):
        calibrated(net, **options)


@pytest.mark.parametrize("mode", ["none", "naive", "entropy"])
@pytest.mark.parametrize(
    ("weight", "data"), [(0, 1), (1, 0), (1e-30, 1), (1, 1e-30), (1e-38, 1e30), (1e18, 1e18)]
)
def test_zero_tiny_and_huge_magnitudes_give_right_results(mode, weight, data):
    layer, batch = dense([[weight, -weight / 2], [0, 0]]), nd.array([[data, -data]])
    quantized = quantize_net(layer, calib_data=batch, calib_mode=mode)
    np.testing.assert_allclose(quantized(batch).asnumpy(), [[1.5 * weight * data, 0]], rtol=0.02)


def test_the_bias_makes_up_for_rounded_weights():
    layer, batch = dense([[127, *[0.4] * 99]]), nd.ones((2, 100))
    assert quantize_net(layer, calib_data=batch)(batch).asnumpy()[0] == pytest.approx(127)
    assert quantize_net(layer, calib_data=batch, calib_mode="naive")(batch).asnumpy()[0] == pytest.approx(
        166.6
    )


def test_one_scale_for_the_tensor_loses_its_small_rows():
    layer, shapes = dense([[1000], [1]]), [("data", (1, 1))]
    assert quantize_net(layer, data_shapes=shapes)(nd.ones((1, 1))).asnumpy()[0] == pytest.approx([1000, 1])
    coarse = quantize_net_v2(layer, "auto", "full", "tensor-wise", data_shapes=shapes)
    assert coarse(nd.ones((1, 1))).asnumpy()[0] == pytest.approx([1000, 0])


def test_calibration_stops_after_the_given_number_of_examples():
    def endless():
        yield nd.array([[1], [2], [100]]), "a label"
        raise AssertionError("read too far")

    quantized = quantize_net(dense([[1]]), calib_data=endless(), calib_mode="naive", num_calib_examples=2)
    assert quantized(nd.array([[100]])).asscalar() == pytest.approx(2, abs=2 / 255)


def test_a_checkpoint_with_a_loss_head_is_quantized(caplog):
    hidden = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=8, name="hidden")
    symbol = mx.sym.SoftmaxOutput(mx.sym.BatchNorm(hidden.tanh(), name="norm"), name="softmax")
    mx.random.seed(0)
    data = nd.random.normal(shape=(20, 6))
    shapes, _, state_shapes = symbol.infer_shape(data=data.shape)
    arguments = {
        name: nd.random.normal(shape=shape)
        for name, shape in zip(symbol.list_arguments()[1:-1], shapes[1:-1], strict=True)
    }
    states = {
        name: nd.ones(shape) for name, shape in zip(symbol.list_auxiliary_states(), state_shapes, strict=True)
    }
    with caplog.at_level(logging.INFO):
        new, new_arguments, new_states = quantize_model(
            symbol,
            arguments,
            states,
            calib_mode="naive",
            calib_data=mx.io.NDArrayIter(data, batch_size=8),
            logger=logging.getLogger(),
        )
    assert "Quantized 1 arrays" in caplog.text
    assert new_states.keys() == states.keys()
    inputs = {"data": data, "softmax_label": nd.zeros(20)}
    (actual,) = mx.sym.load_json(new.tojson()).eval(**inputs, **new_arguments, **new_states)
    assert 0 < relative_error(actual, symbol.eval(**inputs, **arguments, **states)[0]) < 0.03


@pytest.mark.parametrize("exported", [False, True], ids=["block", "file"])
@pytest.mark.parametrize(
    "layer",
    [lambda: rnn.GRU(9, 2, bidirectional=True), lambda: rnn.LSTM(9, projection_size=5, layout="NTC")],
    ids=["gru", "lstm"],
)
def test_recurrent_layers_are_quantized_dynamically(layer, exported, tmp_path):
    mx.random.seed(0)
    net, batch = layer(), nd.random.normal(shape=(3, 2, 7))
    net.initialize(mx.init.Xavier())
    net.hybridize()
    expected = net(batch)
    if exported:
        symbol, weights = net.export(tmp_path / "rnn")
        net = nn.SymbolBlock.imports(symbol, "data", weights)
    quantized = quantize_net(net, calib_data=batch)
    assert 0 < relative_error(quantized(batch), expected) < 0.03
    assert [0 < layer.own < 0.03 for layer in layer_errors(net, quantized, batch)] == [True]


def test_a_language_model_keeps_its_states_and_its_tied_weights():
    mx.random.seed(0)
    model = WordLanguageModel(50, Architecture(embedding_size=16, hidden_size=16, tied=True))
    model.initialize()
    model.hybridize()
    tokens = nd.array([[3], [7]], dtype="int32")
    _, state = model(tokens, model.begin_state(1))
    (scores, after), quantized = model(tokens, state), quantize_net(model)
    new_scores, new_after = quantized(tokens, state)
    assert max(map(relative_error, [new_scores, *new_after], [scores, *after])) < 0.03
    tables = [each.dtype for each in quantized.collect_params().values() if each.shape == (50, 16)]
    assert tables == [np.int8]
    smart = quantize_net(model, quantize_mode="smart")
    assert sum(each.shape == (50, 16) for each in smart.collect_params().values()) == 2


def test_the_report_names_the_layer_to_exclude():
    net = nn.HybridSequential()
    net.add(dense([[1000, 0], [0, 1]]), dense([[0, 1], [0, 2]]), dense([[1, 1]]))
    batch = nd.array(np.random.default_rng(0).uniform(0.5, 1, (16, 2)))
    quantized = quantize_net(net, calib_data=batch, calib_mode="naive")
    report = layer_errors(net, quantized, batch)
    assert report.worst() == [f"{net[1].name}_fwd"]
    assert report[2].own < 0.01 < 0.1 < report[2].accumulated
    assert f"{net[1].name}_fwd" in str(report).splitlines()[2]
    mended = quantize_net(net, calib_data=batch, calib_mode="naive", exclude_layers=report.worst())
    assert relative_error(mended(batch), net(batch)) < 0.01


def test_a_collector_of_mxnets_is_refused():
    with pytest.raises(ArgumentError, match="LayerOutputCollector is not supported"):
        quantize_net_v2(dense([[1]]), data_shapes=(1, 1), LayerOutputCollector=object())
    assert quantize_net_v2(dense([[1]]), data_shapes=(1, 1), LayerOutputCollector=None)(nd.ones((1, 1))) == 1
