import numpy as np
import pytest

import gluonlike as mx
from gluonlike import autograd, nd, nn, sym
from gluonlike.errors import ShapeError


@pytest.mark.parametrize("name", ["isfinite", "isinf", "isnan"])
@pytest.mark.parametrize("hybridized", [False, True])
def test_special_values_are_told_apart(name, hybridized):
    values = np.array([0, -3e38, np.inf, -np.inf, np.nan] * 20, "float32")
    block = nn.HybridLambda(lambda F, x: getattr(F.contrib, name)(x))
    block.hybridize(hybridized)
    for array in values, np.array([0, 2**31 - 1], "int32"):
        result = block(nd.array(array, dtype=array.dtype)).asnumpy()
        np.testing.assert_array_equal(result, getattr(np, name)(array).astype(array.dtype), strict=True)


def test_boolean_mask_selects_entries_and_returns_their_gradients():
    data = nd.array([[1, 2, 3], [4, 5, 6]])
    data.attach_grad()
    with autograd.record():
        columns = nd.contrib.boolean_mask(data, nd.array([2, 0, 1]), axis=1)
    columns.backward()
    assert columns.asnumpy().tolist() == [[1, 3], [4, 6]]
    assert data.grad.asnumpy().tolist() == [[1, 0, 1]] * 2
    assert nd.contrib.boolean_mask(data, nd.zeros(2)).shape == (0, 3)
    with pytest.raises(ShapeError, match=r"index of shape \(2,\)"):
        nd.contrib.boolean_mask(data, nd.ones(3))


@pytest.mark.parametrize("as_symbols", [False, True])
def test_zipfian_candidates_come_as_often_as_expected(as_symbols):
    mx.random.seed(0)
    classes = nd.arange(5)
    if as_symbols:
        results = sym.Group(list(sym.contrib.rand_zipfian(sym.var("true"), 20000, 5))).eval(true=classes)
    else:
        results = nd.contrib.rand_zipfian(classes, 20000, 5)
    sampled, of_classes, of_sampled = (result.asnumpy() for result in results)
    expected = 20000 * np.diff(np.log(np.arange(1, 7))) / np.log(6)
    assert sampled.dtype == np.int64
    np.testing.assert_allclose(np.bincount(sampled), expected, rtol=0.06)
    np.testing.assert_allclose(of_classes, expected)
    np.testing.assert_allclose(of_sampled, expected[sampled])
