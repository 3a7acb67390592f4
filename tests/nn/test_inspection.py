"""Summaries, operator hooks, and saving a model with its outline. Names and counts are MXNet 1.9.1's."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import autograd, nd, nn, rnn

X = nd.arange(50).reshape(2, 1, 5, 5) / 50


def model(last=nn.Dense):
    net = nn.HybridSequential(prefix="n_")
    with net.name_scope():
        net.add(nn.Conv2D(3, 3), nn.BatchNorm(), nn.Dense(4, activation="relu"), nn.Dense(4))
        net.add(last(4, params=net[3].params))
    net.initialize()
    return net


@pytest.mark.parametrize("hybridize", [False, True])
def test_summary_counts_shared_and_frozen_parameters(hybridize, capsys):
    net = model()
    net.hybridize(hybridize)
    with autograd.record():
        net.summary(X)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[3:10] == [
        "Input (2, 1, 5, 5) 0",
        "Conv2D-1 (2, 3, 3, 3) 30",
        "BatchNorm-2 (2, 3, 3, 3) 12",
        "Activation-3 (2, 4) 0",
        "Dense-4 (2, 4) 112",
        "Dense-5 (2, 4) 20",
        "Dense-6 (2, 4) 20",
    ]
    assert [int(line.split()[-1]) for line in lines[12:17]] == [194, 188, 6, 20, 174]
    assert not net[1].running_mean.data().asnumpy().any()
    assert not net[0]._forward_hooks


def test_summary_shows_nested_shapes(capsys):
    layer = rnn.LSTM(3)
    layer.initialize()
    layer.summary(nd.ones((2, 1, 4)), layer.begin_state(1))
    assert "LSTM-1 (2, 1, 3), [(1, 1, 3), (1, 1, 3)] 108" in " ".join(capsys.readouterr().out.split())


def test_an_op_hook_sees_each_result_and_leaves_training_alone():
    seen, gradients = {}, []
    net = model()
    net.hybridize()
    for hook in (lambda name, op, array: seen.update({name: (op, array)})), None:
        net.register_op_hook(hook)
        with autograd.record():
            y = net(X)
        y.backward()
        gradients.append(net[0].weight.grad().asnumpy())
    layers = ["conv0", "batchnorm0", "dense0", "dense0_relu", "dense1", "dense2"]
    assert list(seen) == [f"n_{layer}_fwd_output" for layer in layers]
    operator, array = seen["n_conv0_fwd_output"]
    assert operator == "Convolution"
    assert_allclose(array.asnumpy(), net[0](X).asnumpy(), atol=1e-6)
    assert_allclose(*gradients, atol=1e-6)
    assert gradients[0].any()


def test_an_op_hook_can_see_inputs_too():
    names = []
    net = model()
    net.hybridize()
    net.register_op_hook(lambda name, *_: names.append(name), monitor_all=True)
    net(X)
    assert names[:4] == [f"n_conv0_fwd_{role}" for role in ("data", "weight", "bias", "output")]


def test_load_needs_a_model_that_is_built_the_same_way(tmp_path):
    class Other(nn.Dense):
        pass

    saved, loaded = model(), model()
    expected = saved(X)
    saved.save(tmp_path / "net")
    loaded.load(tmp_path / "net")
    assert_array_equal(loaded(X).asnumpy(), expected.asnumpy())
    with pytest.raises(nn.CheckpointError, match=r"has dense6 where .* has other6"):
        model(Other).load(tmp_path / "net")
    (tmp_path / "net-model.json").write_text("[]")
    with pytest.raises(ValueError, match=r"net-model.json' is not a file from Block.save"):
        loaded.load(tmp_path / "net")


def test_optimize_for_prepares_an_export(tmp_path):
    net = model()
    net.optimize_for(X)
    graph, parameters = net.export(tmp_path / "net")
    assert_allclose(
        nn.SymbolBlock.imports(graph, "data", parameters)(X).asnumpy(), net(X).asnumpy(), atol=1e-6
    )


def test_infer_type_refuses_inputs_of_another_type():
    layer = nn.Dense(2)
    layer.infer_type(X)
    with pytest.raises(mx.MXNetError, match="float64"):
        layer.infer_type(X.astype("float64"))


def test_hybridize_passes_on_only_the_options_that_were_chosen():
    seen = []

    class Child(nn.Identity):
        def hybridize(self, active=True, **options):
            seen.append(options)

    net = nn.HybridSequential()
    net.add(Child())
    net.hybridize()
    net.hybridize(static_alloc=True)
    assert seen == [{}, {"static_alloc": True}]


def test_sync_batch_norm_trains_on_one_device_and_refuses_several():
    x = nd.array([0, 6]).reshape(2, 1, 1, 1)
    alone, shared = nn.SyncBatchNorm(num_devices=1), nn.SyncBatchNorm(num_devices=2)
    for layer in alone, shared:
        layer.initialize()
    with autograd.record():
        assert_allclose(alone(x).asnumpy().ravel(), [-1, 1], 1e-5)
        with pytest.raises(ValueError, match="cannot pool statistics over 2 devices"):
            shared(x)
    assert_allclose(alone.running_var.data().asnumpy(), [1.8], 1e-6)
    assert_allclose(shared(x).asnumpy(), x.asnumpy(), 1e-5)


def test_batch_norm_relu():
    layer = nn.BatchNormReLU()
    layer.initialize()
    with autograd.record():
        assert_allclose(layer(nd.array([[0], [6]])).asnumpy().ravel(), [0, 1], 1e-5)
    assert_allclose(layer.running_mean.data().asnumpy(), [0.3], 1e-6)


def test_an_imported_sync_batch_norm_stays_in_single_precision():
    block = nn.SymbolBlock(nn.SyncBatchNorm()(mx.sym.var("data")), mx.sym.var("data"))
    block.cast("float16")
    assert {str(parameter.dtype) for parameter in block.params.values()} == {"float32"}
