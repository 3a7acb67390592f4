"""The random cells in training."""

import copy

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd, rnn, sym
from gluonlike.errors import ShapeError
from tests.rnn import cell_cases
from tests.rnn.cell_cases import stack
from tests.rnn.recording import seeded
from tests.rnn.wrapper import Hybridized

STEPS, BATCH, WIDTH = 4, 50, 40


class Echo(rnn.HybridRecurrentCell):
    """Puts out its input, and adds one to its two states."""

    def state_info(self, batch_size=0):
        return [{"shape": (batch_size, WIDTH), "__layout__": "NC"}] * 2

    def hybrid_forward(self, F, inputs, states):
        return inputs, [state + 1 for state in states]


@pytest.fixture(autouse=True)
def training():
    mx.random.seed(0)
    with autograd.train_mode():
        yield


def ones():
    return nd.ones((STEPS, BATCH, WIDTH))


def unroll(F, cell, data):
    return cell.unroll(STEPS, data, layout="TNC", merge_outputs=True)[0]


def step_through(cell, data):
    cell.reset()
    outputs, states = [], cell.begin_state(data.shape[1])
    for inputs in data:
        output, states = cell(inputs, states)
        outputs.append(output.asnumpy())
    return np.stack(outputs)


def test_dropout_draws_a_mask_for_each_step():
    outputs = unroll(nd, rnn.DropoutCell(0.2), ones()).asnumpy()
    assert set(np.unique(outputs)) == {0, 1.25}
    assert (outputs[0] != outputs[1]).mean() == pytest.approx(2 * 0.2 * 0.8, abs=0.05)


def test_dropout_zeroes_the_padding_like_any_cell():
    outputs, _ = rnn.DropoutCell(0).unroll(2, nd.ones((2, 2, 1)), valid_length=nd.array([1, 2]))
    assert outputs.asnumpy().tolist() == [[[1], [0]], [[1], [1]]]


def test_zoneout_keeps_the_previous_output_at_its_rate():
    counting = ones() * nd.arange(1, STEPS + 1).reshape(-1, 1, 1)
    outputs = unroll(nd, rnn.ZoneoutCell(Echo(), zoneout_outputs=0.3), counting).asnumpy()
    is_kept = outputs != counting.asnumpy()
    previous = np.concatenate([np.zeros_like(outputs[:1]), outputs[:-1]])
    np.testing.assert_array_equal(outputs[is_kept], previous[is_kept])
    assert is_kept.mean() == pytest.approx(0.3, abs=0.03)


def test_zoneout_keeps_each_state_at_its_rate():
    _, states = rnn.ZoneoutCell(Echo(), zoneout_states=0.3)(ones()[0], [ones()[0] * 5] * 2)
    for state in states:
        assert set(np.unique(state.asnumpy())) == {5, 6}
        assert (state.asnumpy() == 5).mean() == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize("drop_states", [0, 0.5])
@pytest.mark.parametrize("option", ["drop_inputs", "drop_outputs"])
def test_variational_masks_last_for_one_sequence(option, drop_states):
    cell = rnn.VariationalDropoutCell(Echo(), drop_states=drop_states, **{option: 0.2})
    for run in step_through, lambda cell, data: unroll(nd, cell, data).asnumpy():
        first, second = run(cell, ones()), run(cell, ones())
        assert set(np.unique(first)) == {0, 1.25}
        assert (first == 0).mean() == pytest.approx(0.2, abs=0.05)
        assert (first == first[0]).all()
        assert (first != second).any()


def test_variational_dropout_masks_only_the_first_state_and_always_alike():
    _, (hidden, other) = rnn.VariationalDropoutCell(Echo(), drop_states=0.5).unroll(
        STEPS, ones(), layout="TNC"
    )
    assert set(np.unique(hidden.asnumpy())) == {1, 1 + 2 + 4 + 8}
    np.testing.assert_array_equal(other.asnumpy(), STEPS)


@pytest.mark.parametrize("name", ["zoneout", "variational", "variational_bidirectional", "sequential"])
def test_a_seed_gives_the_same_results_eagerly_and_in_a_hybridized_block(name):
    cell, data = cell_cases.build(mx, name), nd.array(seeded("data", (STEPS, 3, 5)))
    net = Hybridized(cell, unroll)
    results = []
    for run in net, lambda data: unroll(nd, cell, data), net:
        mx.random.seed(1)
        results.append([run(data).asnumpy(), run(data).asnumpy()])
    assert (results[0][0] != results[0][1]).any()
    np.testing.assert_allclose(results[0], results[1], atol=1e-6)
    np.testing.assert_array_equal(results[0], results[2])


@pytest.mark.parametrize("name", ["zoneout", "variational"])
def test_a_hybridized_stack_remembers_between_steps(name):
    cell = stack(rnn.HybridSequentialRNNCell(), cell_cases.build(mx, name))
    data, results = nd.array(seeded("data", (STEPS, 3, 5))), []
    for hybridized in False, True:
        cell.hybridize(hybridized)
        mx.random.seed(1)
        results.append(step_through(cell, data))
    np.testing.assert_allclose(*results, atol=1e-6)
    assert "Capture 1" in cell[0].base_cell.explain()


def test_tracing_composing_and_copying_leave_an_eager_sequence_alone():
    cell = rnn.VariationalDropoutCell(Echo(), drop_inputs=0.5, drop_states=0.5)
    inputs, states = ones()[0], cell.begin_state(BATCH)
    before = cell(inputs, states)[0].asnumpy()
    assert (Hybridized(cell, unroll)(ones()).asnumpy()[0] != before).any()
    assert cell(sym.var("x"), [sym.var("h"), sym.var("c")])[0].list_arguments() == ["x"]
    assert (copy.deepcopy(cell)(inputs, states)[0].asnumpy() != before).any()
    np.testing.assert_array_equal(cell(inputs, states)[0].asnumpy(), before)
    with autograd.predict_mode():
        np.testing.assert_array_equal(cell(inputs, states)[0].asnumpy(), 1)


def test_a_block_that_takes_steps_without_a_reset_keeps_the_mask_until_one():
    cell = rnn.VariationalDropoutCell(Echo(), drop_inputs=0.5)
    net = Hybridized(cell, lambda F, cell, inputs, states: cell(inputs, states))

    def mask():
        return net(ones()[0], cell.begin_state(BATCH))[0].asnumpy()

    first = mask()
    np.testing.assert_array_equal(mask(), first)
    cell.reset()
    assert (mask() != first).any()
    assert net.trace_reasons()[0].endswith("It runs eagerly.")


def test_a_forgotten_reset_is_explained():
    cell = rnn.VariationalDropoutCell(Echo(), drop_inputs=0.5)
    cell(nd.ones((1, WIDTH)), cell.begin_state(1))
    with pytest.raises(ShapeError, match=r"Call reset\(\) before each new sequence"):
        cell(nd.ones((3, WIDTH)), cell.begin_state(3))


def test_a_modifiers_begin_state_takes_mxnets_order_and_that_of_other_cells():
    cell = rnn.ResidualCell(rnn.GRUCell(3))
    for (state,) in (
        cell.begin_state(nd.ones, batch_size=2),
        cell.begin_state(2, nd.ones),
        cell.begin_state(2, func=nd.ones),
    ):
        assert state.asnumpy().tolist() == [[1] * 3] * 2
    assert cell.begin_state(batch_size=2)[0].asnumpy().tolist() == [[0] * 3] * 2
    output, _ = cell(sym.var("data"), cell.begin_state())
    assert output.infer_shape(data=(5, 3))[1] == [(5, 3)]
