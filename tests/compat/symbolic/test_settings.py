"""A parameter's settings on the way from a block to a symbol, a module, a file and back."""

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, init, nd, nn, sym

ONES = nd.ones((1, 1))


class Tuned(nn.HybridBlock):
    """The sum of its parameters, so that each has the gradient 1."""

    def __init__(self):
        super().__init__(prefix="")
        self.slow = self.params.get("slow_weight", shape=(1,), init=init.Constant(3), lr_mult=0.5, wd_mult=0)
        self.decaying = self.params.get("decaying_weight", shape=(1,), init="ones", wd_mult=2)
        self.frozen = self.params.get("frozen_weight", shape=(1,), init=init.Constant(5), grad_req="null")
        self.constant = self.params.get_constant("constant", [7])

    def hybrid_forward(self, F, x, slow, decaying, frozen, constant):
        return F.broadcast_add(x, slow + decaying + frozen + constant)


STEP = {"learning_rate": 0.1, "wd": 0.5}
STEPPED = {"slow_weight": 3 - 0.05, "decaying_weight": 1 - 0.1 * (1 + 1), "frozen_weight": 5, "constant": 7}


def bound(symbol, dtype="float32", **options):
    module = mx.mod.Module(symbol, label_names=None)
    module.bind([mx.io.DataDesc("data", (1, 1), dtype)], **options)
    return module


def stepped(module, optimizer="sgd"):
    module.init_params()
    module.init_optimizer(optimizer=optimizer, optimizer_params=STEP)
    module.forward_backward(mx.io.DataBatch([ONES]))
    module.update()
    return {name: array.asscalar() for name, array in module.get_params()[0].items()}


def exported(block, folder):
    block.initialize()
    block.hybridize()
    block(ONES)
    return block.export(folder / "model")


@pytest.fixture(params=["called", "exported", "exported twice"])
def tuned(request, tmp_path):
    if request.param == "called":
        return Tuned()(sym.var("data"))
    graph, arrays = exported(Tuned(), tmp_path)
    if request.param == "exported twice":
        graph, _ = exported(nn.SymbolBlock.imports(graph, "data", arrays), tmp_path)
    return sym.load(graph)


@pytest.mark.parametrize("initializer", [init.Uniform(), None])
def test_a_module_initializes_as_the_layer_says(initializer):
    layer = nn.Dense(2, weight_initializer="ones", bias_initializer=init.Constant(3), dtype="float64")
    module = bound(layer(sym.var("data")), "float64")
    module.init_params(initializer, allow_missing=True)
    values = module.get_params()[0]
    np.testing.assert_array_equal(values[layer.bias.name].asnumpy(), [3.0, 3.0], strict=True)
    np.testing.assert_array_equal(values[layer.weight.name].asnumpy(), [[1.0], [1.0]], strict=True)


@pytest.mark.parametrize("by_name", [True, False])
def test_a_module_trains_as_the_block_says(tuned, by_name):
    assert stepped(bound(tuned), "sgd" if by_name else mx.optimizer.SGD(**STEP)) == pytest.approx(STEPPED)


def test_a_symbol_block_trains_as_the_block_says(tuned):
    block = nn.SymbolBlock(tuned, sym.var("data"))
    block.initialize()
    with autograd.record():
        block(ONES).backward()
    mx.Trainer(block.collect_params(), "sgd", STEP).step(1)
    values = {name: each.data().asscalar() for name, each in block.collect_params().items()}
    assert values == pytest.approx(STEPPED)


def test_bind_can_thaw_a_parameter():
    module = bound(Tuned()(sym.var("data")), grad_req={"frozen_weight": "write"})
    assert stepped(module) == pytest.approx(STEPPED | {"frozen_weight": 5 - 0.1 * (1 + 2.5)})


def test_a_setting_that_changes_reaches_the_next_symbol():
    block = Tuned()
    block(sym.var("data"))
    block.slow.lr_mult, block.decaying.grad_req, block.frozen.init = 2, "null", "zeros"
    changed = {"slow_weight": 3 - 0.2, "decaying_weight": 1, "frozen_weight": 0}
    assert stepped(bound(block(sym.var("data")))) == pytest.approx(STEPPED | changed)


def test_an_array_of_constants_reaches_a_module_but_not_an_exported_graph(tmp_path):
    layer = nn.Dense(2, bias_initializer=init.Constant(nd.array([12345, 2])))
    module = bound(layer(sym.var("data")))
    module.init_params()
    assert module.get_params()[0][layer.bias.name].asnumpy().tolist() == [12345, 2]
    assert "12345" not in sym.load(exported(layer, tmp_path)[0]).tojson()


def test_an_array_that_a_block_captures_is_not_trained_after_export(tmp_path):
    offset = nd.array([2])
    graph, arrays = exported(nn.HybridLambda(lambda F, x: x + offset), tmp_path)
    (parameter,) = nn.SymbolBlock.imports(graph, "data", arrays).collect_params().values()
    assert parameter.grad_req == "null"


@pytest.mark.parametrize(("sparse_grad", "unread"), [(True, 1), (False, 1 - 0.1 * 0.5)])
def test_a_module_leaves_the_unread_rows_of_a_sparse_embedding(sparse_grad, unread):
    layer = nn.Embedding(2, 1, weight_initializer="ones", sparse_grad=sparse_grad)
    module = bound(layer(sym.var("data")))
    module.init_params()
    module.init_optimizer(optimizer_params=STEP)
    module.forward_backward(mx.io.DataBatch([ONES]))
    module.update()
    assert module.get_params()[0][layer.weight.name].asnumpy().ravel() == pytest.approx([unread, 0.85])


def test_a_graph_loads_without_the_class_of_its_initializer():
    weight = sym.var("weight", shape=(1,), init='["elsewhere", {}]')
    block = nn.SymbolBlock(sym.broadcast_add(sym.var("data"), weight), sym.var("data"))
    block.initialize(init.Constant(4))
    assert block(ONES).asscalar() == 5


def test_load_beats_the_initializers_of_the_parameters_that_it_holds():
    layer = nn.BatchNorm(in_channels=1, prefix="")
    load = init.Load({"gamma": nd.array([2]), "running_var": nd.array([3])})
    expected = {"gamma": 2, "beta": 0, "running_mean": 0, "running_var": 3}
    module = bound(layer(sym.var("data")))
    module.init_params(load)
    assert {name: each.asscalar() for part in module.get_params() for name, each in part.items()} == expected
    layer.initialize(load)
    assert {name: each.data().asscalar() for name, each in layer.params.items()} == expected
