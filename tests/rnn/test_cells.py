"""Cells against MXNet's recordings and the fused layers."""

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import nd, nn, rnn
from gluonlike.errors import ArgumentError, MXNetError, ShapeError
from tests.rnn import cell_cases, recording
from tests.rnn.cell_cases import CASES, NAMES, CellCase, stack
from tests.rnn.layer_cases import LayerCase
from tests.rnn.recording import assert_matches, seeded
from tests.rnn.wrapper import Hybridized


@pytest.mark.parametrize("hybridized", [False, True], ids=["eager", "in_hybridized_block"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_values_and_gradients_are_mxnets(case, hybridized):
    cell = cell_cases.build(mx, case.name)
    unroll = Hybridized(cell, case.unroll) if hybridized else None
    assert_matches(case.run(mx, cell, unroll), recording.load("mxnet_cells")[case.id])


@pytest.mark.parametrize("name", NAMES)
def test_a_cell_that_is_itself_hybridized_gives_mxnets_results(name):
    case, cell = CellCase(name, "NTC", False, None, False, False), cell_cases.build(mx, name)
    cell.hybridize()
    assert_matches(case.run(mx, cell), recording.load("mxnet_cells")[case.id])


@pytest.mark.parametrize("name", NAMES)
def test_names_shapes_and_repr_are_mxnets(name):
    cell, recorded = cell_cases.build(mx, name), recording.load("mxnet_cells")
    assert cell_cases.describe(cell) == recorded[f"{name}/description"].item()
    missing = set(recorded[f"{name}/nodes"].tolist()) - set(cell_cases.step_node_names(mx, cell))
    # MXNet's GRUCell spends two nodes on `1 - z`.
    assert [node for node in missing if not node.endswith("ones_like0")] == []


@pytest.mark.parametrize(
    ("kind", "make"),
    [
        ("tanh", rnn.RNNCell),
        ("gru", rnn.GRUCell),
        ("lstm", rnn.LSTMCell),
        ("lstm_projected", lambda units: rnn.LSTMPCell(units, 3)),
    ],
)
def test_unrolled_cells_load_a_fused_layers_checkpoint_and_equal_it(kind, make, tmp_path):
    layer = LayerCase(kind, 2, True, "TNC", has_lengths=True, has_states=False).build(mx)
    layer.save_parameters(tmp_path / "fused.params")
    net = nn.Block()
    net._unfused = stack(
        rnn.SequentialRNNCell(), *(rnn.BidirectionalCell(make(7), make(7)) for _ in range(2))
    )
    net.load_parameters(tmp_path / "fused.params")
    values, lengths = seeded("data", (5, 3, 5)), nd.array([5, 0, 2])
    values[2:, 1:] = np.nan
    data = nd.array(values)

    def fused():
        output, states = layer(data, layer.begin_state(3), lengths)
        return {"output": output} | {f"state{n}": state for n, state in enumerate(states)}

    def unrolled():
        output, states = net._unfused.unroll(5, data, None, "TNC", True, lengths)
        count = len(layer.state_info())
        return {"output": output} | {f"state{n}": nd.stack(*states[n::count]) for n in range(count)}

    expected = recording.differentiate(mx, layer, fused, {"data": data})
    for name, got in recording.differentiate(mx, net, unrolled, {"data": data}).items():
        np.testing.assert_allclose(got, expected[name], atol=1e-5, equal_nan=False, err_msg=name)


def test_channels_last_gives_the_values_of_channels_first():
    first = cell_cases.build(mx, "Conv2DLSTMCell")
    last = rnn.Conv2DLSTMCell((5, 4, 2), 3, conv_layout="NHWC", **cell_cases.CONVOLUTIONS["2D"][1])
    last.initialize()
    for source, target in zip(first.params.values(), last.params.values(), strict=True):
        target.set_data(source.data().transpose((0, 2, 3, 1)) if len(source.shape) > 1 else source.data())
    data = nd.array(seeded("data", (3, 4, 2, 5, 4)))
    expected, _ = first.unroll(4, data, merge_outputs=True)
    got, _ = last.unroll(4, data.transpose((0, 1, 3, 4, 2)), merge_outputs=True)
    np.testing.assert_allclose(got.transpose((0, 1, 4, 2, 3)).asnumpy(), expected.asnumpy(), atol=1e-5)


def test_an_activation_can_be_a_block():
    cell = rnn.RNNCell(1, nn.LeakyReLU(0.25))
    cell.initialize("ones")
    outputs, _ = cell.unroll(2, nd.array([[[-4], [3]]]), merge_outputs=True)
    assert outputs.asnumpy().tolist() == [[[-1], [2]]]


class Summing(rnn.HybridRecurrentCell):
    def state_info(self, batch_size=0):
        return [{"shape": (batch_size, 2), "__layout__": "NC"}]

    def hybrid_forward(self, F, inputs, states):
        return states[0] + inputs, [states[0] + inputs]


class SummingFromBatchSize(Summing):
    def begin_state(self, batch_size=0, func=nd.zeros, **kwargs):
        return [func(shape=(batch_size, 2)) + batch_size]


def step_twice(F, cell, data):
    states = cell.begin_state(func=F.zeros)
    for _ in range(2):
        output, states = cell(data, states)
    return output


def test_a_users_cell_gets_states_for_any_batch_size_from_one_capture():
    unrolled = Hybridized(Summing(), lambda F, cell, data: cell.unroll(4, data, merge_outputs=True)[0])
    stepped = Hybridized(Summing(), step_twice)
    for batch in 1, 3:
        data = seeded("data", (batch, 4, 2))
        np.testing.assert_allclose(unrolled(nd.array(data)).asnumpy(), data.cumsum(1), atol=1e-6)
        np.testing.assert_array_equal(stepped(nd.array(data[:, 0])).asnumpy(), 2 * data[:, 0])
    assert unrolled.trace_reasons() == stepped.trace_reasons() == []


def test_a_users_own_begin_state_gets_the_true_batch_size_in_a_trace():
    net = Hybridized(
        rnn.ResidualCell(SummingFromBatchSize()), lambda F, cell, data: cell.unroll(1, data)[0][0]
    )
    for batch in 2, 3:
        np.testing.assert_array_equal(net(nd.zeros((batch, 1, 2))).asnumpy(), np.full((batch, 2), batch))


def test_an_exported_unrolled_cell_serves_another_batch_size(tmp_path):
    case, cell = CellCase("lstm", "NTC", False, None, False, False), cell_cases.build(mx, "lstm")
    net = Hybridized(cell, lambda F, cell, data: case.unroll(F, cell, data, None, None))
    net(nd.zeros((1, 4, 5)))
    graph, parameters = net.export(tmp_path / "cell")
    results = nn.SymbolBlock.imports(graph, ["data"], parameters)(nd.array(seeded("data", (3, 4, 5))))
    named = dict(enumerate(result.asnumpy() for result in results))
    assert_matches(named, recording.load("mxnet_cells")[case.id][:6])


def test_a_stack_is_indexed_like_a_list():
    cells = rnn.GRUCell(3), rnn.DropoutCell(0.5)
    stacked = stack(rnn.SequentialRNNCell(), *cells)
    assert (len(stacked), stacked[-1], tuple(stacked)) == (2, cells[1], cells)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda c, x: c.unroll(3, x),
            ShapeError,
            r"'a' expects 3 steps in layout NTC, but got shape \(3, 4, 5",
        ),
        (lambda c, x: c.unroll(3, [x[:, 0]]), ShapeError, "3 steps, but got a list of 1"),
        (lambda c, x: c.unroll(4, x, layout="NC"), ArgumentError, "a layout such as"),
        (lambda c, x: c.unroll(4, x, valid_length=nd.array([1, 2, 5])), ShapeError, "4 steps .* but got 5"),
        (lambda c, x: c(x[:, 0], c.begin_state(1)), ShapeError, r"state 0 of shape \(3, 7\).*got \(1, 7\)"),
        (lambda c, x: c(x[:, 0], c.begin_state(3)[0]), ArgumentError, "a list of 2 states, but got no list"),
        (lambda c, x: rnn.BidirectionalCell(c, c)(x, []), MXNetError, r"Call unroll\(\)"),
        (lambda c, x: rnn.ZoneoutCell(rnn.BidirectionalCell(c, c)), ArgumentError, "each of its two cells"),
        (lambda c, x: rnn.ZoneoutCell(c, 1.5), ArgumentError, "zoneout_outputs between 0 and 1"),
        (lambda c, x: rnn.SequentialRNNCell().add(nn.Dense(3)), ArgumentError, "cell, but got Dense"),
        (lambda c, x: rnn.Conv1DRNNCell((2, 5), 3, 3, 2), ArgumentError, "an odd h2h_kernel"),
        (lambda c, x: rnn.Conv1DRNNCell((2, 5), 3, 7, 3), ArgumentError, "i2h_kernel too large"),
        (lambda c, x: rnn.Conv2DRNNCell((2, 5), 3, 3, 3), ArgumentError, "input_shape with the axes CHW"),
    ],
)
def test_mistakes_are_explained(call, error, message):
    cell = rnn.LSTMCell(7, prefix="a_")
    cell.initialize()
    with pytest.raises(error, match=message):
        call(cell, nd.ones((3, 4, 5)))
