"""Operators that keep to the stored values: their results against NumPy's, and their memory."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import basic_indices
from numpy.testing import assert_allclose, assert_array_equal

from gluonlike import autograd, init, nd, nn

at = np.s_
each_stype = pytest.mark.parametrize("stype", ["row_sparse", "csr"])
SIDE = 40_000
SHAPE = 48, 20


def sample(shape=SHAPE, dtype="float32", seed=0):
    """With ties, an empty row, and a full row of either sign."""
    rng = np.random.default_rng(seed)
    values = rng.integers(-3, 4, shape) * (rng.random(shape) < 0.3)
    values[0], values[2], values[3] = rng.integers(1, 4, shape[1:]), 0, rng.integers(-3, 0, shape[1:])
    values[5:-1] = 0  # With many rows, a dense copy would serve a row-sparse array.
    return values.astype(dtype)


def stored(values, stype):
    return nd.array(values, dtype=values.dtype).tostype(stype)


REDUCTIONS = {name: getattr(np, name) for name in ("sum", "nansum", "mean", "max", "min", "argmax", "argmin")}
REDUCTIONS["norm"] = lambda values, **options: np.sqrt(np.square(values).sum(**options))


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("dtype", ["float32", "int32", "nan"])
@pytest.mark.parametrize(
    ("stype", "shape"), [("csr", (6, 5)), ("row_sparse", SHAPE), ("row_sparse", (48, 2, 3))]
)
def test_reductions_are_numpys(name, dtype, stype, shape):
    values = sample(shape, "float32" if dtype == "nan" else dtype)
    if dtype == "nan":
        values[1, 1], values[4, 0] = np.nan, -np.inf
    for axis in None, *range(-1, len(shape)), *([] if "arg" in name else [(0, -1)]):
        expected = REDUCTIONS[name](values, axis=axis, keepdims=True).astype(values.dtype)
        result = getattr(stored(values, stype), name)(axis=axis, keepdims=True)
        assert_allclose(result.asnumpy(), expected, rtol=1e-6, strict=True, err_msg=f"axis={axis}")


@each_stype
def test_options_of_reductions_apply(stype):
    values = sample()
    assert_array_equal(stored(values, stype).max(axis=0, exclude=True).asnumpy(), values.max(1))
    assert_array_equal(stored(values, stype).norm(ord=1, axis=0).asnumpy(), abs(values).sum(0))
    extreme = stored(np.array([[3e200, 4e200], [3e-200, 4e-200], *[[0, 0]] * 20]), stype)
    assert_allclose(extreme.norm(axis=1).asnumpy()[:3], [5e200, 5e-200, 0])


def check_key(key, stype):
    values = sample()
    array, expected = stored(values, stype), np.atleast_1d(values[key])
    result = array[key].asnumpy()
    assert_array_equal(
        result[0] if stype == "csr" and isinstance(key, int) else result, expected, strict=True
    )
    new = (np.arange(expected.size) % 3).reshape(expected.shape)
    array[key], values[key] = new, new.reshape(values[key].shape)
    assert_array_equal(array.asnumpy(), values)
    assert len(array.data) == np.count_nonzero(values if stype == "csr" else values.any(1))


@each_stype
@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(key=basic_indices(SHAPE, allow_newaxis=True))
def test_basic_keys_read_and_write_as_in_numpy(key, stype):
    check_key(key, stype)


@each_stype
@pytest.mark.parametrize(
    "key",
    [
        at[[3, -1]],
        at[[3, 0], ::-3],
        at[:, [4, 4]],
        at[[0, 3, 0], [1, -2, 1]],
        at[[[0], [3]], [1, 2]],
        at[None, [0, 3], ..., 1],
        at[sample() == 3],
        at[np.arange(SHAPE[0]) < 2],
    ],
    ids=range(8),
)
def test_arrays_as_keys_read_and_write_as_in_numpy(key, stype):
    check_key(key, stype)


@each_stype
@pytest.mark.parametrize("key", [at[[48]], at[0, [-21]], at[0, 20]], ids=str)
def test_a_key_out_of_bounds_is_refused(key, stype):
    array = stored(sample(), stype)
    with pytest.raises(IndexError):
        array[key]
    with pytest.raises(IndexError):
        array[key] = 1


@each_stype
@pytest.mark.parametrize("seed", range(2))
def test_other_operators_are_numpys(stype, seed):
    values, other = (
        sample(seed=seed),
        sample(seed=5) * (np.arange(SHAPE[1]) == 1) * (np.arange(48) < 4)[:, None],
    )
    array, thin, ids = stored(values, stype), stored(other.astype("float32"), "csr"), np.arange(SHAPE[0]) % 7
    for result, expected in [
        (array.T, values.T),
        (array.transpose(0, 1), values),
        (array.swapaxes(-1, 0), values.T),
        (array.slice_axis(axis=-1, begin=-3, end=-1), values[:, -3:-1]),
        (array.take(nd.array([2, 99]), axis=1, mode="clip"), values[:, [2, -1]]),
        (array.pick(nd.array(ids)), values[range(SHAPE[0]), ids]),
        (array.diag(k=2), values.diagonal(2)),
        (array.diag(k=-7), values.diagonal(-7)),
        (array.shape_array(), SHAPE),
        (array.tostype("csr").tostype("row_sparse").tostype("csr"), values),
        (nd.Embedding(nd.array(ids), array, *SHAPE), values[ids]),
        (nd.dot(array, thin, transpose_a=True), values.T @ other),
        (nd.dot(thin, array, transpose_b=True), other @ values.T),
        (nd.dot(array, nd.array(other.T)), values @ other.T),
    ]:
        assert_array_equal(result.asnumpy(), expected)


@each_stype
@pytest.mark.parametrize("hybridize", [False, True])
def test_a_dense_layer_trains_on_sparse_input(stype, hybridize):
    values, weight, head = sample(), sample((4, SHAPE[1]), seed=1), sample((SHAPE[0], 4), seed=2)
    layer = nn.Dense(4, weight_initializer=init.Constant(weight), bias_initializer="ones")
    layer.initialize()
    layer.hybridize(hybridize)
    with autograd.record():
        result = layer(stored(values, stype))
    result.backward(nd.array(head))
    assert_array_equal(result.asnumpy(), values @ weight.T + 1)
    assert_array_equal(layer.weight.grad().asnumpy(), head.T @ values)
    assert_array_equal(layer.bias.grad().asnumpy(), head.sum(0))


@each_stype
def test_gradients_reach_a_sparse_array_through_these_operators(stype):
    values = sample()
    array = stored(values, stype)
    array.attach_grad(stype="default")
    with autograd.record():
        total = array.T[:2].sum() + array[0, 5] + array.mean(axis=0).sum() * SHAPE[0]
    total.backward()
    expected = np.ones(SHAPE) + (np.arange(SHAPE[1]) < 2)
    expected[0, 5] += 1
    assert_allclose(array.grad.asnumpy(), expected, rtol=1e-6)


def trained(x, hybridize):
    layer = nn.Dense(2, weight_initializer="ones")
    layer.initialize()
    layer.hybridize(hybridize)
    with autograd.record():
        layer(x).backward()
    return layer.weight.grad()


def assigned(x):
    x[7, 9] = 1
    return x


HUGE_CASES = {
    "mean": (lambda x: x.mean(axis=0), -1 / SIDE),
    "max": (lambda x: x.max(), 3),
    "min": (lambda x: x.min(axis=1), -4),
    "argmax": (lambda x: x.argmax(axis=1), 5),
    "norm": (lambda x: x.norm(axis=0), 7),
    "columns": (lambda x: x[:, 2:8], 3),
    "column": (lambda x: x[:, -1], -4),
    "element": (lambda x: x[1, 5], 3),
    "rows": (lambda x: x[[1, 1]], 6),
    "pick": (lambda x: x.pick(nd.full(SIDE, 5)), 3),
    "assign": (assigned, 0),
    "convert": (lambda x: x.tostype("csr").tostype("row_sparse"), -1),
    "dot": (lambda x: nd.dot(x, nd.ones((SIDE, 1))), -1),
    "Dense": (lambda x: trained(x, False), -2),
    "hybridized Dense": (lambda x: trained(x, True), -2),
}
HUGE_CSR_CASES = {
    "T": (lambda x: x.T[5], 3),
    "most columns": (lambda x: x[:, 6:], -4),
    "slice_axis": (lambda x: x.slice_axis(axis=0, begin=2, end=None), -4),
    "Gram": (lambda x: nd.dot(x, x, transpose_b=True, forward_stype="csr"), 25),
}


@pytest.mark.parametrize(
    ("stype", "name"),
    [("row_sparse", name) for name in HUGE_CASES] + [("csr", name) for name in HUGE_CASES | HUGE_CSR_CASES],
)
def test_a_huge_matrix_of_two_values_takes_little_memory(stype, name, monkeypatch):
    matrix = nd.sparse.csr_matrix(([3, -4], ([1, SIDE - 1], [5, SIDE - 1])), (SIDE, SIDE)).tostype(stype)
    densify = type(matrix)._array.fget

    def guarded(array):
        assert array.size < SIDE * 100, "A dense copy is being made."
        return densify(array)

    monkeypatch.setattr(nd.sparse.BaseSparseNDArray, "_array", property(guarded))
    compute, total = (HUGE_CASES | HUGE_CSR_CASES)[name]
    compute(matrix.copy())  # Imports and compiling take memory too.
    tracemalloc.start()
    try:
        result = compute(matrix)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.sum().asscalar() == pytest.approx(total)
    assert peak < 32 << 20
