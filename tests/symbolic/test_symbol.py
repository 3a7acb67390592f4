import copy
import pickle

import numpy as np
import pytest

from gluonlike import nd, sym
from gluonlike.array.compose import AttrScope
from gluonlike.core.naming import NameManager, Prefix
from gluonlike.errors import ArgumentError, ShapeError, TraceError

a, b = sym.var("a"), sym.var("b")


def network():
    return sym.BatchNorm(sym.FullyConnected(a, num_hidden=2, name="fc", lr_mult=2), name="bn")


def test_nodes_get_the_names_that_mxnet_gives():
    with NameManager():
        names = {
            "_plus0": a + b,
            "_mod0": a % b,
            "_power0": a**b,
            "_plusscalar0": a + 1,
            "_plusscalar1": 1 + a,
            "_rminusscalar0": 1 - a,
            "_mulscalar0": a * 2,
            "_mulscalar1": -a,
            "_rdivscalar0": 2 / a,
            "_not_equal0": a != b,
            "_greater_scalar0": a > 1,
            "_maximum0": sym.maximum(a, b),
            "_minimumscalar0": sym.minimum(1, a),
            "_rpowerscalar0": sym.pow(2, a),
            "broadcast_add0": sym.broadcast_add(a, b),
            "concat0": sym.concat(a, b),
            "concat1": sym.Concat(a, b),
            "split0": sym.split(a, num_outputs=2),
            "slicechannel0": sym.SliceChannel(a, num_outputs=2),
            "stop_gradient0": sym.stop_gradient(a),
            "reshape0": a.reshape((1,)),
            "cast0": a.astype("int32"),
            "swapaxes0": a.swapaxes(0, 1),
            "_zeros0": sym.zeros((1,)),
            "_random_uniform0": sym.random.uniform(shape=(1,)),
        }
    assert [symbol.name for symbol in names.values()] == list(names)


def test_absent_inputs_become_variables_under_the_prefix():
    with Prefix("p_"):
        net = network()
    assert net.list_arguments() == ["a", "p_fc_weight", "p_fc_bias", "p_bn_gamma", "p_bn_beta"]
    assert net.list_auxiliary_states() == ["p_bn_moving_mean", "p_bn_moving_var"]
    assert net.attr_dict()["p_fc_weight"]["__lr_mult__"] == "2"
    assert net.attr_dict()["p_bn_moving_var"]["__init__"] == '["one", {}]'


def test_inner_nodes_are_found_by_name():
    internals = network().get_internals()
    assert internals.list_outputs()[:4] == ["a", "fc_weight", "fc_bias", "fc_output"]
    assert internals["fc_output"].attr("num_hidden") == internals["fc_output"].attr("lr_mult") == "2"
    assert network().get_children()[0].name == "fc"
    with pytest.raises(ArgumentError, match="fc_output"):
        internals["fc"]


def test_several_outputs_are_one_symbol():
    parts = sym.split(a, num_outputs=2, name="s")
    first, second = parts
    assert (parts.name, len(parts), second.list_outputs()) == ("s", 2, ["s_output1"])
    assert repr(sym.Group([first, b])) == "<Symbol group [s, b]>"
    with pytest.raises(ArgumentError, match="Choose one"):
        sym.relu(parts)


def test_weights_take_their_shapes_from_the_data():
    expected = [(5, 3, 4), (2, 12), (2,), (2,), (2,)], [(5, 2)], [(2,), (2,)]
    assert network().infer_shape(a=(5, 3, 4)) == network().infer_shape((5, 3, 4)) == expected
    assert (sym.var("x", shape=(2, 1), dtype="float16") + b).infer_shape(b=(3,))[1] == [(2, 3)]


def test_inference_says_what_is_missing_or_wrong():
    assert network().infer_shape_partial()[1] == [()]
    with pytest.warns(UserWarning, match="shape of a, fc_weight"):
        assert network().infer_shape() == (None, None, None)
    with pytest.raises(ShapeError, match="'fc'"):
        network().infer_shape(a=(5, 3), fc_weight=(2, 4))
    with pytest.raises(ArgumentError, match="no input 'data'"):
        network().infer_shape(data=(5, 3))


def test_types_are_inferred_without_shapes():
    half, single = np.float16, np.float32
    assert network().infer_type(a=half) == ([half, half, half, single, single], [half], [single, single])


@pytest.mark.parametrize(
    "symbol",
    [
        a.astype("int32"),
        a.argmax(1),
        a.shape_array(),
        a.one_hot(2, dtype="int8"),
        a.topk(ret_typ="both"),
        a.topk(ret_typ="value"),
        sym.where(a.astype("int32"), a, a),
        sym.random.multinomial(a),
        sym.amp_multicast(a, a.astype("float16"), num_outputs=2),
        a + sym.ones(1, "float64"),
    ],
)
def test_inferred_types_are_those_that_running_gives(symbol):
    results = symbol.eval(a=nd.full((2, 2), 0.5, dtype="float64"))
    assert symbol.infer_type(a="float64")[1] == [result.dtype for result in results]


def test_calling_composes_a_copy():
    difference = a - b
    composed = difference(b=a * 3, name="composed")
    assert (composed.name, difference.list_arguments()) == ("composed", ["a", "b"])
    assert composed.eval(a=nd.array([2]))[0].asscalar() == -4
    with pytest.raises(ArgumentError, match="needs an array for b"):
        difference.eval(a=nd.array([2]))


def test_symbols_and_arrays_do_not_mix():
    for mix in lambda x: a + x, lambda x: x + a, lambda x: sym.dot(a, x), lambda x: nd.dot(x, a):
        with pytest.raises(TraceError, match=r"sym\.var"):
            mix(nd.ones(1))


@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s)), lambda s: sym.load_json(s.tojson())]
)
def test_deep_graphs_can_be_cloned(clone):
    total = a
    for _ in range(1500):
        total += 1
    assert clone(total).eval(a=nd.zeros(1))[0].asscalar() == 1500


def test_attribute_scopes_nest_and_reach_every_kind_of_node():
    with AttrScope(lr_mult="2", __tag__="outer", group="4"), AttrScope(__tag__="inner"):
        own = sym.var("own", lr_mult=3)
        total = sym.FullyConnected(own, num_hidden=1, name="fc") + 1
    assert own.list_attr() == {"__lr_mult__": "3", "__tag__": "inner", "group": "4"}
    assert total.attr_dict()["fc_weight"] == {"__lr_mult__": "2", "__tag__": "inner"}
    assert sym.load_json(total.tojson()).attr("lr_mult") == "2"
    assert sym.var("later").list_attr() == {}
    with pytest.raises(ArgumentError, match="strings"):
        AttrScope(lr_mult=2)


def test_an_attribute_can_be_set_later():
    net = network()
    net._set_attr(wd_mult="0")
    assert net.attr_dict()["bn"] == {"__wd_mult__": "0"}


def test_the_debug_text_has_a_line_per_node():
    assert sym.relu(a, name="r").debug_str() == "a: variable\nr = relu() of a\noutputs: r_output"


def test_a_declared_size_must_fit_the_inferred_one():
    with pytest.raises(ShapeError, match=r"'w' has shape \(5, 0\), but the graph needs \(2, 3\)"):
        sym.FullyConnected(a, sym.var("w", shape=(5, 0)), num_hidden=2).infer_shape(a=(1, 3))


def test_zeros_stay_empty_where_nothing_gives_their_size():
    (joined,) = sym.concat(a, sym.zeros((0, 2)), dim=0).eval(a=nd.ones((3, 2)))
    assert joined.shape == (3, 2)
