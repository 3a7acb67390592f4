"""`compat.rnn`, beyond what `test_old_scripts.py` compares with MXNet."""

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import nd, sym
from gluonlike.compat import rnn
from gluonlike.errors import ArgumentError, CheckpointError, ShapeError
from tests.compat.symbolic.portable import initial_values, seeded


def graph_of(cell, steps=2):
    return cell.unroll(steps, sym.var("data"), merge_outputs=True)[0]


@pytest.mark.parametrize("mode", ["lstm", "gru", "rnn_relu", "rnn_tanh"])
def test_plain_cells_compute_the_same_from_a_fused_cells_checkpoint(mode, tmp_path):
    fused, data = rnn.FusedRNNCell(2, 2, mode, bidirectional=True), nd.array(seeded(mode, (3, 2, 5)))
    weights = initial_values(mx, graph := graph_of(fused), data=data.shape)
    save = rnn.do_rnn_checkpoint(fused, tmp_path / "net", period=2)
    for epoch in range(3):
        save(epoch, graph, weights, {})
    assert [path.name for path in tmp_path.glob("*.params")] == ["net-0002.params"]
    _, plain_weights, _ = rnn.load_rnn_checkpoint([plain := fused.unfuse()], tmp_path / "net", 2)
    results = graph_of(plain).eval(data=data, **plain_weights)[0]
    np.testing.assert_allclose(results.asnumpy(), graph.eval(data=data, **weights)[0].asnumpy(), atol=1e-5)


def test_a_module_initializes_the_parts_of_a_fused_cell():
    cell = rnn.FusedRNNCell(2, forget_bias=3)
    for each, h2h_bias in (cell, 3), (cell.unfuse(), 0):
        module = mx.mod.Module(graph_of(each), label_names=None)
        module.bind([("data", (1, 2, 5))])
        module.init_params(mx.init.Constant(0.5))
        parts = {
            name: set(x.asnumpy().flat) for name, x in each.unpack_weights(module.get_params()[0]).items()
        }
        assert parts["lstm_l0_i2h_c_weight"] == {0.5}
        assert [parts[f"lstm_l0_{n}_bias"] for n in ("i2h_i", "i2h_f", "h2h_f")] == [{0}, {3}, {h2h_bias}]


def test_states_can_be_inputs_and_cells_can_share_weights():
    first = rnn.ZoneoutCell(rnn.GRUCell(3, prefix="a_"))
    second = rnn.GRUCell(3, prefix="b_", params=first.params)
    output, _ = second(*first(sym.var("data"), first.begin_state(func=sym.var)))
    shapes = dict(
        zip(output.list_arguments(), output.infer_shape(data=(4, 3), a_begin_state_0=(4, 3))[0], strict=True)
    )
    assert sorted(shapes) == [
        "a_begin_state_0",
        "a_h2h_bias",
        "a_h2h_weight",
        "a_i2h_bias",
        "a_i2h_weight",
        "data",
    ]
    assert shapes["a_h2h_weight"] == (9, 3)


def test_zoneout_keeps_earlier_outputs_in_training_and_forgets_them_between_graphs():
    stack = rnn.SequentialRNNCell()
    stack.add(rnn.ZoneoutCell(rnn.RNNCell(400, "relu"), zoneout_outputs=0.25))
    stack(sym.var("other"), stack.begin_state())
    stack.reset()
    output, _ = stack(sym.var("data"), stack.begin_state())
    assert "other" not in output.list_arguments()
    bound = graph_of(stack).simple_bind(mx.cpu(), data=(5, 2, 1))
    bound.arg_dict["rnn_i2h_weight"][:] = 1
    mx.random.seed(0)
    last = bound.forward(is_train=True, data=np.tile([[[1.0], [2.0]]], (5, 1, 1)))[0].asnumpy()[:, 1]
    np.testing.assert_allclose(
        [(last == value).mean() for value in (0, 1, 2)], [1 / 16, 3 / 16, 3 / 4], atol=0.04
    )


def test_an_unknown_word_gets_one_id_that_no_other_word_has():
    coded, vocabulary = rnn.encode_sentences(["aq", "zb"], {"a": 0, "b": 1}, unknown_token="?")
    assert (coded, vocabulary) == ([[0, 2], [2, 1]], {"a": 0, "b": 1, "?": 2})
    with pytest.raises(ArgumentError, match=r"Sentence 1 has 'z'.*unknown_token"):
        rnn.encode_sentences(["a", "z"], {"a": 0})


def test_mistakes_name_their_cause():
    with pytest.raises(ArgumentError, match="None of the 1 sentences fits"):
        rnn.BucketSentenceIter([[1, 2]], batch_size=2)
    with pytest.raises(ArgumentError, match="3 steps over a list of 1"):
        rnn.RNNCell(2).unroll(3, [sym.var("x")])
    with pytest.raises(ArgumentError, match=r"gluon\.rnn"):
        rnn.RNNCell(2).unroll(3, nd.ones((1, 3, 2)))
    with pytest.raises(CheckpointError, match="lstm_i2h_i_weight"):
        rnn.LSTMCell(2).pack_weights({"lstm_i2h_weight": nd.ones((8, 2))})
    parts = rnn.FusedRNNCell(2, mode="gru").unpack_weights({"gru_parameters": nd.ones(30)})
    with pytest.raises(ShapeError, match=r"gru_l0_i2h_r_weight.*\(3, 1\)"):
        rnn.FusedRNNCell(3, mode="gru").pack_weights(parts)


@pytest.mark.parametrize("name", sorted(set(rnn.__all__) - set(mx.rnn.__all__)))
def test_gluons_package_says_where_a_symbolic_name_is(name):
    with pytest.raises(AttributeError, match=r"from gluonlike\.compat import rnn"):
        getattr(mx.rnn, name)
