"""What cannot be recorded from MXNet, because it is random, wrong or missing there."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gluonlike as mx
from gluonlike import Trainer, nd
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.training.optimizer import Optimizer, create, get_updater
from tests.training.scenarios import OPTIMIZERS, backward, small_network, values


def stepped(optimizer, start, grads, dtype="float32"):
    weight, updater = nd.array(start, dtype=dtype), get_updater(optimizer)
    for grad in grads:
        updater(0, nd.array(grad, dtype=dtype), weight)
    return weight.asnumpy()


def test_signatures_show_mxnets_default_rates():
    rates = {"adam": 0.001, "adamax": 0.002, "ftrl": 0.1, "lamb": 0.001, "nadam": 0.001, "signum": 0.01}
    for name, rate in rates.items():
        assert inspect.signature(Optimizer.opt_registry[name]).parameters["learning_rate"].default == rate
        assert create(name, lr_scheduler=mx.lr_scheduler.FactorScheduler(1, base_lr=3)).learning_rate == 3
    assert inspect.signature(mx.lr_scheduler.CosineScheduler).parameters["base_lr"].default == 0.01


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_other_types_follow_float32(name):
    def run(dtype):
        optimizer = create(name, learning_rate=0.1, multi_precision=True, **OPTIMIZERS[name])
        return stepped(optimizer, values(0, 5).astype("float16"), values(1, 3, 5).astype("float16"), dtype)

    assert_allclose(run("float64"), run("float32"), rtol=1e-4, atol=1e-6)
    assert_allclose(run("float16"), run("float32"), rtol=1e-3, atol=1e-6)


def test_sgld_drifts_by_half_the_rate_under_fresh_noise_of_that_variance():
    mx.random.seed(0)
    moved = stepped(create("sgld", learning_rate=0.25), np.zeros(20_000), np.ones((4, 20_000)))
    assert_allclose([moved.mean(), moved.var()], [-0.5, 1], atol=0.04)


def test_dcasgd_has_momentum():
    # The velocity is -1, then 0.5 * -1 - (1 + 0.25 * 1 * (0 - 1)).
    optimizer = create("dcasgd", learning_rate=1, momentum=0.5, lamda=0.25)
    assert_allclose(stepped(optimizer, [1, 1], np.ones((2, 2))), [-1.25, -1.25])


def test_signum_without_momentum_keeps_its_decoupled_decay():
    assert_allclose(stepped(create("signum", learning_rate=0.5, momentum=0, wd_lh=0.5), [4], [[9]]), [2.5])


@pytest.mark.parametrize(("name", "rate", "grad"), [("adamax", 1, 0), ("ftml", 0, 1), ("ftrl", 0, 1)])
def test_a_zero_rate_or_gradient_gives_no_nan(name, rate, grad):
    assert stepped(create(name, learning_rate=rate), [2], [[grad]]) == 2


def test_lars_corrects_the_momentum_of_every_weight():
    optimizer = create(
        "lars",
        momentum=0.5,
        lr_scheduler=lambda update: 1 / update,
        param_idx2name=dict.fromkeys(range(6), "bias"),
    )
    updater, weights = get_updater(optimizer), [nd.zeros(1) for _ in range(6)]
    for _ in range(2):
        updater(list(range(6)), [nd.ones(1)] * 6, weights)
    assert [weight.asscalar() for weight in weights] == [-1 - (0.25 + 0.5)] * 6


def test_lbsgd_sums_gradients_that_share_a_buffer():
    updater, weight, grad = (
        get_updater(create("lbsgd", learning_rate=1, batch_scale=2, warmup_epochs=0)),
        nd.zeros(1),
        nd.ones(1),
    )
    updater(0, grad, weight)
    grad[:] = 3
    updater(0, grad, weight)
    assert weight.asscalar() == -4


@pytest.mark.parametrize("dump_optimizer", [False, True])
@pytest.mark.parametrize("name", ["adam", "groupadagrad"])
def test_an_updater_resumes_exactly_on_another_context(name, dump_optimizer):
    first, weight, grad = (
        get_updater(create(name, learning_rate=0.5)),
        nd.ones((2, 2)),
        nd.array(values(0, 2, 2)),
    )
    first("w", grad, weight)
    second, copy = (
        get_updater(create("sgd") if dump_optimizer else create(name, learning_rate=0.5)),
        weight.copyto(mx.cpu(1)),
    )
    second.set_states(first.get_states(dump_optimizer))
    first("w", -grad, weight)
    second("w", -grad.as_in_context(mx.cpu(1)), copy)
    assert_array_equal(copy.asnumpy(), weight.asnumpy())


def test_an_optimizer_that_aggregates_gets_lists():
    class Aggregating(Optimizer):
        aggregate_num = 3

        def update(self, index, weight, grad, state):
            seen.append(len(weight))

    seen, net = [], small_network(mx)
    backward(mx, net, 0)
    Trainer(net.collect_params(), Aggregating()).step(1)
    assert seen == [3, 1]


def test_impossible_options_are_refused():
    with pytest.raises(ArgumentError, match=r"beta2 in \[0, 1\)"):
        create("nadam", beta2=1)
    with pytest.raises(ArgumentError, match="cubic"):
        create("lbsgd", warmup_strategy="cubic")
    with pytest.raises(ShapeError, match="matrices"):
        stepped(create("groupadagrad"), [1], [[1]])
    with pytest.raises(ArgumentError, match="no weight decay"):
        stepped(create("groupadagrad", wd=1), [[1]], [[[1]]])
    with pytest.raises(ArgumentError, match="other options"):
        create("nag", momentum=0.5).update(0, nd.ones(1), nd.ones(1), None)


def test_arrays_can_be_checked_in_turn_and_reset():
    arrays, verdict = [nd.array([np.nan]), nd.ones(2)], nd.ones(1)
    for array in arrays:
        nd.multi_all_finite(array, init_output=False, out=verdict)
    nd.reset_arrays(*arrays, num_arrays=2)
    assert [array.asnumpy().tolist() for array in (verdict, *arrays)] == [[0], [0], [0, 0]]
