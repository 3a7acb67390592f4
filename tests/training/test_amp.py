import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import Trainer, autograd, nd, nn, rnn, sym
from gluonlike.core.precision import set_default_policy, using_policy
from gluonlike.errors import ArgumentError
from gluonlike.nd import FullyConnected
from gluonlike.training import amp
from tests.training.scenarios import small_network, values, weights


@pytest.fixture(autouse=True)
def back_to_float32(monkeypatch):
    monkeypatch.setattr(amp, "_amp_initialized", False)
    yield
    set_default_policy(None)


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 1),
        ({"fp32_ops": ["FullyConnected"]}, 1.0001),
        ({"conditional_fp32_ops": [("FullyConnected", "num_hidden", [1])]}, 1.0001),
    ],
)
def test_products_round_to_float16_and_return_float32(hybridize, options, expected):
    amp.init(**options)
    layer = nn.Dense(1)
    layer.initialize(mx.init.One())
    layer.hybridize(hybridize)
    assert_array_equal(layer(nd.array([[1.0001]])).asnumpy(), np.float32([[expected]]), strict=True)
    assert layer.weight.dtype == np.float32


def scaled_backward(net, trainer, factor):
    with autograd.record(), amp.scale_loss(net(nd.array(values(0, 2, 3))) * factor, trainer) as scaled:
        scaled.backward()


@pytest.mark.parametrize("unscale", [False, True])
def test_scaling_keeps_gradients_too_small_for_float16(unscale):
    def trained(mixed):
        net = small_network(mx)
        trainer = Trainer(net.collect_params(), "sgd", {"learning_rate": 1e7})
        if mixed:
            amp.init()
            amp.init_trainer(trainer)
            scaled_backward(net, trainer, 1e-8)
        else:
            with autograd.record():
                (net(nd.array(values(0, 2, 3))) * 1e-8).backward()
        if mixed and unscale:
            amp.unscale(trainer)
            assert_allclose(net[1].bias.grad().asnumpy(), 2e-8, rtol=2e-3)
        trainer.step(1)
        return weights(net)

    assert_allclose(trained(False), trained(True), atol=2e-3)


def test_an_overflow_skips_the_step_and_halves_the_saved_scale():
    amp.init()
    net = small_network(mx)
    trainer, resumed, before = *(Trainer(net.collect_params(), "adam") for _ in range(2)), weights(net)
    amp.init_trainer(trainer)
    scaled_backward(net, trainer, 100)
    trainer.step(1)
    assert_array_equal(weights(net), before)
    resumed.set_states(trainer.get_states())
    with amp.scale_loss([nd.ones(1)], resumed) as (scaled,):
        assert scaled.asscalar() == 2**15


def test_the_scale_doubles_after_a_long_run():
    scaler = amp.LossScaler(loss_scale=8, finite_steps=1998)
    assert [(scaler.accept([nd.ones(1)]), scaler.loss_scale) for _ in range(3)] == [
        (True, 8),
        (True, 16),
        (True, 16),
    ]


def test_mistakes_are_named():
    with pytest.raises(ArgumentError, match="'float16' or 'bfloat16'"):
        amp.init("int8")
    with pytest.raises(ArgumentError, match="no operator 'Dense'"):
        amp.init(target_precision_ops=["Dense"])
    with pytest.raises(ArgumentError, match="'units', which FullyConnected lacks"):
        amp.init(conditional_fp32_ops=[("FullyConnected", "units", [1])])
    with pytest.raises(ArgumentError, match="first call hybridize"):
        amp.convert_hybrid_block(nn.Dense(1))
    with pytest.raises(ArgumentError, match="no such nodes"):
        amp.convert_model(sym.var("x"), {}, {}, excluded_sym_names=["fc"])
    with pytest.raises(ArgumentError, match="init_trainer"):
        amp.unscale(Trainer([], "sgd"))


FINE, ROUNDED = 1 + 2**-9, 1.0
"""A number that float16 holds, and what bfloat16 makes of it."""


def one_unit():
    layer = nn.Dense(1, in_units=1, prefix="dense_")
    layer.initialize(mx.init.One())
    return layer


def imported(folder, block, **options):
    symbol_file, param_file = block.export(folder / "net", **options)
    return nn.SymbolBlock.imports(symbol_file, "data", param_file)


def test_the_policy_reaches_whatever_was_made_before_it(tmp_path):
    x, ones = nd.array([[FINE]]), nd.ones((1, 1))
    eager, compiled = one_unit(), one_unit()
    compiled.hybridize()
    compiled(x)
    loaded = imported(tmp_path, compiled)
    bound = sym.FullyConnected(sym.var("x"), sym.var("w"), num_hidden=1, no_bias=True).bind(
        mx.cpu(), {"x": x, "w": ones}
    )

    class Branching(nn.HybridBlock):
        def hybrid_forward(self, F, x):
            return F.contrib.cond(x.sum() > 0, lambda: F.FullyConnected(x, ones, None, 1, True), lambda: x)

    branching = Branching()
    branching.hybridize()

    def results():
        arrays = [block(x) for block in (eager, compiled, loaded, branching)]
        arrays += bound.forward()[0], FullyConnected(x, ones, num_hidden=1, no_bias=True)
        assert all(array.dtype == np.float32 for array in arrays)
        return [array.asscalar() for array in arrays]

    assert results() == [FINE] * 6
    for dtype, expected in ("bfloat16", ROUNDED), ("float16", FINE), ("bfloat16", ROUNDED):
        amp.init(dtype)
        assert results() == [expected] * 6


def test_init_serves_all_threads_and_outlasts_a_scope():
    layer, found = one_unit(), []
    with using_policy(amp.policy_for("float16")):
        amp.init("bfloat16")
        thread = threading.Thread(target=lambda: found.append(layer(nd.array([[FINE]])).asscalar()))
        thread.start()
        thread.join()
        found.append(layer(nd.array([[FINE]])).asscalar())
    assert [*found, layer(nd.array([[FINE]])).asscalar()] == [ROUNDED, FINE, ROUNDED]


def test_eager_prediction_follows_a_changed_weight():
    amp.init("bfloat16")
    layer = one_unit()
    assert layer(nd.ones((1, 1))).asscalar() == 1
    layer.weight.data()[:] = 3
    assert layer(nd.ones((1, 1))).asscalar() == 3


@pytest.mark.parametrize("hybridize", [False, True])
def test_recurrent_layers_are_covered_but_their_lengths_are_not_rounded(hybridize):
    amp.init("bfloat16")
    layer = rnn.RNN(1, activation="relu", input_size=1, use_sequence_length=True)
    layer.initialize(mx.init.Zero())
    layer.l0_i2h_weight.set_data(nd.ones((1, 1)))
    layer.hybridize(hybridize)
    with autograd.record():
        output = layer(nd.full((260, 1, 1), FINE), sequence_length=nd.array([257]))
    output.backward()
    assert_array_equal(output.asnumpy().ravel(), np.float32([ROUNDED] * 257 + [0] * 3), strict=True)
    assert layer.l0_i2h_weight.grad().asscalar() == 256  # The nearest to 257.


def test_casts_fuse_into_the_products_around_them():
    amp.init("bfloat16")
    net = nn.HybridSequential()
    net.add(nn.Conv2D(8, 3), nn.BatchNorm(), nn.Activation("relu"), nn.Conv2D(8, 1, use_bias=False))
    net.initialize()
    net.hybridize()
    net(nd.ones((1, 4, 6, 6)))
    first, second = (line for line in net.explain().splitlines() if "convolve" in line)
    assert "relu Cast]" in first
    assert "fused[convolve Cast]" in second


@pytest.mark.parametrize("cast_optional_params", [False, True])
def test_a_converted_block_is_mixed_by_itself_and_can_be_saved(tmp_path, cast_optional_params):
    net, x = nn.HybridSequential(), nd.array([[FINE]])
    net.add(one_unit(), nn.BatchNorm(epsilon=0))
    net[1].initialize()
    net.hybridize()
    net(x)
    mixed = amp.convert_hybrid_block(net, "bfloat16", cast_optional_params=cast_optional_params)
    types = {name: each.dtype.name for name, each in mixed.collect_params().items()}
    narrow = {name for name, dtype in types.items() if dtype == "bfloat16"}
    assert narrow == ({"dense_weight", "dense_bias"} if cast_optional_params else set())
    assert imported(tmp_path, mixed, remove_amp_cast=False)(x).asscalar() == ROUNDED
    assert imported(tmp_path, mixed)(x).asscalar() == (ROUNDED if cast_optional_params else FINE)
    assert (mixed(x).asscalar(), net(x).asscalar()) == (ROUNDED, FINE)
    assert mixed(nd.ones((3, 1))).shape == (3, 1)
    exempt = amp.convert_hybrid_block(net, "bfloat16", excluded_sym_names=["dense_fwd"])
    assert exempt(x).asscalar() == FINE


def test_export_writes_the_policys_casts_only_if_asked(tmp_path):
    layer, x = one_unit(), nd.array([[FINE]])
    layer.hybridize()
    with using_policy(amp.policy_for("bfloat16")):
        layer(x)
        plain, mixed = imported(tmp_path, layer), imported(tmp_path, layer, remove_amp_cast=False)
    assert (plain(x).asscalar(), mixed(x).asscalar()) == (FINE, ROUNDED)


@pytest.mark.parametrize("cast_optional_params", [False, True])
def test_a_converted_model_binds_and_converts_inside_loops(cast_optional_params):
    def step(row, states):
        return sym.FullyConnected(row, sym.var("inner"), num_hidden=1, no_bias=True), states

    data = sym.var("data")
    looped, _ = sym.contrib.foreach(step, data.expand_dims(0), [])
    model = sym.Group([sym.FullyConnected(data, num_hidden=1, name="fc"), looped])
    weights = {"fc_weight": nd.ones((1, 1)), "fc_bias": nd.zeros(1), "inner": nd.ones((1, 1))}
    mixed, arguments, _ = amp.convert_model(
        model, weights, {}, "bfloat16", cast_optional_params=cast_optional_params
    )
    executor = mixed.simple_bind(mx.cpu(), data=(1, 1), inner=(1, 1))
    executor.copy_params_from(arguments)
    assert [each.asscalar() for each in executor.forward(data=nd.array([[FINE]]))] == [ROUNDED] * 2
    assert executor.arg_dict["fc_weight"].type.dtype.name == (
        "bfloat16" if cast_optional_params else "float32"
    )
    assert weights["fc_weight"].dtype == np.float32
