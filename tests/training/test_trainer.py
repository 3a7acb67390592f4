from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import Trainer, autograd, gluon, nd, nn
from gluonlike.errors import ArgumentError, AutogradError
from tests.training.scenarios import backward, small_network, weights


def parameter(name="w", value=1.0, **options):
    made = gluon.Parameter(name, shape=(2,), dtype=options.pop("dtype", "float32"))
    made.initialize(mx.init.Constant(value), **options)
    return made


def give_gradient(parameter, value, ctx=None):
    with autograd.record():
        loss = parameter.data(ctx) * value
    loss.backward()


def test_mxnets_paths_lead_to_the_same_objects():
    assert gluon.Trainer is import_module("gluonlike.gluon.trainer").Trainer is Trainer
    assert import_module("gluonlike.optimizer.sgd").SGD is type(mx.optimizer.create("sgd"))
    assert gluon.model_zoo.language_model is import_module("gluonlike.model_zoo.language_model")


def test_a_stale_gradient_raises_before_anything_changes():
    used, unused = parameter("a"), parameter("b")
    trainer = Trainer([used, unused], "sgd", {"learning_rate": 0.5, "wd": 1.0})
    give_gradient(used, 2)
    with pytest.raises(UserWarning, match="'b' got no gradient"):
        trainer.step(1)
    assert_array_equal(used.data(), [1, 1])
    trainer.step(4, ignore_stale_grad=True)
    assert_array_equal(used.data(), [0.25, 0.25])
    assert_array_equal(unused.data(), [1, 1])
    with pytest.raises(UserWarning, match="'a' got no gradient"):
        trainer.step(1)


def test_an_old_gradient_on_an_idle_context_is_not_summed():
    weight = parameter(ctx=[mx.cpu(0), mx.cpu(1)])
    trainer = Trainer([weight], "sgd", {"learning_rate": 1})
    give_gradient(weight, 2, mx.cpu(0))
    give_gradient(weight, 3, mx.cpu(1))
    trainer.step(1)
    give_gradient(weight, 10, mx.cpu(1))
    with pytest.raises(UserWarning, match=r"on cpu\(0\)"):
        trainer.step(1)
    trainer.step(1, ignore_stale_grad=True)
    assert_array_equal(weight.list_data(), np.full((2, 2), -14))


def test_gradients_can_change_between_allreduce_and_update():
    weight = parameter(ctx=[mx.cpu(0), mx.cpu(1)])
    trainer = Trainer([weight], "sgd", {"learning_rate": 1})
    give_gradient(weight, 2, mx.cpu(0))
    give_gradient(weight, 3, mx.cpu(1))
    with pytest.raises(AutogradError, match="allreduce_grads"):
        trainer.update(1)
    trainer.allreduce_grads()
    for gradient in weight.list_grad():
        gradient *= 4
    trainer.update(2)
    assert_array_equal(weight.list_data(), np.full((2, 2), -9))


def test_deferred_parameters_train_once_they_have_shapes():
    used, unused = nn.Dense(1, use_bias=False), nn.Dense(1, use_bias=False)
    for layer in used, unused:
        layer.initialize(mx.init.One())
    trainer = Trainer([used.weight, unused.weight], "sgd", {"learning_rate": 1})
    with autograd.record():
        loss = used(nd.array([[2, 3]]))
    loss.backward()
    with pytest.raises(UserWarning, match=unused.weight.name):
        trainer.step(1)
    trainer.step(1, ignore_stale_grad=True)
    assert_array_equal(used.weight.data(), [[-1, -2]])


@pytest.mark.parametrize(
    "change",
    [
        lambda weight: weight.reset_ctx(mx.cpu(1)),
        lambda weight: weight.cast("float64"),
        lambda weight: setattr(weight, "grad_req", "add"),
    ],
)
def test_momentum_follows_a_parameter_to_its_new_arrays(change):
    weight = parameter()
    trainer = Trainer([weight], "sgd", {"learning_rate": 1, "momentum": 0.5})
    give_gradient(weight, 2)
    trainer.step(1)
    change(weight)
    give_gradient(weight, 2)
    trainer.step(1)
    assert_array_equal(weight.data(), [-4, -4])


@pytest.mark.parametrize(("before", "after"), [("float16", "float32"), ("float32", "float16")])
def test_momentum_survives_a_cast_with_multi_precision(before, after):
    weight = parameter(dtype=before)
    trainer = Trainer([weight], "sgd", {"learning_rate": 1, "momentum": 0.5, "multi_precision": True})
    for dtype in before, after:
        weight.cast(dtype)
        give_gradient(weight, 2)
        trainer.step(1)
    assert_array_equal(weight.data(), [-4, -4])


def test_a_parameter_listed_twice_is_updated_once():
    weight = parameter()
    trainer = Trainer([weight, weight], "sgd")
    trainer.set_learning_rate(0.25)
    give_gradient(weight, 2)
    trainer.step(1)
    assert_array_equal(weight.data(), [0.5, 0.5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kvstore": "dist_async"}, "dist_async"),
        ({"compression_params": {"type": "2bit"}}, "compress"),
        ({"optimizer": "sdg"}, "Unknown optimizer 'sdg'"),
        ({"optimizer": mx.optimizer.SGD(), "optimizer_params": {"wd": 1}}, "constructor"),
        ({"params": nn.Dense(1)}, "collect_params"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, message):
    with pytest.raises(ArgumentError, match=message):
        Trainer(**{"params": [parameter()], "optimizer": "sgd"} | options)


def test_several_contexts_need_a_kvstore():
    contexts = [mx.cpu(0), mx.cpu(1)]
    net = small_network(mx, contexts)
    backward(mx, net, 0, contexts)
    with pytest.raises(ArgumentError, match="kvstore=None"):
        Trainer(net.collect_params(), "sgd", kvstore=None).step(1)


def test_a_users_optimizer_works_by_name_even_while_recording(monkeypatch):
    monkeypatch.setattr(mx.optimizer.Optimizer, "opt_registry", {})

    @mx.optimizer.register
    class Signed(mx.optimizer.Optimizer):
        def update(self, index, weight, grad, state):
            self._update_count(index)
            weight[:] -= self._get_lr(index) * nd.sign(grad)

    weight = parameter()
    weight.lr_mult = 3
    trainer = Trainer([weight], "signed", {"learning_rate": 0.5})
    give_gradient(weight, -7)
    with autograd.record():
        trainer.step(1)
    assert_array_equal(weight.data(), [2.5, 2.5])
    assert trainer.optimizer.num_update == 1


def test_an_override_of_a_built_in_update_is_called():
    class Ascent(mx.optimizer.SGD):
        def update(self, index, weight, grad, state):
            super().update(index, weight, -grad, state)

    weight = parameter()
    give_gradient(weight, 2)
    Trainer([weight], Ascent(learning_rate=1)).step(1)
    assert_array_equal(weight.data(), [3, 3])


@pytest.mark.parametrize(("multi_precision", "expected"), [(False, 1), (True, 0.99)])
def test_multi_precision_keeps_steps_too_small_for_float16(multi_precision, expected):
    weight = parameter(dtype="float16")
    trainer = Trainer([weight], "sgd", {"learning_rate": 1e-4, "multi_precision": multi_precision})
    for _ in range(100):
        give_gradient(weight, 1)
        trainer.step(1)
    assert_allclose(weight.data(), expected, atol=5e-4)


def test_multipliers_come_from_a_symbols_attributes():
    symbol = mx.sym.var("w", lr_mult=2, wd_mult=3)
    optimizer = mx.optimizer.SGD(learning_rate=1, wd=1, sym=symbol, param_idx2name={0: "w"})
    weight = nd.ones(1)
    optimizer.update(0, weight, nd.ones(1), None)
    assert weight.asscalar() == 1 - 2 * (1 + 3)


def test_an_update_refuses_a_gradient_of_another_shape():
    with pytest.raises(mx.MXNetError, match=r"\(3,\).*\(2,\)"):
        mx.optimizer.SGD().update(0, nd.ones(3), nd.ones(2), None)


def test_two_contexts_agree_with_one():
    results = []
    for contexts in [mx.cpu()], [mx.cpu(0), mx.cpu(1)]:
        net = small_network(mx, contexts)
        backward(mx, net, 0, contexts)
        Trainer(net.collect_params(), "sgd", {"learning_rate": 1}).step(6)
        results.append(weights(net, contexts[-1]))
    assert_allclose(*results, atol=1e-6)


def test_a_bare_learning_rate_is_sent_into_a_dict():
    with pytest.raises(mx.MXNetError, match="'learning_rate'"):
        mx.Trainer([], "sgd", 0.1)


def step_with_gradient_one(parameter, trainer):
    with autograd.record():
        loss = parameter.data().sum()
    loss.backward()
    trainer.step(1)


@pytest.mark.parametrize("resumes", [False, True])
@pytest.mark.parametrize("name", ["sgd", "nag", "adam", "signum"])
def test_a_new_value_of_a_float16_weight_reaches_its_float32_copy(name, resumes):
    weight = nn.Parameter("w", shape=1, dtype="float16", init="ones")
    weight.initialize()
    options = {"learning_rate": 0.1, "multi_precision": True}
    trainer = Trainer([weight], name, options)
    step_with_gradient_one(weight, trainer)
    weight.set_data([5])
    if resumes:
        states, trainer = trainer.get_states(), Trainer([weight], name, options)
        trainer.set_states(states)
    step_with_gradient_one(weight, trainer)
    assert weight.data().asscalar() == np.float16(4.9)


def test_changing_one_element_keeps_the_extra_digits_of_the_others():
    weight = nn.Parameter("w", shape=2, dtype="float16", init="ones")
    weight.initialize()
    trainer = Trainer([weight], "sgd", {"learning_rate": 1e-4, "multi_precision": True})
    for _ in range(100):  # One step alone is too small for float16.
        weight.data()[0] = 0
        step_with_gradient_one(weight, trainer)
    np.testing.assert_array_equal(weight.data().asnumpy(), np.float16([-1e-4, 0.99]))


def test_a_new_value_reaches_the_float32_copy_of_a_table_that_is_updated_by_rows():
    table = nn.Embedding(3, 1, dtype="float16", weight_initializer="ones", sparse_grad=True)
    table.initialize()
    trainer = Trainer(table.collect_params(), "sgd", {"learning_rate": 0.5, "multi_precision": True})
    for row in 0, 1, 2:
        if row == 1:
            table.weight.set_data(nd.full((3, 1), 5))
        with autograd.record():
            loss = table(nd.array([row]))
        loss.backward()
        trainer.step(1)
    assert table.weight.data().asnumpy().tolist() == [[5], [4.5], [4.5]]
