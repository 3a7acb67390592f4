import numpy as np
import pytest

from gluonlike import nd, random
from gluonlike.data import DataLoader
from gluonlike.errors import ArgumentError, DTypeError, ShapeError


def values(loader):
    return [batch.asnumpy().tolist() for batch in loader]


def test_fields_keep_their_dtypes_as_in_mxnet():
    sample = (1, 2.0, np.ones(3, "uint8"), nd.array([1]), True)
    full, short = DataLoader([sample] * 3, batch_size=2)
    assert isinstance(full, list)
    assert [field.dtype for field in full] == [np.int64, np.float64, np.uint8, np.float32, np.bool_]
    assert [field.shape for field in short] == [(1,), (1,), (1, 3), (1, 1), (1,)]


def test_nested_tuples_give_nested_lists_and_lists_give_arrays():
    ((first, inner),) = DataLoader([([1, 2], (3, 4)), ([5, 6], (7, 8))], batch_size=2)
    assert values([first, *inner]) == [[[1, 2], [5, 6]], [3, 7], [4, 8]]


def test_samplers_and_batchify_fn_decide_the_batches():
    data = [10, 11, 12]
    loader = DataLoader(data, 2, sampler=[2, 0, 1], last_batch="discard")
    assert (len(loader), values(loader)) == (1, [[12, 10]])
    assert list(DataLoader(data, batch_sampler=[[0], [1, 2]], batchify_fn=sum)) == [10, 23]


def test_shuffling_follows_the_seed():
    loader = DataLoader(range(30), 30, shuffle=True)
    random.seed(7)
    (order,) = values(loader)
    random.seed(7)
    assert values(loader) == [order]
    assert order != sorted(order) == list(range(30))


@pytest.mark.parametrize(
    "options",
    [{}, {"batch_size": 1, "shuffle": True, "sampler": [0]}, {"batch_size": 1, "batch_sampler": [[0]]}],
)
def test_missing_or_conflicting_options_are_refused(options):
    with pytest.raises(ArgumentError, match="sampler"):
        DataLoader([1], **options)


@pytest.mark.parametrize(
    ("samples", "error"),
    [([[1], [1, 2]], ShapeError), ([(1,), (1, 2)], ShapeError), (["a", "b"], DTypeError)],
)
def test_samples_that_do_not_stack_are_explained(samples, error):
    with pytest.raises(error, match="Cannot batch"):
        list(DataLoader(samples, 2))
