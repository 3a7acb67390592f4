import numpy as np
import pytest

from gluonlike import autograd, cpu, init, nd, nn, rnn, sym
from gluonlike.errors import ArgumentError, MXNetError, ShapeError


def exported(function, path, *inputs):
    block = nn.HybridLambda(function)
    block.hybridize()
    with autograd.record():
        block(*inputs)
    return block.export(path / "model", epoch=3)


def test_several_inputs_outputs_and_constants_round_trip(tmp_path):
    offset = nd.array([100])
    graph, params = exported(lambda F, a, b: (a - b[0], b[0] + offset), tmp_path, nd.ones(1), [nd.ones(1)])
    assert (graph, params) == (str(tmp_path / "model-symbol.json"), str(tmp_path / "model-0003.params"))
    outputs = nn.SymbolBlock.imports(graph, ["data0", "data1"], params)(nd.array([5]), nd.array([2]))
    assert [output.asscalar() for output in outputs] == [3, 102]


def test_the_prediction_branch_is_exported(tmp_path):
    graph, params = exported(lambda F, x: x * (2 if autograd.is_training() else 3), tmp_path, nd.ones(1))
    assert nn.SymbolBlock.imports(graph, "data", params)(nd.ones(1)).asscalar() == 3


def test_an_array_that_was_passed_twice_is_two_inputs(tmp_path):
    step, x, zeros = rnn.LSTMCell(2), nd.ones((1, 3)), nd.zeros((1, 2))
    step.initialize(init.Constant(0.5))
    step.hybridize()
    step(x, [zeros, zeros])
    graph, params = step.export(tmp_path / "step")
    imported = nn.SymbolBlock.imports(graph, ["data0", "data1", "data2"], params)
    # Every gate's input is 3 * 0.5, and the old cell state is 4.
    gate = 1 / (1 + np.exp(-1.5))
    expected = gate * np.tanh(gate * 4 + gate * np.tanh(1.5))
    np.testing.assert_allclose(imported(x, zeros, zeros + 4)[0].asnumpy(), [[expected] * 2], rtol=1e-6)


def test_a_symbol_block_exports_its_own_names(tmp_path):
    image, info = sym.var("image"), sym.var("im_info")
    block = nn.SymbolBlock(image - info, [image, info])
    block(nd.ones(1), nd.ones(1))
    imported = nn.SymbolBlock.imports(block.export(tmp_path / "again")[0], ["im_info", "image"])
    assert imported(nd.array([1]), nd.array([5])).asscalar() == 4


@pytest.mark.parametrize(
    ("function", "free", "fixed"),
    [
        (lambda F, x: x / x.shape[1], (7, 4), (2, 5)),
        (lambda F, x: x / len(x), (2, 9), (3, 4)),
        (lambda F, x: x + nd.array(np.full(1, x.shape[1])), (1, 4), (2, 8)),
        (lambda F, x: x * (2 if x.shape[1] > 512 else 3), (5, 4), (2, 600)),
    ],
)
def test_sizes_that_the_code_computed_with_are_fixed_and_others_stay_free(tmp_path, function, free, fixed):
    graph, params = exported(function, tmp_path, nd.ones((2, 4)))
    imported = nn.SymbolBlock.imports(graph, "data", params)
    np.testing.assert_array_equal(imported(nd.ones(free)).asnumpy(), function(nd, nd.ones(free)).asnumpy())
    with pytest.raises(ShapeError, match=r"expects an input of shape .*any.*Export it again"):
        imported(nd.ones(fixed))
    with pytest.raises(ShapeError, match="Export it again"):
        sym.load(graph).simple_bind(cpu(), data=fixed)


def test_a_batch_that_several_inputs_share_stays_free(tmp_path):
    def function(F, x, h):
        _batch, width = h.shape
        return F.concat(x, h, dim=1) / width

    graph, _ = exported(function, tmp_path, nd.ones((4, 3)), nd.ones((4, 4)))
    result = nn.SymbolBlock.imports(graph, ["data0", "data1"])(nd.ones((1, 3)), nd.ones((1, 4)))
    assert result.asnumpy().tolist() == [[0.25] * 7]


def test_export_needs_a_call(tmp_path):
    with pytest.raises(MXNetError, match=r"first call hybridize\(\) and run it"):
        nn.Dense(1).export(tmp_path / "model")


def test_wrong_inputs_are_named(tmp_path):
    graph, params = exported(lambda F, x: x + 1, tmp_path, nd.ones(1))
    with pytest.raises(ArgumentError, match=r"no input called 'image'.*'data'"):
        nn.SymbolBlock.imports(graph, "image", params)
    with pytest.raises(ArgumentError, match=r"expects the inputs \(data\), but got 2"):
        nn.SymbolBlock.imports(graph, "data", params)(nd.ones(1), nd.ones(1))


def test_a_symbol_block_shares_a_backbone_and_infers_its_new_layers(tmp_path):
    backbone, data = nn.Dense(2, prefix="base_"), sym.var("data")
    head = sym.BatchNorm(sym.FullyConnected(backbone(data), num_hidden=1, name="head"), eps=3, name="norm")
    block = nn.SymbolBlock(head, data, backbone.collect_params())
    outer = nn.HybridSequential()
    outer.add(block)
    outer.initialize(init.Constant(2))
    outer.hybridize()
    # Each of the two features is 2 * 3, the head gives 2 * 12 + 2, and the norm divides by sqrt(1 + 3).
    assert outer(nd.ones((1, 3))).asscalar() == pytest.approx(13)
    assert block.params["base_weight"] is backbone.weight
    assert block.params["norm_moving_var"].grad_req == "null"
    assert {"arg:head_weight", "aux:norm_moving_var"} < nd.load(outer.export(tmp_path / "model")[1]).keys()


def test_a_symbol_block_shapes_a_parameter_like_what_it_is_combined_with():
    data = sym.var("data")
    block = nn.SymbolBlock(data * sym.exp(sym.var("scale")), data)
    block.initialize(init.Zero())
    assert block(nd.array([[1, 2]])).asnumpy().tolist() == [[1, 2]]
    assert block.params["scale"].shape == (1, 2)


def test_the_nesting_that_gluonts_saves_beside_an_export_is_restored(tmp_path):
    block = nn.HybridLambda(lambda F, x, states: (x + 1, [states[0] * 2, [states[1] * 3]]))
    inputs = nd.array([1]), [nd.array([2]), nd.array([3])]
    block.hybridize()
    block(*inputs)
    assert (block._in_format, block._out_format) == ([0, [0, 0]], [0, [0, [0]]])  # As in MXNet.
    imported = nn.SymbolBlock.imports(block.export(tmp_path / "model")[0], ["data0", "data1", "data2"])
    assert len(imported(*inputs)) == 3
    imported._in_format, imported._out_format = block._in_format, block._out_format
    first, [second, [third]] = imported(*inputs)
    assert [each.asscalar() for each in (first, second, third)] == [2, 4, 9]
    imported._out_format = [0, 2]  # MXNet's form for a symbol with two outputs.
    assert imported._out_format == [0, [0, 0]]
