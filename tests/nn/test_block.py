import copy
import pickle

import numpy as np
import pytest

from gluonlike import autograd, init, nd, nn
from gluonlike.errors import ArgumentError, MXNetError, ShapeError


def mlp(kind=nn.HybridSequential):
    net = kind(prefix="net_")
    with net.name_scope():
        net.add(nn.Dense(3, in_units=2), nn.Dense(1, in_units=3))
    net.initialize(init.One())
    return net


def test_collect_params_matches_the_start_of_names():
    assert list(mlp().collect_params("weight")) == []
    assert list(mlp().collect_params(".*weight")) == ["net_dense0_weight", "net_dense1_weight"]


def test_a_sequence_is_indexed_and_sliced_like_a_list():
    net = mlp(nn.Sequential)
    assert (len(net), net[-1].name, list(net[:1])) == (2, "net_dense1", [net[0]])
    assert net[:1](nd.ones((1, 2))).asnumpy().tolist() == [[2, 2, 2]]


def test_replacing_an_attribute_replaces_what_is_collected():
    block = nn.Block(prefix="b_")
    block.first, block.second = nn.Dense(1, prefix="x_"), nn.Dense(1, prefix="y_")
    block.second.weight = block.first.weight
    assert set(block.collect_params()) == {"x_weight", "x_bias", "y_bias"}
    block.first = None
    del block.second.bias
    assert list(block._collect_params_with_prefix()) == ["second.weight"]


def test_blocks_in_a_plain_list_get_a_warning():
    block = nn.Block()
    block.layers = [nn.Dense(1)]
    with pytest.warns(UserWarning, match="keeps blocks in 'layers'"):
        block.collect_params()


def test_a_forgotten_super_init_is_named():
    class Careless(nn.Block):
        def __init__(self):
            self.dense = nn.Dense(1)

    with pytest.raises(MXNetError, match=r"Careless must call super\(\).__init__\(\)"):
        Careless()


@pytest.mark.parametrize("hybridize", [False, True])
def test_hooks_see_real_arrays_on_every_call(hybridize):
    net, seen = mlp(), []
    net.hybridize(hybridize)
    net(nd.ones((1, 2)))
    with (
        net[1].register_forward_pre_hook(lambda block, inputs: seen.append(inputs[0].sum().asscalar())),
        net[1].register_forward_hook(lambda block, inputs, output: seen.append(-output.asscalar())),
    ):
        net(nd.ones((1, 2)))
        net(nd.ones((1, 2)) * 2)
    net(nd.ones((1, 2)))
    assert seen == [6, -6, 12, -12]


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize("hybridize", [False, True])
def test_an_error_names_the_innermost_block_once(hybridize, warm):
    net = mlp()
    net.hybridize(hybridize)
    if warm:
        net(nd.ones((1, 2)))
    with pytest.raises(
        ShapeError, match=r"^Dense 'net_dense0': FullyConnected expects 2 features, but got 5"
    ):
        net(nd.ones((1, 5)))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_of_a_hybridized_block_trains_on_its_own(clone):
    net, x = mlp(), nd.ones((1, 2))
    net.hybridize()
    net(x)
    twin = clone(net)
    twin[1].weight.set_data(nd.full((1, 3), 2))
    with autograd.record():
        y = twin(x)
    y.backward()
    assert (y.asscalar(), net(x).asscalar()) == (12, 6)
    assert twin[0].bias.grad().asnumpy().tolist() == [2, 2, 2]
    assert net[0].bias.grad().asnumpy().tolist() == [0, 0, 0]


def test_half_precision_leaves_batch_normalization_in_single():
    net = nn.HybridSequential()
    net.add(nn.Dense(2), nn.BatchNorm())
    net.cast("float16")
    assert (net[0].weight.dtype, net[1].gamma.dtype) == (np.float16, np.float32)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.Dense(0), "units to be a positive integer"),
        (lambda: nn.Dropout(1.5), "between 0 and 1"),
        (lambda: nn.Conv2D(2, (1, 1, 1)), "kernel_size for 2 axes"),
        (lambda: nn.Conv2D(3, 1, groups=2), "into 2 groups"),
        (lambda: nn.Conv1D(1, 1, layout="NCHW"), "layout"),
        (lambda: nn.Lambda("no_such_operator"), "no_such_operator"),
        (lambda: nn.Sequential().add([nn.Dense(1)]), "expects a Block"),
    ],
)
def test_bad_options_are_refused_at_construction(make, message):
    with pytest.raises(ArgumentError, match=message):
        make()


@pytest.mark.parametrize("container", [nn.Sequential, nn.HybridSequential])
def test_layers_passed_to_a_constructor_are_sent_to_add(container):
    with pytest.raises(MXNetError, match=r"prefix, but got Dense\. Add layers with add"):
        container(nn.Dense(2), nn.Dense(3))
