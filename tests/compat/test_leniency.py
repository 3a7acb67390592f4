"""What MXNet 1.9.1 lets pass, and GluonTS relies on."""

import json

import numpy as np
import pytest

from gluonlike import Trainer, autograd, nd, nn, sym
from gluonlike.errors import ArgumentError


def test_an_operator_without_options_ignores_keywords():
    a = nd.array([1.5, -2])
    assert nd.broadcast_mul(a, a, axis=-1).asnumpy().tolist() == [2.25, 4]
    assert a.relu(axis=0).asnumpy().tolist() == [1.5, 0]
    assert nd.ones_like(a, dtype="float32").asnumpy().tolist() == [1, 1]
    assert sym.abs(sym.var("a"), axis=1).eval(a=a)[0].asnumpy().tolist() == [1.5, 2]


def test_a_graph_that_mxnet_saved_with_such_keywords_loads():
    graph = json.loads(sym.square(sym.var("a")).tojson())
    graph["nodes"][1]["attrs"] = {"axis": "-1"}
    assert sym.load_json(json.dumps(graph)).eval(a=nd.array([3]))[0].asscalar() == 9


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: np.round(a, 1), "no option 'decimals'"),
        (lambda a: nd.relu(a, dtype="int32"), "no option 'dtype'"),
        (lambda a: nd.relu(a, weight=a), "no input 'weight'"),
        (lambda a: nd.sum(a, axes=0), "no option 'axes'"),
    ],
)
def test_a_keyword_that_asks_for_another_result_is_refused(call, message):
    with pytest.raises(ArgumentError, match=message):
        call(nd.array([1.25]))


def test_numpy_rounds_an_array_as_mxnet_does():
    rounded = np.round(nd.array([1.5, 2.5, 3.4, -1]))
    assert isinstance(rounded, nd.NDArray)
    assert rounded.asnumpy().tolist() == [2, 3, 3, -1]


@pytest.mark.parametrize("hybridize", [False, True])
def test_any_id_reads_an_embedding_of_one_row(hybridize):
    embedding = nn.Embedding(1, 2, weight_initializer="ones")
    embedding.initialize()
    embedding.hybridize(hybridize)
    with autograd.record():
        rows = embedding(nd.array([0, 7, 300]))
    rows.backward()
    assert rows.asnumpy().tolist() == [[1, 1]] * 3
    assert embedding.weight.grad().asnumpy().tolist() == [[3, 3]]


def test_an_imported_block_gets_back_the_none_among_its_outputs():
    x = sym.var("x")
    block = nn.SymbolBlock([x + 1, x + 2], x)
    block._out_format = [[0], -1, 0]
    (first,), nothing, second = block(nd.zeros(1))
    assert (first.asscalar(), nothing, second.asscalar()) == (1, None, 2)


@pytest.mark.parametrize("name", ["normal", "uniform", "gamma", "negative_binomial"])
def test_a_missing_parameter_gives_missing_samples(name):
    first, second = nd.array([np.nan, 1, 1]), nd.array([1, np.nan, 1])
    samples = getattr(nd, f"sample_{name}")(first, second, shape=2)
    assert np.isnan(samples.asnumpy()).tolist() == [[True, True], [True, True], [False, False]]


@pytest.mark.parametrize("hybridize", [False, True])
def test_a_parameter_that_only_lends_its_shape_is_not_stale(hybridize):
    class Scaled(nn.HybridBlock):
        def __init__(self):
            super().__init__()
            self.scale = self.params.get("scale", shape=(1,), init="ones")
            self.unused = self.params.get("unused", shape=(1,), init="ones")

        def hybrid_forward(self, F, x, scale, unused):
            return x * scale + F.ones_like(unused * 2) + F.zeros_like(unused)

    block = Scaled()
    block.initialize()
    block.hybridize(hybridize)
    with autograd.record():
        y = block(nd.array([3]))
    y.backward()
    Trainer(block.collect_params(), "sgd", {"learning_rate": 1}).step(1)
    assert [each.asscalar() for each in (y, block.scale.data(), block.unused.data())] == [4, -2, 1]


def test_such_a_constant_can_be_written_while_recording():
    x = nd.array([1, 2])
    x.attach_grad()
    with autograd.record():
        y = nd.zeros_like(x)
        y[0] = 3 * x[1]
        y += x
    y.backward()
    assert (y.asnumpy().tolist(), x.grad.asnumpy().tolist()) == ([7, 2], [1, 4])
