"""Graphs and parameters that MXNet saved in NumPy mode, and those that are written for it."""

import gzip
import json
import re
import struct
from pathlib import Path

import numpy
import pytest

from gluonlike import autograd, gluon, init, nd, nn, np, npx, sym
from gluonlike.core.dispatch import as_list
from gluonlike.errors import FormatError, MXNetError
from tests.np.harness import Expression, arrays_for, as_ours, assert_close, with_numpy

RECORDED = json.loads(gzip.decompress((Path(__file__).parent / "recorded/graphs.json.gz").read_bytes()))

FOLLOWS_NUMPY = re.compile(
    r"(exp|expm1|cbrt|sinh?|cosh?|tanh?|sqrt|log\w*|norm)\([ij]\)|(var|std)\(i|bytes(, -1)?\)|where\(m, i"
    r"|sign\(odd|prod\(none|(sort|quantile)\(n|i \* 7|3, True\)"
)
"""MXNet gets these wrong: it truncates to integers, overflows, or mishandles NaN or an empty product."""
REFUSED = {
    "np.clip(a, 1, -1)": "a_min <= a_max",
    "np.reshape(t, (6, 4), order='F')": "expects order",
    "np.resize(a, (4, 4))": "resize_fallback",
    "np.resize(none, 2)": "resize_fallback",
    "np.unravel_index(k * 3, (2, 4))": "unravel_index_fallback",
}


def as_block(graph, count):
    names = ["data"] if count == 1 else [f"data{number}" for number in range(count)]
    return gluon.SymbolBlock(sym.load_json(json.dumps(graph)), list(map(sym.var, names)))


def run(graph, expression):
    arrays = as_ours(arrays_for(expression, "float32"))
    return as_list(as_block(graph, len(arrays))(*arrays.values()))


@pytest.mark.parametrize("expression", [each for each in RECORDED if each not in REFUSED])
def test_mxnets_graph_gives_its_results_and_can_be_saved_again(expression):
    case = RECORDED[expression]
    expected = [numpy.array(x["values"], x["dtype"]).reshape(x["shape"]) for x in case["results"]]
    if FOLLOWS_NUMPY.search(expression):
        expected = with_numpy(expression, arrays_for(expression, "float32"))
    saved_again = json.loads(sym.load_json(json.dumps(case["graph"])).tojson())
    assert_close(run(saved_again, expression), expected, 2e-3)


@pytest.mark.parametrize(("expression", "message"), REFUSED.items())
def test_a_graph_that_cannot_run_says_why(expression, message):
    with pytest.raises(MXNetError, match=message):
        run(RECORDED[expression]["graph"], expression)


def test_an_unknown_attribute_is_named():
    text = json.dumps(RECORDED["np.tril(t, -1)"]["graph"]).replace('"k"', '"depth"')
    with pytest.raises(FormatError, match="unexpected keyword argument 'depth'"):
        sym.load_json(text)


@pytest.mark.parametrize(
    "expression", ["t[m]", "np.linalg.solve(q, v)", "np.rint(odd)", "np.where(m, a, 0).std()"]
)
def test_what_mxnet_spells_otherwise_survives_an_export(expression, tmp_path):
    block, arrays = Expression(expression), arrays_for(expression, "float32")
    block(*as_ours(arrays).values())
    graph = json.loads(Path(block.export(tmp_path / "block")[0]).read_text())
    assert_close(run(graph, expression), with_numpy(expression, arrays), 1e-5)


def test_a_loaded_graph_has_gradients():
    block, a = as_block(RECORDED["np.std(t, 1)"]["graph"], 1), np.array([[[0.0], [2.0]]])
    a.attach_grad()
    with autograd.record():
        block(a).backward()
    assert a.grad.tolist() == [[[-0.5], [0.5]]]


def record_version(path):
    return struct.unpack_from("<I", path.read_bytes(), 24)[0]


def test_arrays_keep_their_shapes_in_the_records_that_mxnets_numpy_mode_reads(tmp_path):
    npx.save(path := tmp_path / "arrays", {"one": np.array(2.0), "none": np.zeros((0, 3), "int64")})
    assert record_version(path) == 0xF993FACA
    assert list(map(repr, npx.load(path).values())) == ["array(2.)", "array([], shape=(0, 3), dtype=int64)"]
    nd.save(path, np.ones(2))
    assert record_version(path) == 0xF993FAC9


class Scaled(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.dense = nn.Dense(2, weight_initializer="ones")
        self.scale = self.params.get("scale", shape=(), init=init.Constant(3))

    def hybrid_forward(self, F, x, scale):
        y = self.dense(x) * scale
        return F.np.where(y > 0, y, 0).mean()


def test_an_export_in_numpy_mode_is_marked_and_keeps_its_batch_open(tmp_path):
    (net := Scaled()).initialize()
    net.hybridize()
    net(np.ones((4, 3)))
    graph, parameters = net.export(tmp_path / "net")
    assert json.loads(Path(graph).read_text())["attrs"]["is_np_shape"] == ["int", 1]
    assert record_version(Path(parameters)) == 0xF993FACA
    loaded = gluon.SymbolBlock.imports(graph, "data", parameters)
    assert repr(loaded(np.array([[1, 2, 3], [-1, 0, 0]]))) == "array(9.)"
