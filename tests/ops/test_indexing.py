"""Ids and labels outside their range. Any warning that a test does not expect fails it."""

import math

import numpy as np
import pytest

from gluonlike.frontend import autograd, nd
from gluonlike.ops.cross_entropy import SparseCrossEntropy

TABLE = np.arange(6.0).reshape(3, 2)
SCORES = np.log([[0.2, 0.3, 0.5]])


@pytest.mark.parametrize(("id", "row"), [(3, 2), (1234567, 2), (math.inf, 2), (-1, 0), (math.nan, 0)])
def test_embedding_clips_an_id_outside_the_table_and_names_it(id, row):
    table = nd.array(TABLE)
    table.attach_grad()
    with pytest.warns(RuntimeWarning, match=f"Embedding id {id} is outside"), autograd.record():
        result = nd.Embedding(nd.array([1, id]), table, 3, 2)
    result.backward()
    np.testing.assert_array_equal(result.asnumpy(), TABLE[[1, row]])
    np.testing.assert_array_equal(table.grad.asnumpy()[:, 0], np.bincount([1, row], minlength=3))


@pytest.mark.parametrize("dtype", ["float16", "float64", "uint8", "int8", "int64"])
def test_embedding_takes_ids_of_any_type(dtype):
    table = nd.arange(3000).reshape((-1, 1))
    result = nd.Embedding(nd.array([127, 0, 2.9], dtype=dtype), table, 3000, 1)
    assert result.asnumpy().tolist() == [[127], [0], [2]]


LOSSES = {
    "pick": lambda scores, labels: -nd.pick(nd.log_softmax(scores), labels),
    "fused": SparseCrossEntropy(),
}


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
@pytest.mark.parametrize(("label", "probability"), [(3, 0.5), (math.nan, 0.2)])
def test_a_label_above_the_classes_is_clipped_and_named(loss, label, probability):
    with pytest.warns(RuntimeWarning, match=f"Class label {label} is outside"):
        result = loss(nd.array(SCORES), nd.array([label]))
    assert result.asscalar() == pytest.approx(-math.log(probability))


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_the_mask_label_counts_as_class_zero_in_silence(loss):
    assert loss(nd.array(SCORES), nd.array([-1])).asscalar() == pytest.approx(-math.log(0.2))
