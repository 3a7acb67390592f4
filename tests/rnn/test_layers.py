"""The fused layers as blocks: names, states, captures, files and errors."""

import json

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import nd, nn, rnn, sym
from gluonlike.errors import ArgumentError, ShapeError
from tests.rnn import recording
from tests.rnn.layer_cases import SAVED_CASES, LayerCase
from tests.rnn.recording import assert_matches, seeded

modes = pytest.mark.parametrize("hybridized", [False, True], ids=["eager", "hybridized"])
saved_cases = pytest.mark.parametrize("case", SAVED_CASES, ids=lambda case: case.id)


def ready(block, hybridized=False):
    block.initialize()
    block.hybridize(hybridized)
    return block


def test_mxnets_paths_lead_to_the_same_classes():
    from gluonlike.gluon.rnn.rnn_cell import GRUCell
    from gluonlike.gluon.rnn.rnn_layer import LSTM

    from gluonlike.gluon.contrib.rnn import conv_rnn_cell, rnn_cell

    assert (LSTM, GRUCell) == (rnn.LSTM, rnn.GRUCell)
    assert (rnn_cell.LSTMPCell, conv_rnn_cell.Conv2DGRUCell) == (rnn.LSTMPCell, rnn.Conv2DGRUCell)


@modes
def test_a_layer_is_named_and_shown_as_in_mxnet_and_infers_its_input_size(hybridized):
    layer = ready(rnn.LSTM(5, 2, dropout=0.5, bidirectional=True, projection_size=3, prefix="a_"), hybridized)
    assert repr(layer) == "LSTM(None -> 5, TNC, num_layers=2, dropout=0.5, bidirectional)"
    assert layer(nd.ones((3, 2, 4))).shape == (3, 2, 6)
    assert repr(layer) == "LSTM(4 -> 5, TNC, num_layers=2, dropout=0.5, bidirectional)"
    assert [(name, each.shape) for name, each in layer.collect_params().items()][4:7] == [
        ("a_l0_h2r_weight", (3, 5)),
        ("a_r0_i2h_weight", (20, 4)),
        ("a_r0_h2h_weight", (20, 3)),
    ]
    assert layer.state_info(2) == [
        {"shape": (4, 2, 3), "__layout__": "LNC", "dtype": "float32"},
        {"shape": (4, 2, 5), "__layout__": "LNC", "dtype": "float32"},
    ]
    assert layer(sym.var("data")).name == "a_rnn0"


def test_each_initializer_reaches_its_parameters():
    kinds = ["i2h_weight", "h2h_weight", "i2h_bias", "h2h_bias", "h2r_weight"]
    options = {f"{kind}_initializer": mx.init.Constant(value) for value, kind in enumerate(kinds, 1)}
    layer = ready(rnn.LSTM(3, input_size=2, projection_size=2, **options))
    cell = ready(rnn.LSTMPCell(3, 2, input_size=2, **options))
    for value, kind in enumerate(kinds, 1):
        np.testing.assert_array_equal(getattr(layer, f"l0_{kind}").data().asnumpy(), value)
        np.testing.assert_array_equal(getattr(cell, kind).data().asnumpy(), value)


def test_a_single_state_needs_no_list_but_comes_back_in_one():
    layer = ready(rnn.GRU(7))
    output, states = layer(nd.ones((3, 2, 5)), nd.ones((1, 2, 7)))
    assert isinstance(states, list)
    np.testing.assert_array_equal(states[0].asnumpy(), output.asnumpy()[-1:])


def test_states_follow_a_cast():
    for block in rnn.LSTM(7), rnn.ResidualCell(rnn.LSTMCell(7)):
        block.cast("float64")
        assert [state.dtype for state in block.begin_state(2)] == [np.float64, np.float64]


@pytest.mark.parametrize("layout", ["TNC", "NTC"])
def test_one_capture_serves_every_length_and_batch_size(layout):
    layer = ready(rnn.LSTM(7, layout=layout), hybridized=True)
    for first, second in (2, 3), (5, 1), (9, 4):
        assert layer(nd.ones((first, second, 5))).shape == (first, second, 7)
    assert layer.trace_reasons() == []


def test_states_made_in_a_trace_take_the_batch_size_of_the_input():
    class FromOnes(nn.HybridBlock):
        def __init__(self):
            super().__init__()
            self.layer = rnn.LSTM(7, layout="NTC")

        def hybrid_forward(self, F, x):
            return self.layer(x, self.layer.begin_state(func=F.ones))[0]

    net = ready(FromOnes(), hybridized=True)
    for batch in 2, 3:
        x = nd.array(seeded("data", (batch, 4, 5)))
        compiled = net(x)
        expected, _ = net.layer(x, [nd.ones((1, batch, 7))] * 2)
        np.testing.assert_allclose(compiled.asnumpy(), expected.asnumpy(), atol=1e-6)
    assert net.trace_reasons() == []


@pytest.fixture
def from_mxnet(case, tmp_path):
    """A folder with the files that MXNet wrote for the case."""
    for key, contents in recording.load("mxnet_files").items():
        if key.startswith(f"{case.id}/"):
            contents.tofile(tmp_path / key.partition("/")[2])
    return tmp_path


def assert_gives_pytorchs_values(case, results):
    assert_matches(results, recording.load("torch_layers")[case.id][: len(results)])


def run_export(case, path):
    inputs = [nd.array(values) for values in case.inputs().values()]
    inputs += [nd.array(case.lengths())] * case.has_lengths
    names = ["data"] if len(inputs) == 1 else [f"data{index}" for index in range(len(inputs))]
    results = nn.SymbolBlock.imports(f"{path}-symbol.json", names, f"{path}-0000.params")(*inputs)
    return dict(enumerate(each.asnumpy() for each in (results if case.has_states else [results])))


@saved_cases
def test_mxnets_checkpoint_loads_and_is_written_back_byte_for_byte(case, from_mxnet):
    layer = case.build(mx)
    layer.initialize("zeros", force_reinit=True)
    layer.load_parameters(from_mxnet / "checkpoint.params")
    assert_gives_pytorchs_values(case, case.run(mx, layer, gradients=False))
    layer.save_parameters(from_mxnet / "again.params")
    assert (from_mxnet / "again.params").read_bytes() == (from_mxnet / "checkpoint.params").read_bytes()


@saved_cases
def test_mxnets_export_runs(case, from_mxnet):
    assert_gives_pytorchs_values(case, run_export(case, from_mxnet / "export"))


@pytest.mark.parametrize(
    "case", [*SAVED_CASES, LayerCase("lstm_clipped", 2, True, "NTC", True, True)], ids=lambda case: case.id
)
def test_an_export_gives_the_same_values(case, tmp_path):
    layer = case.build(mx)
    layer.hybridize()
    case.run(mx, layer, gradients=False)
    layer.export(tmp_path / "export")
    assert_gives_pytorchs_values(case, run_export(case, tmp_path / "export"))


def test_the_exported_operator_puts_out_its_states_as_mxnet_needs_for_a_projection():
    graph = json.loads(rnn.LSTM(7, projection_size=3)(sym.var("data")).tojson())
    (node,) = (node for node in graph["nodes"] if node["op"] == "RNN")
    assert (node["attrs"]["state_outputs"], len(graph["heads"])) == ("True", 1)


@modes
def test_wrong_shapes_are_explained_even_after_a_good_call(hybridized):
    layer = ready(rnn.LSTM(7, input_size=5, prefix="encoder_"), hybridized)
    good = nd.ones((4, 3, 5))
    layer(good), layer(good, layer.begin_state(3))
    with pytest.raises(ShapeError) as error:
        layer(nd.ones((4, 3, 6)))
    assert str(error.value) == (
        "LSTM 'encoder' expects input of shape (time, batch, 5) in layout TNC, but got (4, 3, 6).\n"
        "Pass input_size=6, or leave it out to infer it."
    )
    with pytest.raises(ShapeError, match=r"\(time, batch, 5\) in layout TNC, but got \(4, 5\)"):
        layer(nd.ones((4, 5)))
    with pytest.raises(ShapeError, match=r"'encoder' expects state 0 of shape \(1, 3, 7\).*batch_size=3"):
        layer(good, layer.begin_state(4))
    with pytest.raises(ArgumentError, match="a list of 2 states, but got 1"):
        layer(good, layer.begin_state(3)[0])


@modes
def test_lengths_must_be_asked_for_and_must_fit(hybridized):
    data, layer = nd.ones((4, 2, 5)), ready(rnn.GRU(7, use_sequence_length=True), hybridized)
    with pytest.raises(ArgumentError, match="needs a layer made with use_sequence_length=True"):
        ready(rnn.GRU(7), hybridized)(data, sequence_length=nd.array([1, 2]))
    with pytest.raises(ArgumentError, match="expects sequence_length"):
        layer(data)
    with pytest.raises(ShapeError, match=r"sequence_length of shape \(2,\)"):
        layer(data, sequence_length=nd.array([1, 2, 3]))
    with pytest.raises(ShapeError, match="4 steps of the time axis, but got 5"):
        layer(data, sequence_length=nd.array([1, 5]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rnn.GRU(0), "hidden_size to be a positive integer"),
        (lambda: rnn.GRU(3, layout="NCT"), "'TNC' or 'NTC'"),
        (lambda: rnn.GRU(3, dropout=2), "dropout between 0 and 1"),
        (lambda: rnn.RNN(3, activation="sigmoid"), "'relu' or 'tanh'"),
        (lambda: rnn.LSTM(3, projection_size=-1), "positive projection_size"),
        (lambda: rnn.LSTM(3, state_clip_min=-1), "state_clip_min <= state_clip_max"),
        (lambda: rnn.LSTM(3, state_clip_nan=True), "state_clip_min <= state_clip_max"),
    ],
)
def test_bad_options_are_refused_at_once(make, message):
    with pytest.raises(ArgumentError, match=message):
        make()
