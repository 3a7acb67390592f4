import re

import numpy as np
import pytest

from gluonlike import autograd, nd, nn, rnn
from gluonlike.errors import ArgumentError, DTypeError, ShapeError, TraceError
from tests.symbolic.control_flow.blocks import assert_all_close, block, tracked, train

either_way = pytest.mark.parametrize("hybridized", [False, True], ids=["eager", "hybridized"])
SEQUENCE = np.random.default_rng(0).normal(size=(3, 4, 5))


def doubling(F, x, limit):
    return F.contrib.while_loop(lambda y: y < limit, lambda y: (y * y, y * 2), x, max_iterations=4)


@either_way
@pytest.mark.parametrize(("limit", "steps"), [(0, 0), (4, 2), (1000, 4)])
def test_while_loop_pads_with_zeros(hybridized, limit, steps):
    x = tracked([1.5])
    with autograd.record():
        squares, last = block(doubling, hybridized)(x, nd.array([limit]))
        loss = squares.sum() + last
    loss.backward()
    rows = [[2.25 * 4**step * (step < steps)] for step in range(4)]
    slope = sum(3 * 4**step for step in range(steps)) + 2**steps
    assert_all_close([squares, last, x.grad], [rows, [1.5 * 2**steps], [slope]])


@either_way
def test_the_condition_is_not_evaluated_after_the_last_allowed_step(hybridized):
    def count(F, x):
        return F.contrib.while_loop(lambda i: x[i] > 0, lambda i: (None, i + 1), F.zeros((1,)), 3)

    outputs, steps = block(count, hybridized)(nd.ones((3,)))
    assert (outputs, steps.asscalar()) == ([], 3)


@either_way
def test_conditions_may_be_python_values(hybridized):
    def function(F, x):
        _, y = F.contrib.while_loop(lambda y: True, lambda y: ([], y * 2), x, 3)
        return F.contrib.cond(0, lambda: x, lambda: y)

    assert block(function, hybridized)(nd.ones((1,))).asscalar() == 8


@either_way
@pytest.mark.parametrize("length", [0, 3])
def test_foreach_keeps_nested_lists(hybridized, length):
    def function(F, x, total):
        def body(rows, states):
            return (rows[0], [states[0][0] + rows[1][0]]), [[states[0][0] + rows[0]]]

        return F.contrib.foreach(body, [x, [x * 2]], [[total]])

    x = np.arange(1.0, length + 1).reshape(-1, 1)
    [same, [mixed]], [[total]] = block(function, hybridized)(nd.array(x[:, 0]), nd.zeros((1,)))
    assert_all_close([same, mixed, total], [x, x.cumsum(axis=0) + x, [x.sum()]])


@either_way
@pytest.mark.parametrize(("value", "result", "slope"), [(4, 2, 0.25), (-3, 9, -6)])
def test_the_branch_not_taken_adds_no_nan(hybridized, value, result, slope):
    net = block(lambda F, x: F.contrib.cond(x > 0, lambda: F.sqrt(x), lambda: x * x), hybridized)
    x = tracked([value])
    with autograd.record():
        y = net(x)
    y.backward()
    assert_all_close([y, x.grad], [[result], [slope]])


FOURTH_POWERS = {
    "foreach": lambda F, x: F.contrib.foreach(lambda row, y: ([], y * x), F.ones((3,)), x)[1],
    "while_loop": lambda F, x: F.contrib.while_loop(lambda y: y < 10, lambda y: ([], y * x), x, 9)[1],
    "its outputs": lambda F, x: F.contrib.while_loop(lambda y: y < 10, lambda y: (y * x, y * x), x, 9)[0][2],
    "cond": lambda F, x: F.contrib.cond(x < 0, lambda: F.log(-x), lambda: x * x * x * x),
}


@either_way
@pytest.mark.parametrize("kind", FOURTH_POWERS)
def test_second_derivatives(hybridized, kind):
    x = tracked([2])
    with autograd.record():
        y = block(FOURTH_POWERS[kind], hybridized)(x)
        (slope,) = autograd.grad(y, x, create_graph=True)
    slope.backward()
    assert_all_close([y, slope, x.grad], [[16], [32], [48]])


def layers():
    return {"dense": nn.Dense(5), "norm": nn.BatchNorm(), "drop": nn.Dropout(0.3)}


def in_foreach(F, x, dense, norm, drop):
    outputs, last = F.contrib.foreach(lambda row, h: (drop(h), norm(dense(row + drop(h)))), x, x[0])
    return outputs, norm(drop(last))


def in_while_loop(F, x, dense, norm, drop):
    def step(i, h):
        return drop(h), [i + 1, F.tanh(norm(dense(drop(h))) + x[1])]

    start = [F.zeros((1,), dtype="int32"), drop(x[0])]
    outputs, (_, last) = F.contrib.while_loop(
        lambda i, h: i.astype("float32") + F.random.uniform(shape=1) < 3, step, start, 5
    )
    return outputs, norm(drop(last))


def in_cond(F, x, dense, norm, drop):
    branches = (lambda: drop(norm(drop(norm(dense(x[0]))))), lambda: x[1] * 2)
    return [F.contrib.cond(F.sum(x * x) * sign > 0, *branches) for sign in (1, -1, 1)]


def nested(F, x, dense, norm, drop):
    def step(i, h):
        def body(row, h):
            return [], F.contrib.cond(i < 1, lambda: norm(dense(drop(h + row))), lambda: drop(h) * row)

        return h, [i + 1, F.contrib.foreach(body, x, h)[1]]

    outputs, (_, last) = F.contrib.while_loop(lambda i, h: i < 2, step, [F.zeros((1,)), x[0]], 3)
    return outputs, drop(last)


@pytest.mark.parametrize("function", [in_foreach, in_while_loop, in_cond, nested])
def test_layers_draw_learn_and_keep_statistics_as_they_do_eagerly(function):
    found, expected = (train(function, hybridized, layers, SEQUENCE) for hybridized in (True, False))
    assert_all_close(found, expected, tolerance=2e-3)


def test_each_step_and_each_call_draws_anew():
    def noise(F, x):
        return F.contrib.while_loop(lambda y: y, lambda y: (F.random.uniform(shape=1), y), x, 4)[0]

    net = block(noise)
    assert len({*net(nd.ones((1,))).asnumpy().flat, *net(nd.ones((1,))).asnumpy().flat}) == 8


def over_time(F, x, state, cell):
    outputs, states = F.contrib.foreach(cell, x, [state, state * 2])
    return [outputs, *states]


def test_foreach_over_a_cell_is_its_unroll_at_any_length():
    cell, state = rnn.LSTMCell(6), nd.ones((4, 6))
    net = block(over_time, cell=cell)
    for length in 3, 2:
        x = nd.array(SEQUENCE[:length])
        found = net(x, state)
        outputs, states = cell.unroll(length, x, [state, state * 2], layout="TNC", merge_outputs=True)
        assert_all_close(found, [array.asnumpy() for array in (outputs, *states)])
    assert net.trace_reasons() == []


def test_foreach_hoists_input_products_and_merges_weight_gradients():
    def elman(F, x, h, i2h, h2h):
        return F.contrib.foreach(lambda row, h: ([], F.tanh(i2h(row) + h2h(h))), x, h)[1]

    net, steps = block(elman, i2h=nn.Dense(6), h2h=nn.Dense(6)), 7
    with autograd.record():
        last = net(nd.ones((steps, 4, 5)), nd.ones((4, 6)))
    last.backward()
    forward, backward = net.explain().split("backward(")

    def products(text):
        return sorted(re.findall(r"float32\[(\d+, \d+)\][^=\n]* = [^#\n]*matmul", text, re.IGNORECASE))

    assert products(forward) == ["28, 6"] + ["4, 6"] * steps
    assert products(backward) == ["4, 6"] * (steps - 1) + ["6, 5", "6, 6"]


def test_a_body_that_keeps_arrays_between_steps_is_refused():
    def function(F, x, state, cell):
        cell.reset()
        return over_time(F, x, state, cell)

    cell = rnn.ZoneoutCell(rnn.LSTMCell(6), zoneout_outputs=0.5)
    with pytest.raises(TraceError, match="from one step to the next"), autograd.record():
        block(function, cell=cell)(nd.array(SEQUENCE), nd.ones((4, 6)))


def test_a_write_that_escapes_a_branch_is_refused():
    def function(F, x):
        y = x * 2

        def increase():
            y[:] = y + 1
            return x

        return F.contrib.cond(x < 0, increase, lambda: x) + y

    with pytest.raises(TraceError, match="neither an argument nor a parameter"):
        block(function)(nd.ones((1,)))


MISTAKES = [
    (
        lambda C, x: C.foreach(lambda r, s: (r, r), x, x),
        ShapeError,
        r"float32\[2, 3\] before.*float32\[3\] after",
    ),
    (
        lambda C, x: C.while_loop(lambda y: y.sum(), lambda y: ([], y.astype("int32")), x, 2),
        DTypeError,
        r"position 0 is float32\[2, 3\] before a step, but int32\[2, 3\]",
    ),
    (lambda C, x: C.foreach(lambda r, s: (r, s), [x, x.T], []), ShapeError, r"\(2, 3\), \(3, 2\)"),
    (lambda C, x: C.foreach(lambda r, s: r, x, []), ArgumentError, r"must return \(outputs, states\)"),
    (lambda C, x: C.foreach(lambda r, s: (r, []), x, x), ArgumentError, "got 1 states, but returned 0"),
    (lambda C, x: C.foreach(lambda r, s: (r, s), x, 0), ArgumentError, "states of foreach must be an array"),
    (lambda C, x: C.while_loop(lambda y: y, lambda y: ([], y), x), ArgumentError, "needs max_iterations"),
    (lambda C, x: C.while_loop(lambda y: y, lambda y: ([], y), x, 2), ShapeError, "one element"),
    (lambda C, x: C.cond(x, lambda: x, lambda: x), ShapeError, "one element"),
]


@either_way
@pytest.mark.parametrize(("mistake", "error", "message"), MISTAKES)
def test_mistakes_are_named(hybridized, mistake, error, message):
    with pytest.raises(error, match=message):
        block(lambda F, x: mistake(F.contrib, x), hybridized)(nd.ones((2, 3)))


@pytest.mark.parametrize(
    ("other", "error", "message"),
    [
        (lambda x: x.T, ShapeError, r"float32\[2, 3\] in then_func, but float32\[3, 2\] in else_func"),
        (lambda x: [x, x], ArgumentError, r"returns array, but else_func returns \['array', 'array'\]"),
    ],
)
def test_branches_that_disagree_are_named(other, error, message):
    with pytest.raises(error, match=message):
        block(lambda F, x: F.contrib.cond(x.sum(), lambda: x, lambda: other(x)))(nd.ones((2, 3)))
