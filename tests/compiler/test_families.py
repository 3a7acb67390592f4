"""One compilation serves a family of shapes, and gives what eager code gives at each."""

import copy
import math
import random

import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd, nn, rnn, sym
from gluonlike.compiler.plan import Plan
from gluonlike.compiler.plan_cache import CALLS_BEFORE_COMPILING, FREE_COMPILATIONS
from gluonlike.errors import ShapeError, TraceError
from gluonlike.model_zoo import vision
from gluonlike.ops.tensor.masking import Unique
from tests.compiler.support import Formula

LENGTHS = 5, 9, 21, 14, 37, 3, 40, 11, 29, 18, 23, 7, 35, 26


@pytest.fixture
def compilations(monkeypatch):
    """The plans that get compiled."""
    plans, compile = [], Plan.__init__
    monkeypatch.setattr(Plan, "__init__", lambda plan, *given: (compile(plan, *given), plans.append(plan))[0])
    return plans


def results(block, shapes):
    """Its outputs and all gradients, for seeded inputs."""
    numbers = np.random.default_rng(0)
    inputs = [nd.array(numbers.normal(size=shape)) for shape in shapes]
    for array in inputs:
        array.attach_grad()
    mx.random.seed(0)
    with autograd.record():
        outputs = block(*inputs)
        outputs = outputs if isinstance(outputs, list | tuple) else [outputs]
    autograd.backward(outputs, [nd.array(numbers.normal(size=output.shape)) for output in outputs])
    weights = [each.grad() for each in block.collect_params().values() if each.grad_req != "null"]
    return [array.asnumpy() for array in (*outputs, *(array.grad for array in inputs), *weights)]


def check(block, shapes_for, lengths=LENGTHS, tolerance=1e-4):
    block.initialize()
    block.hybridize(False)
    expected = [results(block, shapes_for(length)) for length in lengths]
    block.hybridize()
    for length, wanted in zip(lengths, expected, strict=True):
        for got, array in zip(results(block, shapes_for(length)), wanted, strict=True):
            np.testing.assert_allclose(got, array, atol=tolerance * np.abs(array).max(initial=1), strict=True)


def attend(F, query, keys, values):
    keys, values = F.concat(keys, query, dim=1), F.concat(values, query, dim=1)
    return F.batch_dot(F.batch_dot(query, keys, transpose_b=True).softmax(), values), keys, values


def causal(F, x):
    batch, length, width = x.shape
    steps = F.arange(length)
    scores = F.batch_dot(x, x, transpose_b=True) / math.sqrt(width)
    scores = scores - 1e9 * (steps.reshape((1, 1, length)) > steps.reshape((1, length, 1)))
    return F.batch_dot(scores.softmax(), x).reshape((batch * length, width)) / length


def running(F, x):
    def step(row, total):
        return (total + row).tanh(), (total + row).tanh() * 0.5

    return F.contrib.foreach(step, x, x[0] * 0)


def sequential(*layers):
    net = nn.HybridSequential()
    net.add(*layers)
    return net


BLOCKS = {
    "cache": (lambda: Formula(attend), lambda n: [(6, 1, 8), (6, n, 8), (6, n, 8)]),
    "causal": (lambda: Formula(causal), lambda n: [(2, n, 64)]),
    "slices": (
        lambda: Formula(lambda F, x: x[1:] - x[:-1] + x[-1] + x[: x.shape[0] - 1]),
        lambda n: [(n, 4)],
    ),
    "lstm": (lambda: rnn.LSTM(6, 2, bidirectional=True, dropout=0.5), lambda n: [(n, 2, 4)]),
    "projected": (lambda: rnn.LSTM(6, projection_size=4), lambda n: [(n, 2, 4)]),
    "gru batch": (lambda: rnn.GRU(6, layout="NTC"), lambda n: [(n, 50 - n, 4)]),
    "normalized": (
        lambda: sequential(nn.Dense(50, use_bias=False), nn.BatchNorm(), nn.LayerNorm()),
        lambda n: [(10 * n, 4)],
    ),
    "batch of products": (lambda: Formula(lambda F, x: F.batch_dot(x, x)), lambda n: [(n, 2, 2)]),
    "foreach": (lambda: Formula(running), lambda n: [(n, 4)]),
    "images": (
        lambda: sequential(nn.Conv2D(8, 3, padding=1), nn.MaxPool2D(), nn.Conv2DTranspose(2, 2, 2)),
        lambda n: [(2, 2, 2 * n, 100 - 2 * n)],
    ),
}


@pytest.mark.parametrize(("make", "shapes_for"), BLOCKS.values(), ids=BLOCKS)
def test_new_sizes_compile_little(make, shapes_for, compilations):
    check(block := make(), shapes_for)
    assert len(compilations) <= 6
    assert len(block.trace_reasons()) <= 2


def test_a_classifier_gives_the_bits_of_a_plan_for_each_size():
    net, draw = vision.resnet18_v1b(classes=4), random.Random(0)
    net.initialize()
    net.hybridize()
    images = [nd.random.normal(shape=(1, 3, draw.randint(40, 70), draw.randint(40, 70))) for _ in range(4)]
    for image, shared in [(image, net(image)) for image in images]:
        np.testing.assert_array_equal(shared.asnumpy(), copy.deepcopy(net)(image).asnumpy())


def test_sizes_of_zero_and_one_are_right_amid_others():
    check(Formula(attend), BLOCKS["cache"][1], [3, 4, 0, 1, 5, 1, 0, 2])


def test_a_backward_pass_may_come_for_a_size_that_its_family_no_longer_serves():
    block, losses = Formula(lambda F, x, bias: (x * bias).tanh()), []
    bias = nd.ones(64)
    bias.attach_grad("add")
    for rows in 2, 3, 1000:  # Only the backward pass sums over the rows, and cares how many there are.
        with autograd.record():
            losses.append(block(nd.ones((rows, 64)), bias))
    for loss in losses:
        loss.backward()
    np.testing.assert_allclose(bias.grad.asnumpy(), 1005 / np.cosh(1) ** 2, rtol=1e-5)


def test_second_derivatives_of_a_member_of_a_family():
    block = Formula(lambda F, x: (x**3).mean())
    for size in 2, 3, 5:
        x = nd.full(size, 2)
        x.attach_grad()
        with autograd.record():
            (slope,) = autograd.grad(block(x), x, create_graph=True)
        slope.backward()
        np.testing.assert_allclose(x.grad.asnumpy(), 12 / size, rtol=1e-6)


@pytest.mark.parametrize(
    "factor",
    [
        lambda n: 2 if n > 20 else 3,
        lambda n: {14: 2}.get(n, 3),
        lambda n: 2 if n in {14, 7} else 3,
        lambda n: len(str((n,))),
        lambda n: 2 if type(n) is int else 3,
        lambda n: n**-0.5 + n % 4 + min(n, 20),
        lambda n: sum(range(n)),
        lambda n: np.float32(n) * np.log(n),
    ],
)
def test_code_may_do_anything_with_a_size(factor):
    check(Formula(lambda F, x: x * factor(x.shape[0])), lambda n: [(n, 2)])


def test_a_size_that_is_returned_or_kept_is_each_calls_own():
    def keep(F, x):
        keeper._length = x.shape[0]
        return x

    keeper, returner = Formula(keep), Formula(lambda F, x: (x, x.shape))
    for size in 2, 3, 4, 5:
        keeper(nd.ones(size))
        assert [(type(n), n) for n in (keeper._length, *returner(nd.ones(size))[1])] == [(int, size)] * 2


def test_a_wrong_size_is_reported_with_its_numbers():
    block = Formula(lambda F, x, y: x + y)
    for size in 2, 3:
        block(nd.ones(size), nd.ones(size))
    with pytest.raises(ShapeError, match=r"\(4,\) and \(5,\)"):
        block(nd.ones(4), nd.ones(5))


@pytest.mark.parametrize(
    ("function", "culprit"),
    [
        (lambda F, x: sum(x[index] for index in range(x.shape[0])), "test_families.py"),
        (lambda F, x: F.contrib.cond(x.sum() > 0, lambda: x.sum(), lambda: x.max()), "gluonlike's"),
    ],
)
def test_sizes_that_share_no_plan_run_eagerly_until_one_keeps_coming(function, culprit, compilations):
    block = Formula(function)
    assert [block(nd.ones(size)).asscalar() for size in range(2, 30)] == list(range(2, 30))
    assert culprit in (reason := block.trace_reasons()[-1])
    assert "runs eagerly" in reason
    assert block.explain().count("forward(") == FREE_COMPILATIONS + 1
    for _ in range(CALLS_BEFORE_COMPILING):
        assert block(nd.ones(30)).asscalar() == 30
    assert block.explain().count("forward(") == FREE_COMPILATIONS + 2


def test_a_long_foreach_compiles_its_body_once(compilations):
    check(Formula(running), lambda n: [(n, 4)], [500])
    assert max(len(plan.describe().splitlines()) for plan in compilations) < 40


class Noisy(nn.HybridBlock):
    """Draws before, inside and after a loop, which also updates running statistics."""

    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm(in_channels=4, momentum=0.5)

    def hybrid_forward(self, F, x):
        def step(row, total):
            inner, _ = F.contrib.foreach(lambda line, _: (F.Dropout(line), []), row, [])
            return F.Dropout(self.norm(row + total)), (total + inner).tanh()

        outputs, total = F.contrib.foreach(step, F.Dropout(x), x[0])
        return F.Dropout(outputs), self.norm(total)


def test_a_foreach_with_effects_compiles_its_body_once_too(compilations):
    eager, compiled = Noisy(), Noisy()
    compiled.hybridize()
    for block in eager, compiled:
        block.initialize()
    for length in 3, 5, 9, 140, 2, 17:
        for got, wanted in zip(*(results(b, [(length, 6, 4)]) for b in (compiled, eager)), strict=True):
            np.testing.assert_allclose(got, wanted, atol=1e-3 * np.abs(wanted).max())
        statistics = (block.norm.running_var.data().asnumpy() for block in (compiled, eager))
        np.testing.assert_allclose(*statistics, rtol=1e-4)
        if length == 5:
            compilations.clear()
    assert compilations == []


def test_second_derivatives_see_the_draws_of_a_long_foreach():
    def function(F, x):
        return F.Dropout(F.contrib.foreach(lambda row, _: (F.Dropout(row) ** 3, []), x, [])[0])

    def curvature(block):
        (x := nd.ones((130, 4))).attach_grad()
        mx.random.seed(0)
        with autograd.record():
            (slope,) = autograd.grad(block(x), x, create_graph=True)
        slope.backward()
        return x.grad.asnumpy()

    np.testing.assert_array_equal(curvature(Formula(function)), curvature(Formula(function, hybridize=False)))


def test_an_export_is_for_the_sizes_of_the_latest_call(tmp_path):
    block = Formula(lambda F, x: x / x.shape[0])
    for size in 2, 3, 4:
        block(nd.ones(size))
    imported = nn.SymbolBlock.imports(block.export(tmp_path / "net")[0], "data")
    assert imported(nd.ones(4)).asnumpy().tolist() == [0.25] * 4


SELECTIONS = {
    "boolean_mask": lambda F, x: F.contrib.boolean_mask(x.tanh(), x[:, 0] > 0) * 2,
    "mask as a key": lambda F, x: (x * x)[(x > 0).astype("bool")].sum() + x,
    "two masks": lambda F, x: F.Dropout(
        F.contrib.boolean_mask(F.Dropout(x), x[:, 1] > 0)[:, (x[0] > 0).astype("bool")]
    ),
    "distinct values": lambda F, x: Unique()(F.stop_gradient(x).round())[0].sum() * x,
}


@pytest.mark.parametrize("function", SELECTIONS.values(), ids=SELECTIONS)
def test_sizes_may_depend_on_values(function):
    check(block := Formula(function), lambda n: [(n, 3)], [6, 9, 1, 12, 7])
    assert "by itself" in block.explain()
    assert block.trace_reasons() == []


def test_unique_gives_what_numpy_does():
    found = Formula(lambda F, x: Unique()(x))(nd.array([[3, 1], [3, 2]]))
    assert [array.asnumpy().tolist() for array in found] == [[1, 2, 3], [1, 3, 0], [2, 0, 2, 1], [1, 1, 2]]


@pytest.mark.parametrize(
    ("function", "expected"),
    [(lambda kept: kept / kept.shape[0], [2, 3]), (lambda kept: kept + nd.array([1, 2]), [5, 8])],
)
def test_code_that_needs_such_a_size_gets_the_true_one(function, expected):
    block = Formula(lambda F, x: function(F.contrib.boolean_mask(x, x)))
    assert block(nd.array([4, 0, 6])).asnumpy().tolist() == expected
    assert "runs eagerly" in block.trace_reasons()[0]


def test_a_mask_works_in_an_export_and_an_executor(tmp_path):
    block = Formula(lambda F, x: F.contrib.boolean_mask(x, x > 1) + 1)
    block(nd.ones(3))
    graph, _ = block.export(tmp_path / "net")
    x = nd.array([1, 5, 0])
    assert nn.SymbolBlock.imports(graph, "data")(x).asnumpy().tolist() == [6]
    assert sym.load(graph).bind(mx.cpu(), {"data": x}).forward()[0].asnumpy().tolist() == [6]


def test_a_mask_inside_control_flow_is_refused():
    block = Formula(
        lambda F, x: F.contrib.foreach(lambda row, _: (F.contrib.boolean_mask(row, row).sum(), []), x, [])
    )
    with pytest.raises(TraceError, match="cannot be inside control flow"):
        block(nd.ones((2, 3)))
