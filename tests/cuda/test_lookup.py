"""Embeddings and class labels, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gluonlike import autograd, nd
from gluonlike.errors import ArgumentError
from gluonlike.ops.nn.softmax import ClassLabels

INDEX_TYPES = ["float16", "float32", "float64", "int32", "int64"]


@pytest.mark.parametrize("dtype", INDEX_TYPES)
def test_repeated_ids_and_padding_add_up_in_the_gradient(gpu, dtype):
    random = np.random.default_rng(0)
    values, ids, grad = random.normal(size=(9, 5)), random.integers(-1, 7, 300), random.normal(size=(300, 5))
    table, expected = nd.array(values, gpu, "float32"), np.zeros_like(values)
    table.attach_grad()
    with autograd.record():
        rows = nd.Embedding(nd.array(ids, gpu, dtype), table, input_dim=9, output_dim=5)
    rows.backward(nd.array(grad, gpu, "float32"))
    np.add.at(expected, ids.clip(0), grad)
    assert_array_equal(rows.asnumpy(), values.astype(np.float32)[ids.clip(0)])
    assert_allclose(table.grad.asnumpy(), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("bad", "named"),
    [([9, 12], "12"), ([-2, -5], "-5"), ([-3, 9], "9"), ([np.nan, 20], "nan"), ([np.inf, 0], "inf")],
)
def test_the_extreme_id_is_reported_wherever_it_lies(gpu, bad, named):
    ids = np.zeros(700)
    ids[[301, 699]] = bad
    with pytest.raises(ArgumentError, match=f"Embedding id {named} is outside"):
        nd.Embedding(nd.array(ids, gpu), nd.ones((9, 2), gpu), input_dim=9, output_dim=2).asnumpy()


def test_labels_are_truncated_and_a_weight_of_zero_excuses_a_bad_one(gpu):
    labels = nd.array([2.7, -0.5, -1, -np.inf, 3, np.nan], gpu)
    read = ClassLabels(3, is_weighted=True)
    assert_array_equal(read(labels, nd.array([1, 1, 1, 1, 0, 0], gpu)).asnumpy(), [2, 0, -1, -1, -1, -1])
    with pytest.raises(ArgumentError, match="Class label 3 is outside"):
        read(labels, nd.array([1, 1, 1, 1, 1, 0], gpu)).asnumpy()
