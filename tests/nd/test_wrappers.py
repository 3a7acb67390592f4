"""The functions and methods that are more than an operator. Expected values are MXNet 1.9.1's."""

import numpy as np
import pytest

from gluonlike import autograd, base, nd, sym
from gluonlike.errors import ArgumentError


@pytest.fixture
def x():
    return nd.arange(6).reshape(2, 3)


def listed(results):
    return (
        [listed(each) for each in results]
        if isinstance(results, list | tuple)
        else results.asnumpy().tolist()
    )


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda F, x: F.logical_and(x, 1), [[0, 1, 1], [1, 1, 1]]),
        (lambda F, x: F.logical_xor(2, x), [[1, 0, 0], [0, 0, 0]]),
        (lambda F, x: F.logical_or(x * 0, x[:1]), [[0, 1, 1], [0, 1, 1]]),
        (lambda F, x: F.maximum(lhs=x, rhs=4), [[4, 4, 4], [4, 4, 5]]),
        (lambda F, x: F.split_v2(x, (1,), axis=-1)[1], [[1, 2], [4, 5]]),
        (lambda F, x: x.split_v2(2, squeeze_axis=True)[1], [3, 4, 5]),
        (lambda F, x: F.histogram(x, 2, (1, 4))[0], [2, 2]),
        (lambda F, x: F.histogram(x, F.array([0, 2, 5]))[0], [2, 4]),
        (lambda F, x: x.diag(1), [1, 5]),
        (lambda F, x: x[0:1].broadcast_like(other=x), [[0, 1, 2], [0, 1, 2]]),
        (lambda F, x: x[0:1].broadcast_like(rhs=x), [[0, 1, 2], [0, 1, 2]]),
        (lambda F, x: x.copy().slice_assign_scalar(9, (0, 0), (1, 2), (None, None)), [[9, 9, 2], [3, 4, 5]]),
        (lambda F, x: x.copy().slice_assign(x[1:], (0,), (1,), ()), [[3, 4, 5], [3, 4, 5]]),
    ],
)
def test_arrays_and_symbols_agree_with_mxnet(function, expected, x, either_way):
    assert listed(either_way(function, x)) == expected


def test_two_numbers_give_a_number():
    assert [nd.logical_and(2, 3), nd.logical_or(0, 2), nd.logical_xor(1, 2), sym.hypot(3, 4)] == [1, 1, 0, 5]


def test_symbols_take_left_and_right():
    a = sym.var("a")
    assert listed(sym.hypot(left=4, right=sym.minimum(left=a, right=3)).eval(a=nd.array([7]))) == [[5]]


def test_only_an_array_gives_a_histogram_its_own_range(x):
    counts, edges = nd.histogram(x, 2)
    assert (listed([counts, edges]), counts.dtype) == ([[3, 3], [0, 2.5, 5]], np.float32)
    with pytest.raises(ArgumentError, match="needs a range"):
        sym.histogram(sym.var("a"))
    with pytest.raises(ArgumentError, match="not finite"):
        nd.histogram(x / 0)


def test_all_finite_can_add_up_calls(x):
    flag, seen = nd.ones(1), []
    for data in x, x / 0, x:
        seen += listed(nd.all_finite(data, init_output=False, out=flag))
    assert seen == [1, 0, 0]
    assert listed(nd.all_finite(x, out=flag)) == [1]


def test_onehot_encode_fills_out():
    assert listed(nd.onehot_encode(nd.array([1, 0]), nd.ones((2, 3)))) == [[0, 1, 0], [1, 0, 0]]


def test_squeeze_shares_memory_only_when_asked():
    column = nd.zeros((2, 1))
    column.squeeze()[0], column.squeeze(1, inplace=True)[1] = 1, 2
    assert listed(column) == [[0], [2]]


def test_full_takes_an_array_and_keeps_the_type_of_out():
    assert listed(nd.full((2, 2), nd.array([1, 2]))) == [[1, 2], [1, 2]]
    assert listed(nd.full(1, 2**24 + 1, out=nd.zeros(1, dtype="int32"))) == [2**24 + 1]


def test_out_and_name_may_come_by_position(x):
    assert nd.negative(x, x) is x
    assert listed(x[1]) == [-3, -4, -5]
    assert sym.relu(sym.var("a"), "rectified").name == "rectified"


def test_a_cached_op_runs_and_differentiates_a_symbol(x):
    function = nd.CachedOp(sym.var("a") * 2 + sym.var("b"))
    x.attach_grad()
    with autograd.record():
        y = function(x, nd.ones((2, 3)))
    y.backward()
    assert listed([y, x.grad]) == [[[1, 3, 5], [7, 9, 11]], [[2, 2, 2], [2, 2, 2]]]
    assert function(y, y, out=y) is y
    assert listed(y[0]) == [3, 9, 15]
    with pytest.raises(ArgumentError, match=r"inputs \(a, b\), but got 1"):
        function(x)


def test_mxnets_name_catches_a_symbol_used_as_a_value():
    with pytest.raises(base.NotImplementedForSymbol):
        bool(sym.var("a"))
