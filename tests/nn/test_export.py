import pytest

from gluonlike import autograd, init, nd, nn, sym
from gluonlike.core.errors import ArgumentError, MXNetError


def exported(function, path, *inputs):
    block = nn.HybridLambda(function)
    block.hybridize()
    with autograd.record():
        block(*inputs)
    return block.export(path / "model", epoch=3)


def test_several_inputs_outputs_and_constants_round_trip(tmp_path):
    offset = nd.array([100])
    graph, params = exported(lambda F, a, b: (a - b[0], b[0] + offset), tmp_path, nd.ones(1), [nd.ones(1)])
    assert (graph, params) == (f"{tmp_path}/model-symbol.json", f"{tmp_path}/model-0003.params")
    outputs = nn.SymbolBlock.imports(graph, ["data0", "data1"], params)(nd.array([5]), nd.array([2]))
    assert [output.asscalar() for output in outputs] == [3, 102]


def test_the_prediction_branch_is_exported(tmp_path):
    graph, params = exported(lambda F, x: x * (2 if autograd.is_training() else 3), tmp_path, nd.ones(1))
    assert nn.SymbolBlock.imports(graph, "data", params)(nd.ones(1)).asscalar() == 3


def test_reading_a_shape_gives_a_warning(tmp_path):
    with pytest.warns(UserWarning, match=r"only for these inputs: data \(4,\)"):
        exported(lambda F, x: x / x.shape[0], tmp_path, nd.ones(4))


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
