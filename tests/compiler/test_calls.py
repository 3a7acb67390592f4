"""Compiled calls on the tape, from several threads, and over many shapes."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gluonlike import autograd, nd, nn, rnn
from gluonlike.compiler.plan_cache import PLAN_LIMIT
from gluonlike.core import memory
from gluonlike.errors import AutogradError
from gluonlike.kernels.cpu.llvm import function
from tests.compiler.support import Formula, checked, variables


def wave(F, x):
    return (x * x).sin()


def wave_slope(x):
    return 2 * x * np.cos(x * x)


def assert_close(array, expected):
    np.testing.assert_allclose(array.asnumpy(), expected, rtol=1e-4, atol=1e-5)


def test_two_forwards_keep_their_own_saved_values():
    block, (x, y) = Formula(wave), variables((3, 5), (3, 5))
    with autograd.record():
        first, second = block(x), block(y)
    first.backward()
    second.backward()
    assert_close(x.grad, wave_slope(x.asnumpy()))
    assert_close(y.grad, wave_slope(y.asnumpy()))


def test_two_calls_on_one_variable_add_their_gradients():
    block, (x,) = Formula(wave), variables((3, 5))
    with autograd.record():
        total = block(x) + block(x) * 2
    total.backward()
    assert_close(x.grad, 3 * wave_slope(x.asnumpy()))


def test_threads_share_a_block():
    block = Formula(wave)

    def work(number):
        x = nd.full((90 + number % 3, 200), number / 50)
        x.attach_grad()
        with autograd.record():
            y = block(x)
        y.backward()
        assert_close(x.grad, wave_slope(x.asnumpy()))

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(work, range(100)))


@pytest.mark.parametrize("function", [wave, lambda F, x: x.exp()], ids=["saves input", "saves output"])
def test_losing_a_saved_value_fails_the_backward_pass(function):
    (x,) = variables((3, 5))
    with autograd.record():
        y = Formula(function)(x)
    x[0] = y[0] = 1
    with pytest.raises(AutogradError, match="changed in place after the forward pass"):
        y.backward()


def test_overwriting_what_backward_does_not_read_is_harmless():
    (x,) = variables((3, 5))
    expected = np.cos(2 * x.asnumpy()) * 2 / 4
    with autograd.record():
        y = Formula(lambda F, x: (x * 2).sin())(x)
        y /= 4
    x[:] = 0
    y.backward()
    assert_close(x.grad, expected)


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("copy", ["copy", "flatten", "squeeze"])
def test_a_returned_copy_of_a_saved_value_may_be_overwritten(copy, hybridize):
    (x,) = variables((3, 5))
    with autograd.record():
        y = Formula(lambda F, x: getattr(x.exp(), copy)(), hybridize)(x)
        y /= 2
    y.backward()
    assert_close(x.grad, np.exp(x.asnumpy()) / 2)


def test_an_output_that_is_merged_with_a_saved_value_may_be_overwritten():
    def twice(F, x):
        dropped = F.Dropout(x, p=0.5)
        return dropped * 2, (dropped * 2).sin()

    (x,) = variables((30, 5))
    with autograd.record():
        doubled, sine = Formula(twice)(x)
        kept = doubled.asnumpy() != 0
        doubled += sine
    doubled.backward()
    assert_close(x.grad, kept * (4 + 4 * np.cos(4 * x.asnumpy())))


def test_a_retained_call_runs_backward_again_and_a_freed_one_says_why_not():
    (x,) = variables((3, 5))
    with autograd.record():
        y = Formula(wave)(x)
    y.backward(retain_graph=True)
    y.backward(nd.full((3, 5), 2))
    assert_close(x.grad, 2 * wave_slope(x.asnumpy()))
    with pytest.raises(AutogradError, match="retain_graph=True"):
        y.backward()


def test_a_second_derivative_passes_through_a_call():
    (x,) = variables((3, 5))
    with autograd.record():
        (slope,) = autograd.grad(Formula(wave)(x), x, create_graph=True)
    slope.backward()
    squares = x.asnumpy() ** 2
    assert_close(x.grad, 2 * np.cos(squares) - 4 * squares * np.sin(squares))


def test_a_second_derivative_sees_the_mask_of_the_forward_pass():
    (x,) = variables((30, 5))
    with autograd.record():
        y = Formula(lambda F, x: F.Dropout(x * x, p=0.5))(x)
        (slope,) = autograd.grad(y, x, create_graph=True)
    slope.backward()
    assert_close(x.grad, 4 * (y.asnumpy() != 0))


def test_a_second_derivative_passes_through_batch_normalization_in_training():
    def curvature(hybridize):
        layer, (x,) = nn.BatchNorm(in_channels=3), variables((5, 3))
        layer.initialize()
        layer.hybridize(hybridize)
        with autograd.record():
            penalty = autograd.grad(layer(x).sin(), x, create_graph=True)[0].square()
        penalty.backward()
        return nd.concat(x.grad[0], layer.running_var.data(), dim=0)

    assert_close(curvature(True), curvature(False).asnumpy())


def test_a_variables_gradient_may_be_the_head_gradient():
    (x,) = variables((40, 40))
    x.grad[:] = x
    with autograd.record():
        y = Formula(lambda F, x: x.transpose())(x)
    y.backward(x.grad)
    assert_close(x.grad, x.asnumpy().T)


def test_explain_names_the_kernel_of_each_step_in_both_directions():
    text = checked(lambda F, x: (x.tanh() * 2).arctan().reshape((-1,)), (3, 4)).explain()
    forward, backward = text.split("backward(")
    assert "float32[3, 4] = fused[tanh mul_scalar](v0)  # kernel fused" in forward
    assert "= arctan(v2)  # reference" in forward
    assert "= _view(shape=(12,))(v3)  # view" in forward
    assert "# kernel fused" in backward


def test_new_sequence_lengths_compile_nothing_and_memory_levels_off(monkeypatch):
    monkeypatch.setattr(memory, "pool", memory.Pool())
    layer = rnn.LSTM(24, input_size=10)
    layer.initialize()
    layer.hybridize()

    def memory_after(lengths):
        for length in lengths:
            with autograd.record():
                output = layer(nd.array(np.ones((length, 16, 10))))
            output.backward()
        gc.collect()
        return sys.getallocatedblocks(), memory.pool.held_bytes

    _, longest_needs = memory_after([1, 2, 3, 200])
    loaded = len(function.LOADED)
    lengths = np.random.RandomState(0).permutation(range(4, 4 + 3 * PLAN_LIMIT)).reshape(3, -1).tolist()
    _, (early, _), (late, held) = map(memory_after, lengths)
    assert [variant.function.name for variant in function.LOADED[loaded:]] == []
    assert late - early < PLAN_LIMIT  # Not one object for each length.
    assert held < 2 * longest_needs + memory._SPARE
