"""Checking blocks and optimizers against each other."""

from collections.abc import Callable, Sequence
from typing import Any

from gluonlike import autograd
from gluonlike.compat.test_utils.comparisons import assert_almost_equal, compare_ndarray_tuple
from gluonlike.compat.test_utils.samples import rand_ndarray
from gluonlike.core.types import Shape
from gluonlike.nd import NDArray
from gluonlike.nn import Block
from gluonlike.training.optimizer import Optimizer


def check_gluon_hybridize_consistency(
    net_builder: Callable[[], Block],
    data_l: Sequence[NDArray],
    numpy_func: Callable[..., Any] | None = None,
    test_grad: bool = True,
    rtol: float = 1e-4,
    atol: float = 1e-4,
) -> None:
    """Fail unless a block gives the same output and input gradients hybridized, and `numpy_func`'s output."""
    net = net_builder()
    net.initialize()
    runs = []
    for hybridized in False, True:
        net.hybridize(hybridized)
        inputs = [array.copy() for array in data_l]
        for array in inputs if test_grad else ():
            array.attach_grad()
        with autograd.record() if test_grad else autograd.pause():
            output = net(*inputs)
        if test_grad:
            autograd.backward(output)
        runs.append((output, [array.grad for array in inputs]))
    compare_ndarray_tuple(runs[0], runs[1], rtol, atol)
    if numpy_func is not None:
        compare_ndarray_tuple(output, numpy_func(*(array.asnumpy() for array in data_l)), rtol, atol)


def compare_optimizer(
    opt1: Optimizer,
    opt2: Optimizer,
    shape: Shape | Sequence[Shape],
    dtype: Any,
    w_stype: str = "default",
    g_stype: str = "default",
    rtol: float = 1e-4,
    atol: float = 1e-5,
    compare_states: bool = True,
    ntensors: int = 1,
) -> None:
    """Fail unless one step of each on random weights agrees. `shape` is one for `ntensors`, or a list."""
    shapes: Any = shape if isinstance(shape, list) else [shape] * ntensors
    for index, each in enumerate(shapes):
        start, grad = rand_ndarray(each, w_stype, dtype=dtype), rand_ndarray(each, g_stype, dtype=dtype)
        weights, states = [start, start.copy()], []
        for optimizer, weight in zip((opt1, opt2), weights, strict=True):
            states.append(optimizer.create_state_multi_precision(index, weight))
            optimizer.update_multi_precision(index, weight, grad.copy(), states[-1])
        if compare_states:
            compare_ndarray_tuple(states[0], states[1], rtol, atol)
        assert_almost_equal(weights[0], weights[1], rtol, atol)
