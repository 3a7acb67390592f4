import pickle

import numpy as np
import pytest

from gluonlike import nd
from gluonlike.data import ArrayDataset, SequentialSampler, SimpleDataset
from gluonlike.errors import ArgumentError, ShapeError

DIGITS = SimpleDataset(range(10))


def test_selections_match_mxnet():
    assert [list(DIGITS.shard(3, index)) for index in range(3)] == [[0, 1, 2, 3], [4, 5, 6], [7, 8, 9]]
    assert list(DIGITS.filter(lambda digit: digit % 2)) == [1, 3, 5, 7, 9]
    assert list(DIGITS.sample(SequentialSampler(3, 2))) == [2, 3, 4]
    assert list(DIGITS.take(2)) == [0, 1]
    assert list(DIGITS.take(20)) == list(DIGITS.take(None)) == list(range(10))


def test_transform_unpacks_tuples_but_not_lists():
    assert SimpleDataset([(2, 3)]).transform(pow)[0] == 8
    assert SimpleDataset([[2, 3]]).transform(sum)[0] == 5


def test_transform_first_keeps_the_other_fields_and_pickles():
    dataset = SimpleDataset([(-1, -2), -3]).transform_first(abs)
    assert list(pickle.loads(pickle.dumps(dataset))) == [(1, -2), 3]


@pytest.mark.parametrize(("lazy", "expected"), [(True, [1, 1]), (False, [0, 1])])
def test_a_lazy_transform_runs_at_each_access_and_an_eager_one_once(lazy, expected):
    calls = []
    dataset = DIGITS.take(2).transform(calls.append, lazy=lazy)
    dataset[1], dataset[1]
    assert calls == expected


def test_array_dataset_pairs_rows_with_scalar_labels():
    row, label = ArrayDataset(nd.array([[1, 2], [3, 4]]), nd.array([5, 6]))[1]
    assert (row.asnumpy().tolist(), label, np.shape(label)) == ([3, 4], 6, ())
    assert ArrayDataset([7, 8])[1] == 8


def test_bad_arguments_are_named():
    with pytest.raises(ShapeError, match=r"\[2, 1\]"):
        ArrayDataset([1, 2], [1])
    with pytest.raises(ArgumentError, match="below num_shards"):
        DIGITS.shard(2, 2)
    with pytest.raises(ArgumentError, match=r"count.*-1"):
        DIGITS.take(-1)
