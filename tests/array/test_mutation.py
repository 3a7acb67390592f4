import operator

import numpy as np
import pytest

from gluonlike import autograd, nd
from gluonlike.errors import AutogradError, ShapeError, TraceError

X, K = np.array([[1.0, 2.5], [3.0, 4.5]]), np.array([1.3, 2.2])


def in_place(update):
    return lambda F, x, k: update(x * 3, k)


def squares_itself(F, x, k):
    y = x + k
    y *= y
    return y


def writes_through_a_view(F, x, k):
    y = x * 3
    flat, row = y.reshape(-1), y[1]
    row *= k
    return flat * flat


def reads_an_older_view(F, x, k):
    y = x * 3
    row = y[1]
    y /= k
    return row


def updates_a_row_and_a_column(F, x, k):
    y = x + 1
    y[0] *= k
    y[:, 1] += k
    return y


def fills_a_fresh_array(F, x, k):
    y = F.zeros((3, 2), dtype="float64")
    y[0] = x[1] * k
    y[1:] = x * x
    y[2, 0] = 5
    return y


def updates_a_temporary_view(F, x, k):
    y = (x + 1).reshape((2, 1, 2))
    y *= k
    return y


def updates_after_taking_a_copy(F, x, k):
    y = x + 1
    column = y[:, 0]
    y *= k
    return y + column


def writes_to_out(F, x, k):
    y = x + 1
    if F is np:
        return np.multiply(y, k, out=y)
    F.broadcast_mul(y, k, out=y)
    return y


UPDATES = [operator.iadd, operator.isub, operator.imul, operator.itruediv, operator.imod, operator.ipow]
TRACEABLE = [
    *map(in_place, UPDATES),
    squares_itself,
    fills_a_fresh_array,
    updates_a_temporary_view,
    writes_to_out,
]
UNTRACEABLE = [writes_through_a_view, reads_an_older_view, updates_a_row_and_a_column]


def inputs():
    return nd.array(X, dtype="float64"), nd.array(K, dtype="float64")


def finite_differences(function, values):
    steps = 1e-6 * np.eye(values.size).reshape(-1, *values.shape)
    slopes = [(function(values + step).sum() - function(values - step).sum()) / 2e-6 for step in steps]
    return np.reshape(slopes, values.shape)


@pytest.mark.parametrize("program", TRACEABLE + UNTRACEABLE)
def test_recorded_writes_have_the_values_and_slopes_of_numpy(program):
    x, k = inputs()
    x.attach_grad()
    k.attach_grad()
    with autograd.record():
        y = program(nd, x, k)
    y.backward()
    np.testing.assert_allclose(y.asnumpy(), program(np, X, K))
    np.testing.assert_allclose(x.grad.asnumpy(), finite_differences(lambda x: program(np, x, K), X), 1e-6)
    np.testing.assert_allclose(k.grad.asnumpy(), finite_differences(lambda k: program(np, X, k), K), 1e-6)


@pytest.mark.parametrize("program", TRACEABLE)
def test_unrecorded_and_traced_writes_have_the_values_of_numpy(program, either_way):
    np.testing.assert_allclose(either_way(program, *inputs()).asnumpy(), program(np, X, K))


def test_a_strided_selection_keeps_its_values_when_its_source_changes(either_way):
    result = either_way(updates_after_taking_a_copy, *inputs())
    np.testing.assert_allclose(result.asnumpy(), (X + 1) * K + (X + 1)[:, 0])


@pytest.mark.parametrize("program", UNTRACEABLE)
def test_a_trace_refuses_writes_that_a_view_would_see(program, traced):
    with pytest.raises(TraceError, match="shares memory"):
        traced(program, *inputs())


@pytest.mark.parametrize(
    "target",
    [lambda F, x: x, lambda F, x: x[0], lambda F, x: x.detach(), lambda F, x: F.array(K, dtype="float64")],
)
def test_a_trace_refuses_to_change_inputs_and_constants(target, traced):
    with pytest.raises(TraceError, match="in place"):
        traced(lambda F, x, k: operator.iadd(target(F, x), k), *inputs())


def test_writing_to_a_variable_while_recording_is_refused():
    x = nd.ones(2)
    x.attach_grad()
    with autograd.record():
        for target in x, x[1:]:
            with pytest.raises(AutogradError, match="gradient attached"):
                target += 1
            with pytest.raises(AutogradError, match="gradient attached"):
                target[0] = 5
    assert x.asnumpy().tolist() == [1, 1]


@pytest.mark.parametrize(
    "write",
    [
        lambda y: operator.iadd(y, 1),
        lambda y: operator.setitem(y, 0, 1),
        lambda y: operator.setitem(y, [0], 1),
        lambda y: nd.ones(2).copyto(y),
        lambda y: nd.ones(2, out=y),
    ],
)
def test_overwriting_a_saved_value_fails_the_backward_pass(write):
    x = nd.ones(2)
    x.attach_grad()
    with autograd.record():
        y = nd.exp(x)
    write(y)
    with pytest.raises(AutogradError, match="changed in place"):
        y.backward()


def test_a_buffer_serves_one_recording_after_another():
    x, buffer = nd.array([1, 2]), nd.zeros((2, 2))
    x.attach_grad()
    for scale in 2, 3:
        with autograd.record():
            buffer[0] = x * scale
        buffer.backward()
        assert x.grad.asnumpy().tolist() == [scale, scale]


def test_the_target_cannot_grow(either_way):
    with pytest.raises(ShapeError, match=r"\(2, 2\) into an array of shape \(2,\)"):
        either_way(lambda F, x, k: operator.iadd(k * 2, x), *inputs())
