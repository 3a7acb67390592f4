import gc
import threading
import weakref

import numpy as np
import pytest

from gluonlike import autograd, nd
from gluonlike.errors import ArgumentError, AutogradError, DTypeError, ShapeError


def variable(*values, grad_req="write"):
    array = nd.array(values)
    array.attach_grad(grad_req)
    return array


def listed(array):
    return array.asnumpy().tolist()


def gradient(function, *values):
    x = variable(*values)
    with autograd.record():
        y = function(x)
    y.backward()
    return listed(x.grad)


def modes():
    return autograd.is_recording(), autograd.is_training()


@pytest.mark.parametrize(
    ("scope", "outside", "inside_a_recording"),
    [
        (autograd.record, (True, True), (True, True)),
        (lambda: autograd.record(train_mode=False), (True, False), (True, False)),
        (autograd.pause, (False, False), (False, False)),
        (lambda: autograd.pause(train_mode=True), (False, True), (False, True)),
        (autograd.train_mode, (False, True), (True, True)),
        (autograd.predict_mode, (False, False), (True, False)),
    ],
)
def test_scopes_set_the_modes_and_restore_them(scope, outside, inside_a_recording):
    with scope():
        assert modes() == outside
    with autograd.record():
        with scope():
            assert modes() == inside_a_recording
        with pytest.raises(KeyError), scope():
            raise KeyError
        assert modes() == (True, True)
    assert modes() == (False, False)


def test_setters_return_the_earlier_mode():
    assert [autograd.set_recording(True), autograd.set_training(True), *modes()] == [False, False, True, True]
    assert [autograd.set_recording(False), autograd.set_training(False)] == [True, True]


def test_each_thread_has_its_own_modes():
    seen = []
    with autograd.record():
        thread = threading.Thread(target=lambda: seen.append(modes()))
        thread.start()
        thread.join()
    assert seen == [(False, False)]


def test_paused_and_detached_values_are_constants():
    def function(x):
        with autograd.pause():
            paused = x * x
        return x * paused + x * x.detach() + nd.stop_gradient(x)

    assert gradient(function, 2, 3) == [6, 12]


@pytest.mark.parametrize(("grad_req", "expected"), [("write", [5, 7]), ("add", [10, 14])])
def test_a_gradient_is_written_or_added_in_place(grad_req, expected):
    x = variable(2, 3, grad_req=grad_req)
    earlier = x.grad
    for _ in range(2):
        with autograd.record():
            y = x * x + x
        y.backward()
    assert listed(earlier) == expected


def test_a_null_request_takes_an_array_off_the_tape():
    x, y = variable(2), variable(3)
    y.attach_grad("null")
    with autograd.record():
        z = x * y
    z.backward()
    assert (listed(x.grad), listed(y.grad)) == ([3], [0])


def test_an_unreached_variable_keeps_its_gradient_and_a_blocked_one_gets_zero():
    reached, blocked, unreached = variables = [variable(1) for _ in range(3)]
    for each in variables:
        each.grad[:] = 7
    with autograd.record():
        y = reached * 2 + nd.stop_gradient(blocked)
    y.backward()
    assert [listed(each.grad) for each in (reached, blocked, unreached)] == [[2], [0], [7]]


def test_attaching_to_an_intermediate_cuts_the_graph():
    x = variable(2)
    with autograd.record():
        middle = x * 3
        middle.attach_grad()
        y = middle * x
    y.backward()
    assert (listed(x.grad), listed(middle.grad)) == ([6], [2])


def test_marked_variables_receive_gradients_in_the_given_arrays():
    arrays, buffers = [nd.array([2]), nd.array([3])], [nd.ones(1), nd.ones(1)]
    autograd.mark_variables(arrays, buffers, ["write", "add"])
    with autograd.record():
        y = arrays[0] * arrays[1]
    y.backward()
    assert list(map(listed, buffers)) == [[3], [3]]


def test_several_heads_add_up_with_their_weights():
    x = variable(2, 3)
    with autograd.record():
        square = x * x
        heads = [square, square * 10, square]
    autograd.backward(heads, [nd.array([1, -1]), None, None])
    assert listed(x.grad) == [4 * 12, 6 * 10]


def test_gradients_may_swap_places_through_the_head_gradients():
    x, y = variable(0), variable(0)
    x.grad[:], y.grad[:] = 1, 2
    with autograd.record():
        heads = [x + 0, y + 0]
    autograd.backward(heads, [y.grad, x.grad])
    assert (listed(x.grad), listed(y.grad)) == ([2], [1])


def test_one_gradient_can_be_a_factor_of_another():
    x, y = variable(2), variable(5)
    x.grad[:] = 3
    with autograd.record():
        z = y * x.grad + x
    z.backward()
    assert (listed(x.grad), listed(y.grad)) == ([1], [3])


def test_copies_casts_and_moves_are_differentiable():
    def function(x):
        return (x.copy().astype("float64").as_in_context(x.context).copyto(x.context) ** 2).astype("float32")

    assert gradient(function, 2, 3) == [4, 6]


def test_in_place_arithmetic_and_assignment_are_differentiable():
    def function(x):
        y, z = x * 3, nd.zeros(2)
        y /= 2
        y *= x
        z[:] = y
        z[0] = x[1]
        return z

    assert gradient(function, 2, 4) == [0, 13]


@pytest.mark.parametrize(
    ("function", "values", "expected"),
    [
        (nd.max, [1, 3, 3], [0, 1, 1]),
        (lambda x: nd.maximum(x[0], x[1]), [2, 2], [1, 0]),
        (lambda x: x.relu() + x.abs(), [0], [0]),
        (lambda x: x.clip(0, 1), [-1, 0, 1, 2], [0, 1, 1, 0]),
        (nd.prod, [2, 0, 3], [0, 6, 0]),
        (lambda x: x**0 + x**1 + x**2, [0], [1]),
        (lambda x: x[0] ** x[1], [0, 2], [0, 0]),
    ],
)
def test_slopes_at_ties_kinks_and_zero(function, values, expected):
    assert gradient(function, *values) == expected


def test_a_recording_serves_again_only_if_retained():
    x = variable(3, grad_req="add")
    with autograd.record():
        shared = x * x
        first, second = shared * 2, shared * 5
    first.backward(retain_graph=True)
    first.backward()
    assert listed(x.grad) == [24]
    for head in first, second:
        with pytest.raises(AutogradError, match="retain_graph=True"):
            head.backward()


def test_a_state_carried_past_backward_is_a_constant():
    x, state = variable(2), nd.ones(1)
    for _ in range(3):
        with autograd.record():
            state = state * x
        state.backward()
    assert listed(x.grad) == [4]


def test_grad_returns_separate_arrays_and_leaves_the_variables_alone():
    x, y, unused = variable(2), variable(3), variable(4)
    with autograd.record():
        z = x + y
    grads = autograd.grad(z, [x, y, unused], nd.array([5]))
    grads[0] += 1
    assert list(map(listed, [*grads, x.grad])) == [[6], [5], [0], [0]]


def test_grad_reaches_an_intermediate_and_what_lies_below_it():
    x = variable(2)
    with autograd.record():
        middle = x * 3
        y = middle * middle
    assert list(map(listed, autograd.grad(y, [middle, x]))) == [[12], [36]]


def test_derivatives_of_any_order():
    x, slopes = variable(2), []
    with autograd.record():
        y = x * x * x * x
        for _ in range(4):
            (y,) = autograd.grad(y, x, create_graph=True)
            slopes += listed(y)
    assert slopes == [32, 48, 48, 24]


def test_the_slope_of_a_linear_function_has_a_derivative_of_zero():
    x = variable(2)
    with autograd.record():
        (slope,) = autograd.grad(x * 3, x, create_graph=True)
    x.grad[:] = 7
    slope.backward()
    assert (listed(slope), listed(x.grad)) == ([3], [0])


def test_a_recorded_gradient_depends_on_its_head_gradient():
    x, weight = variable(3), variable(5)
    with autograd.record():
        (slope,) = autograd.grad(x * x, x, weight, create_graph=True)
    slope.backward()
    assert (listed(x.grad), listed(weight.grad)) == ([10], [6])


class Scaled(autograd.Function):
    """`x * y` and `x`, with a gradient that is ten times too large."""

    def forward(self, x, y):
        self.save_for_backward(x, y)
        return x * y, x

    def backward(self, d_product, d_x):
        x, y = self.saved_tensors
        return 10 * (d_product * y + d_x), 10 * d_product * x


@pytest.mark.parametrize(("output", "expected"), [(0, [30, 20]), (1, [10, 0])])
def test_a_function_uses_its_own_gradient_with_zeros_for_unused_outputs(output, expected):
    assert gradient(lambda x: Scaled()(x[0], x[1])[output], 2, 3) == expected


def test_a_function_cannot_be_recorded_twice():
    function, x = Scaled(), variable(1)
    with autograd.record():
        function(x, x)
        with pytest.raises(AutogradError, match="Make a new one per call"):
            function(x, x)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x, y: (x * 2).backward(), AutogradError, "autograd.record"),
        (lambda x, y: y.backward(nd.ones(3)), ShapeError, r"\(2,\) cannot take a gradient of shape \(3,\)"),
        (lambda x, y: y.backward(nd.ones(2, dtype="float64")), DTypeError, "float64"),
        (lambda x, y: y.backward(np.ones(2, "float32")), ArgumentError, "ndarray"),
        (lambda x, y: autograd.backward([y, y], [None]), ArgumentError, "2 heads but 1"),
        (lambda x, y: autograd.backward(3.0), ArgumentError, "float"),
        (lambda x, y: autograd.grad(y, nd.ones(2)), AutogradError, "attach_grad"),
        (lambda x, y: x.attach_grad("sum"), ArgumentError, "'sum'"),
        (lambda x, y: autograd.mark_variables(x, nd.ones(3)), ShapeError, "cannot have a gradient"),
        (lambda x, y: autograd.mark_variables([x], [np.ones(2)]), ArgumentError, "ndarray"),
    ],
)
def test_a_mistake_is_explained_and_spares_the_recording(call, error, message):
    x = variable(2, 3)
    with autograd.record():
        y = x * x
    with pytest.raises(error, match=message):
        call(x, y)
    y.backward()
    assert listed(x.grad) == [4, 6]


def test_backward_frees_saved_values_without_the_collector():
    x = variable(2)
    gc.disable()
    try:
        with autograd.record():
            middle = x.exp()
            y = middle * middle
        saved = weakref.ref(middle._array)
        del middle
        assert saved() is not None
        y.backward()
        assert saved() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("differentiate", [False, True])
def test_a_very_deep_chain_is_differentiated_and_freed(differentiate):
    x = variable(1)
    with autograd.record():
        y = x.abs()
        first = weakref.ref(y._link[0])
        for _ in range(100_000):
            y = y + x
    if differentiate:
        y.backward(retain_graph=True)
        assert listed(x.grad) == [100_001]
    del y
    assert first() is None
