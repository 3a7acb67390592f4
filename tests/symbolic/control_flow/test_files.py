import copy
import functools
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import nd, nn, sym
from gluonlike.errors import FormatError
from tests.symbolic.control_flow import portable
from tests.symbolic.control_flow.blocks import assert_all_close, block

RECORDED = Path(__file__).parent / "recorded"

WAYS = {
    "eager": lambda case: functools.partial(case, nd),
    "hybridized": block,
    "written and read": lambda case: portable.block_of(
        mx, sym.load_json(portable.symbol_of(mx, case).tojson())
    ),
    "written by MXNet": lambda case: portable.block_of(mx, sym.load(RECORDED / f"{case.__name__}.json")),
}


def recorded(name):
    with np.load(RECORDED / "values.npz") as arrays:
        return [arrays[key] for key in arrays if key.startswith(f"{name}/")]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", portable.CASES)
def test_values_and_gradients_are_mxnets(name, way):
    assert_all_close(portable.results_and_gradients(mx, WAYS[way](portable.CASES[name])), recorded(name))


@pytest.mark.parametrize("name", portable.CASES)
def test_free_symbols_are_pickled_inferred_and_evaluated(name):
    symbol = pickle.loads(pickle.dumps(portable.symbol_of(mx, portable.CASES[name])))
    expected = recorded(name)[:-3]
    shapes = symbol.infer_shape(**{key: values.shape for key, values in portable.INPUTS.items()})[1]
    assert shapes == [values.shape for values in expected]
    assert_all_close(symbol.eval(**{key: nd.array(v) for key, v in portable.INPUTS.items()}), expected)


def test_a_file_keeps_arguments_that_the_body_ignores():
    case = portable.unused_arguments
    x, s, w = portable.INPUTS.values()
    assert_all_close(
        portable.results_and_gradients(mx, WAYS["written and read"](case))[:2], [s @ w + x, np.exp(s)]
    )


def test_weights_inside_a_body_get_their_shapes_and_roles():
    def body(row, states):
        return sym.BatchNorm(sym.FullyConnected(row, num_hidden=5, name="fc"), name="bn"), states

    symbol = sym.load_json(sym.contrib.foreach(body, sym.var("x"), [])[0].tojson())
    assert symbol.list_arguments() == ["x", "fc_weight", "fc_bias", "bn_gamma", "bn_beta"]
    assert symbol.list_auxiliary_states() == ["bn_moving_mean", "bn_moving_var"]
    assert symbol.infer_shape(x=(4, 2, 3)) == (
        [(4, 2, 3), (5, 3), (5,), (5,), (5,)],
        [(4, 2, 5)],
        [(5,), (5,)],
    )
    net = nn.SymbolBlock(symbol, sym.var("x"))
    net.initialize()
    net(nd.ones((4, 2, 3)))
    assert_all_close([net.params[name].data() for name in ("bn_gamma", "bn_moving_var")], np.ones((2, 5)))


def test_results_have_the_element_types_of_the_body():
    output, states = sym.contrib.while_loop(
        lambda i, h: i < 3, lambda i, h: (h.astype("float16"), [i + 1, h]), [sym.var("i"), sym.var("h")], 3
    )
    assert sym.Group([output, *states]).infer_type(i="int32", h="float64")[1] == [
        np.float16,
        np.int32,
        np.float64,
    ]


def test_an_exported_block_with_nested_control_flow_holds_for_other_lengths(tmp_path):
    def function(F, x, dense, norm):
        def body(row, states):
            return F.contrib.cond(row[0, 0] > 0.5, lambda: norm(dense(row)), lambda: row * 2), states

        return F.contrib.foreach(body, x, [])[0]

    net = block(function, dense=nn.Dense(3), norm=nn.BatchNorm())
    x = nd.array(portable.INPUTS["x"])
    net(x[:2])
    graph, parameters = net.export(tmp_path / "net")
    assert sum(key.startswith("aux:") for key in nd.load(parameters)) == 2
    net.hybridize(False)
    assert_all_close([nn.SymbolBlock.imports(graph, "data", parameters)(x)], [net(x).asnumpy()])


@pytest.mark.parametrize("name", portable.CASES)
def test_a_damaged_node_is_a_format_error(name):
    document = json.loads((RECORDED / f"{name}.json").read_text())
    position, node = next((i, node) for i, node in enumerate(document["nodes"]) if "subgraphs" in node)
    damages = [{"subgraphs": value} for value in (None, [], [3])]
    for key in (key for key in node["attrs"] if key.endswith("_locs")):
        damages += [{"attrs": node["attrs"] | {key: text}} for text in ("[99]", "[0, 0]", "many")]
    for damage in damages:
        damaged = copy.deepcopy(document)
        damaged["nodes"][position] |= damage
        with pytest.raises(FormatError, match=node["name"]):
            sym.load_json(json.dumps(damaged))
