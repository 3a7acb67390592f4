"""Eager gradients of large arrays, which run as plans."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gluonlike import autograd, nd
from gluonlike.compiler.plan import Plan
from gluonlike.errors import AutogradError

SHAPE = 300, 450


@pytest.fixture
def runs(monkeypatch):
    plans, run = [], Plan.run
    monkeypatch.setattr(
        Plan, "run", lambda plan, *args, **options: plans.append(plan) or run(plan, *args, **options)
    )
    return plans


def variable(seed, shape=SHAPE, grad_req="write"):
    array = nd.array(values := np.random.default_rng(seed).uniform(0.5, 2, shape).astype(np.float32))
    array.attach_grad(grad_req)
    return array, values.astype(np.float64)


def backward(function, *arrays):
    """Returns the head gradient."""
    with autograd.record():
        result = function(*arrays)
    head = np.random.default_rng(9).integers(-3, 4, result.shape)
    result.backward(nd.array(head))
    return head


def through_softmax(g, x):
    p = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    return p * (g - (g * p).sum(1, keepdims=True))


RULES = {
    "tanh": (nd.tanh, lambda g, x: g / np.cosh(x) ** 2),
    "softmax": (nd.softmax, through_softmax),
    "sum": (lambda x: x.sum(1), lambda g, x: g[:, None] + 0 * x),
    "mean": (lambda x: x.mean(0), lambda g, x: g / len(x) + 0 * x),
    "a variable twice": (lambda x: x / (x + 1), lambda g, x: g / (x + 1) ** 2),
}


@pytest.mark.parametrize("name", RULES)
def test_gradients_follow_their_formulas_at_changing_sizes(name, runs):
    function, rule = RULES[name]
    for rows in 300, 301, 333:
        x, values = variable(rows, (rows, 450))
        runs.clear()
        head = backward(function, x)
        assert_allclose(x.grad.asnumpy(), rule(head, values), rtol=1e-4, atol=1e-6)
        assert runs


def test_each_input_gets_its_part_whether_it_is_written_or_added_to(runs):
    (x, _), (y, _) = variable(0), variable(1, grad_req="add")
    for count in 1, 2:
        head = backward(lambda x, y: nd.concat(x, y), x, y)
        assert_array_equal(x.grad.asnumpy(), head[:, :450])
        assert_array_equal(y.grad.asnumpy(), count * head[:, 450:])
    assert len(runs) == 2


def test_a_table_gets_zeros_in_the_rows_that_are_no_longer_used(runs):
    table, _ = variable(0)
    for ids in [5, 7, 5], [1, 2, 3]:
        head, expected = (
            backward(lambda *arrays: nd.Embedding(*arrays, *SHAPE), nd.array(ids), table),
            np.zeros(SHAPE),
        )
        np.add.at(expected, ids, head)
        assert_array_equal(table.grad.asnumpy(), expected)
    assert len(runs) == 2


def test_a_gradient_can_be_the_next_head_gradient():
    x, values = variable(0)
    backward(nd.softmax, x)
    head = x.grad.asnumpy()
    with autograd.record():
        result = nd.softmax(x)
    result.backward(x.grad)
    assert_allclose(x.grad.asnumpy(), through_softmax(head, values), atol=1e-9)


def test_an_overwritten_result_is_still_reported():
    x, _ = variable(0)
    with autograd.record():
        result = x.tanh()
    result[:] = 0
    with pytest.raises(AutogradError, match="changed in place"):
        result.backward()


def test_a_pass_that_fails_leaves_earlier_gradients_alone():
    (x, _), (y, _) = variable(0), variable(1)
    x.grad[:] = 7
    with autograd.record():
        spoiled = y.tanh()
        result = spoiled + x.sin()
    spoiled[:] = 0
    with pytest.raises(AutogradError, match="changed in place"):
        result.backward()
    assert_array_equal(x.grad.asnumpy(), 7)
