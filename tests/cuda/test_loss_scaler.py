"""On a GPU the loss scale stays there, and a skipped step leaves no more trace than on the CPU."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import Trainer, autograd, nd
from gluonlike.training import amp, loss_scaler

OVERFLOWS = [True, True, False, False, False, False, True, False]
GUARDED = [
    ("sgd", {}),
    ("sgd", {"momentum": 0.9, "clip_gradient": 0.5}),
    ("nag", {"momentum": 0.9}),
    ("signum", {}),
    ("adagrad", {}),
    ("adadelta", {}),
    ("rmsprop", {"centered": True}),
    ("ftrl", {}),
    ("adam", {}),
    ("adam", {"beta1": 0, "begin_num_update": 5}),
    ("adamw", {}),
    ("ftml", {}),
]


@pytest.fixture(autouse=True)
def doubling_soon(monkeypatch):
    """With a rule of its own, since programs are cached by theirs."""
    advance = loss_scaler._advance
    monkeypatch.setattr(loss_scaler, "_STEPS_TO_DOUBLE", 3)
    monkeypatch.setattr(loss_scaler, "_advance", lambda *given: advance(*given))


class Run:
    """Fits two parameters. The second gets an infinite or NaN gradient in a step that overflows."""

    def __init__(self, contexts, name, options, scaled=True, dtype="float32"):
        self.contexts, self.scaled, self.dtype = contexts, scaled, dtype
        self.parameters = [mx.gluon.Parameter(f"p{n}", shape=(n, 3), dtype=dtype) for n in (1, 2)]
        for parameter in self.parameters:
            parameter.initialize(mx.init.One(), contexts)
        self.trainer = Trainer(self.parameters, name, {"learning_rate": 0.1, "wd": 0.01, **options})
        if scaled:
            amp.init_trainer(self.trainer)
            self.trainer._amp_loss_scaler.loss_scale = 1024.0

    def step(self, number, overflows=False, unscale=False, used=2):
        targets = np.random.default_rng(number).normal(size=(2, 2, 3))
        targets[1, 1, 2] = (np.inf, np.nan)[number % 2] if overflows else 0
        with autograd.record():
            losses = [
                (parameter.data(ctx) - nd.array(target, ctx, self.dtype)).square().sum(axis=1)
                for parameter, target in zip(self.parameters[-used:], targets[-used:], strict=True)
                for ctx in self.contexts
            ]
            if self.scaled:
                with amp.scale_loss(losses, self.trainer) as scaled:
                    losses = scaled
        autograd.backward(losses)
        if unscale:
            amp.unscale(self.trainer)
        self.trainer.step(2 + number % 2, ignore_stale_grad=True)

    def through(self, overflows, **options):
        for number, overflow in enumerate(overflows):
            if self.scaled or not overflow:
                self.step(number, overflow, **options)
        return self

    def weights(self):
        return np.concatenate([each.data(self.contexts[-1]).asnumpy() for each in self.parameters])


@pytest.mark.parametrize(("name", "options"), GUARDED, ids=str)
def test_overflows_are_as_if_they_never_came_and_nothing_waits(machine, name, options):
    expected = Run([mx.cpu()], name, options, scaled=False).through(OVERFLOWS)
    run = Run([mx.gpu(0)], name, options).through(OVERFLOWS)
    assert machine.synchronisations == 0
    assert_allclose(run.weights(), expected.weights(), rtol=1e-5)
    assert run.trainer.optimizer.num_update == 5 + options.get("begin_num_update", 0)
    assert run.trainer.get_states()["loss_scaler"] == {
        "loss_scale": 256,
        "in_gradients": 1,
        "finite_steps": 1,
    }


@pytest.mark.parametrize("unscale", [False, True])
def test_float16_weights_on_two_gpus(machine, unscale):
    options = {"multi_precision": True}
    expected = Run([mx.cpu(0), mx.cpu(1)], "adam", options, scaled=False).through(OVERFLOWS)
    run = Run([mx.gpu(0), mx.gpu(1)], "adam", options, dtype="float16").through(OVERFLOWS, unscale=unscale)
    assert machine.synchronisations == 0
    assert_allclose(run.weights(), expected.weights(), atol=3e-3)


@pytest.mark.parametrize("on_gpu", [False, True])
def test_unscaled_gradients_have_their_true_size(gpu, on_gpu):
    contexts = [gpu if on_gpu else mx.cpu()]
    run = Run(contexts, "sgd", {}).through([True, False], unscale=True)
    expected = Run([mx.cpu()], "sgd", {}, scaled=False).through([True, False])
    assert_allclose(run.parameters[0].grad().asnumpy(), expected.parameters[0].grad().asnumpy(), rtol=1e-6)
    assert_allclose(run.weights(), expected.weights(), rtol=1e-6)


class Counting(mx.optimizer.SGD):
    learning_rate = property(lambda self: 0.1 / self.num_update)


@pytest.mark.parametrize(
    ("name", "options"),
    [("nadam", {}), ("counting", {}), ("sgd", {"lr_scheduler": mx.lr_scheduler.FactorScheduler(1, 0.5)})],
    ids=["nadam", "subclass", "scheduler"],
)
def test_what_needs_the_count_on_the_host_waits_once_a_step(machine, monkeypatch, name, options):
    monkeypatch.setitem(mx.optimizer.Optimizer.opt_registry, "counting", Counting)
    expected = Run([mx.cpu()], name, options, scaled=False).through(OVERFLOWS)
    run = Run([mx.gpu(0)], name, options).through(OVERFLOWS)
    assert machine.synchronisations == len(OVERFLOWS)
    assert_allclose(run.weights(), expected.weights(), rtol=1e-5)


def test_a_weight_that_sits_out_a_skipped_step_keeps_its_count(gpu):
    run, expected = Run([gpu], "adam", {}), Run([mx.cpu()], "adam", {}, scaled=False)
    for number, (overflows, used) in enumerate([(False, 2), (True, 1), (False, 1), (True, 2), (False, 2)]):
        for each in [run] if overflows else [run, expected]:
            each.step(number, overflows, used=used)
    assert_allclose(run.weights(), expected.weights(), rtol=1e-5)
    assert [entry["updates"] for entry in run.trainer.get_states()["parameters"]] == [2, 3]


def resume(run):
    states, run.trainer = run.trainer.get_states(), Trainer(run.parameters, "adam")
    run.trainer.set_states(states)


@pytest.mark.parametrize(
    "interrupt",
    [
        resume,
        lambda run: run.trainer.optimizer.num_update,
        lambda run: run.trainer._amp_loss_scaler.loss_scale,
    ],
    ids=["resume", "count", "scale"],
)
def test_bringing_the_numbers_to_the_host_changes_no_bit(gpu, interrupt):
    run = Run([gpu], "adam", {})
    for number, overflows in enumerate(OVERFLOWS):
        run.step(number, overflows)
        if number % 3 == 1:
            interrupt(run)
    assert_array_equal(run.weights(), Run([gpu], "adam", {}).through(OVERFLOWS).weights())
    assert run.trainer._amp_loss_scaler.loss_scale == 256


def test_a_pickled_optimizer_has_the_true_count(gpu):
    optimizer = Run([gpu], "sgd", {}).through(OVERFLOWS).trainer.optimizer
    optimizer.param_dict = {}
    assert pickle.loads(pickle.dumps(optimizer)).num_update == 5


def test_endless_overflows_leave_a_scale_that_can_be_undone(gpu):
    run = Run([gpu], "sgd", {}).through([True] * 170 + [False])
    expected = Run([mx.cpu()], "sgd", {}, scaled=False).through([True] * 170 + [False])
    assert_allclose(run.weights(), expected.weights(), rtol=1e-6)
