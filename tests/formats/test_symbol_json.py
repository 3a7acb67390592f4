import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import basic_indices

from gluonlike import nd, sym
from gluonlike.core.operand import REGISTRY
from gluonlike.errors import FormatError, TraceError

VALUES = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
data = sym.var("data")


def variable(name, **fields):
    return {"op": "null", "name": name, "inputs": [], **fields}


def document(*nodes, heads=None, version=10901):
    versioned = {"attrs": {"mxnet_version": ["int", version]}} if version else {}
    return json.dumps({"nodes": nodes, "heads": heads or [[len(nodes) - 1, 0]], **versioned})


def relu(*inputs, **fields):
    return {"op": "relu", "name": "r", "inputs": inputs, **fields}


def reloaded(symbol):
    text = symbol.tojson()
    assert all(node["op"] == "null" or REGISTRY[node["op"]].in_mxnet for node in json.loads(text)["nodes"])
    return sym.load_json(text)


def test_the_document_is_the_one_that_mxnet_writes():
    vectors = [sym.var(name) for name in "gbmv"]
    net = sym.concat(sym.BatchNorm(data, *vectors, fix_gamma=False, name="bn"), data, name="c")
    assert json.loads(net.tojson()) == {
        "nodes": [
            *map(variable, ["data", "g", "b", "m", "v"]),
            {
                "op": "BatchNorm",
                "name": "bn",
                "attrs": {"fix_gamma": "False"},
                "inputs": [[0, 0, 0], [1, 0, 0], [2, 0, 0], [3, 0, 1], [4, 0, 1]],
            },
            {"op": "Concat", "name": "c", "attrs": {"num_args": "2"}, "inputs": [[5, 0, 0], [0, 0, 0]]},
        ],
        "arg_nodes": [0, 1, 2, 3, 4],
        "node_row_ptr": [0, 1, 2, 3, 4, 5, 8, 9],
        "heads": [[6, 0, 0]],
        "attrs": {"mxnet_version": ["int", 10901]},
    }


def test_names_and_annotations_survive_a_file(tmp_path):
    name = 'größe "\\\n'
    sym.relu(sym.var(name, shape=(0, 2), dtype="float16"), attr={"__note__": "x"}).save(tmp_path / "g.json")
    loaded = sym.load(tmp_path / "g.json")
    assert loaded.attr_dict()[name] == {"__shape__": "(0, 2)", "__dtype__": "2"}
    assert loaded.attr("__note__") == "x"


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(key=basic_indices(VALUES.shape, allow_newaxis=True))
def test_basic_indexing_is_written_with_operators_of_mxnet(key):
    expected = np.atleast_1d(VALUES[key])
    (result,) = reloaded(data[key if isinstance(key, tuple) else (key,)]).eval(data=nd.array(VALUES))
    np.testing.assert_array_equal(result.asnumpy(), expected, strict=True)


@pytest.mark.parametrize(
    "key",
    [
        lambda i: np.s_[i, 1:],
        lambda i: np.s_[None, :, i],
        lambda i: np.s_[..., i],
        lambda i: np.s_[i, i[:1, ...], ::2],
    ],
)
def test_arrays_of_indices_are_written_with_operators_of_mxnet(key):
    indices = np.array([2, -1, 0])
    (result,) = reloaded(data[key(sym.var("i"))]).eval(data=nd.array(VALUES), i=nd.array(indices))
    np.testing.assert_array_equal(result.asnumpy(), VALUES[key(indices)], strict=True)


@pytest.mark.parametrize("key", [np.s_[:], np.s_[1], np.s_[1, 2, 3], np.s_[None, ::-2, -1, ...]], ids=str)
def test_assignment_is_written_with_operators_of_mxnet(key):
    copy, expected = data.copy(), VALUES.copy()
    copy[key] = expected[key] = -1
    np.testing.assert_array_equal(reloaded(copy).eval(data=nd.array(VALUES))[0].asnumpy(), expected)


def test_the_last_replacement_keeps_the_name_and_all_names_differ():
    symbol = data[None, 0, 1:]
    names = [node["name"] for node in json.loads(symbol.tojson())["nodes"]]
    assert names[-1] == symbol.name
    assert len(set(names)) == len(names) == 4


def test_what_mxnet_cannot_express_is_refused():
    with pytest.raises(TraceError, match="gather_nd"):
        data[sym.var("i"), :, sym.var("j")].tojson()


def test_mixed_precision_casts_are_left_out_by_default():
    symbol = sym.relu(sym.amp_cast(data, dtype="float16"), name="r")
    assert "amp_cast" not in symbol.tojson()
    assert "amp_cast" in symbol.tojson(remove_amp_cast=False)


def test_files_without_a_version_are_upgraded():
    text = document(
        *map(variable, ["data", "bn_gamma", "bn_beta"]),
        {
            "op": "BatchNorm",
            "name": "bn",
            "param": {"eps": "0.5"},
            "attr": {"lr_mult": "2", "gamma_wd_mult": "0"},
            "inputs": [[0, 0], [1, 0], [2, 0]],
            "backward_source_id": -1,
        },
        {"op": "argmax", "name": "top", "param": {"axis": "-1"}, "inputs": [[3, 0]]},
        version=None,
    )
    symbol = sym.load_json(text)
    attributes = symbol.attr_dict()
    assert symbol.list_auxiliary_states() == ["bn_moving_mean", "bn_moving_var"]
    assert attributes["bn"] == {"eps": "0.5", "__lr_mult__": "2"}
    assert attributes["bn_gamma"]["__wd_mult__"] == "0"
    assert attributes["bn_moving_var"]["__init__"] == '["one", {}]'
    assert symbol.infer_shape(data=(4, 3))[1] == [(1,)]


@pytest.mark.parametrize("spelling", ["(2, 1)", "[2,1]", "(2,1,)", "(2L, 1L)"])
def test_every_spelling_of_a_tuple_is_read(spelling):
    tile = {"op": "tile", "name": "t", "attr": {"reps": spelling}, "inputs": [[0, 0, 0]]}
    assert sym.load_json(document(variable("x"), tile)).infer_shape(x=(3, 4))[1] == [(6, 4)]


def test_users_may_come_before_their_inputs():
    symbol = sym.load_json(document(relu([1, 0]), variable("x"), heads=[[0, 0]]))
    assert symbol.eval(x=nd.array([-1, 2]))[0].asnumpy().tolist() == [0, 2]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "empty"),
        ('{"nodes": [', "cut short"),
        ("[" * 100_000, "not JSON"),
        ("\x12\x01\0\0", "holds arrays"),
        ("[]", "no list of nodes"),
        ('{"nodes": [], "heads": []}', "no outputs"),
        (document({"op": "relu"}), "node 0 lacks"),
        (document(relu([0, 0])), "'r' depends on itself"),
        (document(relu([1, 0])), "none of its 1 nodes"),
        (document(variable("x"), relu([-1, 0])), "none of its 2 nodes"),
        (document(variable("x"), relu([0, 1])), "output 1 of node 'x'"),
        (document(variable("x"), relu([0, 0], [0, 0])), "at node 'r', relu expects the inputs"),
        (document(variable("x"), relu([0, 0], op="tile", attrs={"reps": "two"})), "reps"),
        (document(variable("x", attrs={"__lr_mult__": 1})), "not all strings"),
        (document(relu(op="Zig"), relu(op="_view"), relu(op="Zag")), "does not have: Zag, Zig, _view"),
    ],
    ids=lambda value: value[:30],
)
def test_a_damaged_file_is_named_with_its_fault(text, fault, tmp_path):
    path = tmp_path / "broken-symbol.json"
    path.write_text(text)
    with pytest.raises(FormatError, match=rf"broken-symbol\.json.*{fault}"):
        sym.load(path)


def test_the_shapes_in_a_published_graph_are_those_of_its_checkpoint(real_data):
    folder = real_data / "checkpoints"
    symbol = reloaded(sym.load(folder / "plate_small-symbol.json"))
    stored = {key: array.shape for key, array in nd.load(folder / "plate_small-0000.params").items()}
    with np.load(folder / "plate_small-ref.npz") as reference:
        arguments, outputs, _ = symbol.infer_shape(data=reference["data"].shape)
        assert outputs == [reference[f"out{index}"].shape for index in range(6)]
    inferred = {f"arg:{name}": shape for name, shape in zip(symbol.list_arguments(), arguments, strict=True)}
    del inferred["arg:data"]
    assert inferred.items() <= stored.items()
