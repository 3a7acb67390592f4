import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import basic_indices

from gluonlike import autograd, nd, sym
from gluonlike.array.sparse import distinct_rows
from gluonlike.errors import ArgumentError, DTypeError, ShapeError

SHAPE = (3, 4, 5)
VALUES = np.arange(60, dtype=np.float32).reshape(SHAPE)
at = np.s_

ADVANCED_KEYS = [
    at[[2, 0, 2]],
    at[[-1]],
    at[:, [[0], [3]]],
    at[[0, 1], [1, 2]],
    at[[[0], [1]], [1, 1, 2]],
    at[0, :, [1, 2]],
    at[..., np.array([4, 4])],
    at[None, ::-1, [1, 0], 1:],
]
any_basic_key = basic_indices(SHAPE, allow_newaxis=True)
quickly = settings(max_examples=100, deadline=None, derandomize=True, database=None)


def check_reading(key, traced):
    expected = np.atleast_1d(VALUES[key])
    x = nd.array(VALUES)
    np.testing.assert_array_equal(x[key].asnumpy(), expected, strict=True)
    np.testing.assert_array_equal(traced(lambda F, x: x[key], x).asnumpy(), expected, strict=True)

    x.attach_grad()
    with autograd.record():
        selected = x[key]
        half_square = selected * selected / 2
        (grad,) = autograd.grad(half_square, x, create_graph=True)
    grad.backward()
    uses = np.bincount(expected.astype(int).ravel(), minlength=VALUES.size).reshape(SHAPE)
    np.testing.assert_array_equal(grad.asnumpy(), uses * VALUES)
    np.testing.assert_array_equal(x.grad.asnumpy(), uses)


def check_writing(key, traced):
    value = np.atleast_1d(VALUES[key])
    value = -1 - np.arange(value.size, dtype=np.float32).reshape(value.shape)
    expected = VALUES.copy()
    expected[key] = value.reshape(expected[key].shape)

    def assign(F, x, value):
        x = x.copy()
        x[key] = value
        return x

    x, new = nd.array(VALUES), nd.array(value)
    np.testing.assert_array_equal(assign(nd, x, new).asnumpy(), expected)
    np.testing.assert_array_equal(traced(assign, x, new).asnumpy(), expected)

    x.attach_grad()
    new.attach_grad()
    with autograd.record():
        result = assign(nd, x, new)
    result.backward()
    np.testing.assert_array_equal(result.asnumpy(), expected)
    np.testing.assert_array_equal(x.grad.asnumpy(), expected >= 0)
    np.testing.assert_array_equal(new.grad.asnumpy(), np.isin(value, expected))


@quickly
@given(key=any_basic_key)
def test_basic_keys_read_and_write_as_in_numpy(key, traced):
    check_reading(key, traced)
    check_writing(key, traced)


@pytest.mark.parametrize("key", [*ADVANCED_KEYS, at[1, 2, 3], at[1, ::-1, 3]], ids=str)
def test_arrays_of_indices_read_and_write_as_in_numpy(key, traced):
    check_reading(key, traced)
    check_writing(key, traced)


@quickly
@given(key=any_basic_key)
def test_contiguous_selections_are_views(key):
    x, chosen = nd.array(VALUES), np.ravel(VALUES[key])
    x[key][...] = -1
    assert (x.asnumpy() == -1).sum() == (chosen.size if (np.diff(chosen) == 1).all() else 0)


def test_floats_are_truncated_to_indices_even_from_a_comparison(either_way):
    x = nd.array([10, 20, 30])
    assert either_way(lambda F, x, i: x[i], x, nd.array([1.9, -1])).asnumpy().tolist() == [20, 30]
    assert either_way(lambda F, x: x[x > 15], x).asnumpy().tolist() == [10, 20, 20]


ROWS, COLUMNS = [False, True, True], [True, False, False, True, True]
MASKED_KEYS = [
    at[ROWS],
    at[[False] * 3],
    at[VALUES % 7 < 2],
    at[VALUES[..., 0] % 3 == 0],
    at[..., COLUMNS],
    at[None, 1:, ::-1, COLUMNS],
    at[..., VALUES[0] % 3 == 0, None],
    at[ROWS, [3, 0]],
    at[1, :, COLUMNS],
]


@pytest.mark.parametrize("key", MASKED_KEYS, ids=range(len(MASKED_KEYS)))
def test_masks_read_and_write_as_in_numpy(key, traced):
    check_reading(key, traced)
    check_writing(key, traced)


@pytest.mark.parametrize("make", [list, np.array, lambda mask: nd.array(mask, dtype="bool")])
def test_a_mask_of_any_class_selects(make):
    x, mask = nd.array([10, 20, 30, 40]), make([False, False, True, True])
    x.attach_grad()
    with autograd.record():
        selected = x[mask]
        total = selected * selected
    total.backward()
    assert selected.asnumpy().tolist() == [30, 40]
    assert x.grad.asnumpy().tolist() == [0, 0, 60, 80]
    x[mask] += 1
    assert x.asnumpy().tolist() == [10, 20, 31, 41]


@pytest.mark.parametrize("mask", [VALUES % 7 < 2, np.array(ROWS)], ids=["elements", "rows"])
@pytest.mark.parametrize("value", [-1, nd.array([-1])], ids=["number", "array"])
def test_a_graph_assigns_one_number_through_a_mask_that_it_receives(mask, value, either_way):
    def assign(F, x, mask):
        x = x.copy()
        x[mask] = value
        return x

    values, expected = VALUES.copy(), VALUES.copy()
    values[mask], expected[mask] = np.nan, -1
    result = either_way(assign, nd.array(values), nd.array(mask, dtype="bool"))
    np.testing.assert_array_equal(result.asnumpy(), expected)


def test_a_graph_reads_through_a_mask_if_it_knows_that_it_is_one(traced):
    x, mask = nd.array(VALUES), nd.array(ROWS, dtype="bool")
    selected = traced(lambda F, x, mask: x[mask], x, mask)
    np.testing.assert_array_equal(selected.asnumpy(), VALUES[np.array(ROWS, bool)])
    with pytest.raises(DTypeError, match="booleans"):
        sym.var("x")[sym.var("mask")].eval(x=x, mask=mask)


@pytest.mark.parametrize(
    "call",
    [
        nd.take,
        lambda x, mask: nd.gather_nd(x, mask.reshape(1, 3)),
        lambda x, mask: nd.scatter_nd(x, mask.reshape(1, 3), x.shape),
        lambda x, mask: nd.contrib.index_copy(x, mask, x),
        lambda x, mask: x.tostype("csr").take(mask),
        lambda x, mask: x.tostype("row_sparse").retain(mask),
        lambda x, mask: nd.sparse.row_sparse_array((x[1:], mask[:2]), x.shape),
        lambda x, mask: distinct_rows(mask, 3),
    ],
)
def test_what_takes_only_indices_refuses_a_mask(call):
    with pytest.raises((ArgumentError, DTypeError), match="booleans"):
        call(nd.ones((3, 2)), nd.array(ROWS, dtype="bool"))


@pytest.mark.parametrize(
    "key",
    [3, -4, at[0, 4], at[0, 0, 0, 0], [3], at[:, [-5]], 1.0, "a", at[..., ...], [True], at[..., ROWS]],
    ids=str,
)
def test_bad_keys_raise_and_change_nothing(key):
    x = nd.array(VALUES)
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 1
    np.testing.assert_array_equal(x.asnumpy(), VALUES)


@pytest.mark.parametrize("recording", [False, True])
@pytest.mark.parametrize(
    ("target", "source"),
    [(0, 1), (at[1:], at[:-1]), (at[:-1], at[1:]), (at[::-1], at[:]), ([2, 0, 1], at[:])],
)
def test_overlapping_copies_read_before_they_write(target, source, recording):
    expected = VALUES.copy()
    expected[target] = VALUES[source]
    leaf = nd.array(VALUES)
    leaf.attach_grad()
    with autograd.record() if recording else autograd.pause():
        x = leaf.copy()
        x[target] = x[source]
    np.testing.assert_array_equal(x.asnumpy(), expected)


@pytest.mark.parametrize(
    "value", [2.5, np.float64(2.5), [2, 2], np.full((1, 1, 2), 2.5), nd.array([2.5]), nd.full((1, 1, 2), 2)]
)
def test_values_are_converted_and_broadcast(value, either_way):
    def assign(F, x):
        x = x.copy()
        x[1] = value
        return x

    assert either_way(assign, nd.zeros((2, 2), dtype="int32")).asnumpy().tolist() == [[0, 0], [2, 2]]


def test_a_value_that_does_not_fit_is_refused():
    with pytest.raises(ShapeError, match=r"shape \(3, 1\) to a selection of shape \(3,\)"):
        nd.zeros((2, 3))[0] = nd.ones((3, 1))


def test_iteration_gives_rows_and_arrays_of_one_element():
    assert [row.shape for row in nd.ones((2, 3))] == [(3,), (3,)]
    assert [item.asnumpy().tolist() for item in nd.arange(2)] == [[0], [1]]
