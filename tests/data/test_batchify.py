import numpy as np
import pytest

from gluonlike import nd, random
from gluonlike.data import DataLoader, FixedBucketSampler
from gluonlike.data.batchify import Pad, Stack, Tuple
from gluonlike.errors import ArgumentError, DTypeError, ShapeError


def test_fields_are_padded_and_stacked_each_in_its_own_way():
    batchify = Tuple(Pad(pad_val=-1, ret_length=True), Stack("float32"))
    (((words, lengths), labels),) = DataLoader([([1, 2], 0), ([], 1), ([3], 1)], 3, batchify_fn=batchify)
    assert words.asnumpy().tolist() == [[1, 2], [-1, -1], [3, -1]]
    assert (lengths.asnumpy().tolist(), labels.asnumpy().tolist()) == ([2, 0, 1], [0, 1, 1])
    assert (words.dtype, lengths.dtype, labels.dtype) == (np.int64, np.int32, np.float32)


def test_any_axis_is_padded_up_to_a_multiple():
    batch = Pad(axis=-1, round_to=2)([nd.ones((1, 3)), nd.ones((1, 1))])
    assert (batch.dtype, batch.asnumpy().tolist()) == (np.float32, [[[1, 1, 1, 0]], [[1, 0, 0, 0]]])


@pytest.mark.parametrize(
    ("batchify", "samples", "error", "message"),
    [
        (Pad(), [np.ones((1, 2)), np.ones((1, 3))], ShapeError, "only on axis 0"),
        (Pad(), [1, 2], ShapeError, "Use Stack"),
        (Pad(pad_val=-1), [np.ones(1, "uint8")], DTypeError, "pad_val=-1"),
        (Pad(pad_val=0.5), [[1]], DTypeError, "pad_val=0.5"),
        (Tuple(Pad(), Stack()), [([1], 2, 3)], ShapeError, "2 fields"),
    ],
)
def test_samples_that_do_not_fit_are_explained(batchify, samples, error, message):
    with pytest.raises(error, match=message):
        batchify(samples)


def test_buckets_come_longest_first_and_short_ones_may_have_larger_batches():
    lengths = [1, 8, 2, 2, 5, 1, 7, 2]
    assert list(FixedBucketSampler(lengths, 2, num_buckets=2)) == [[1, 4], [6], [0, 2], [3, 5], [7]]
    assert list(FixedBucketSampler(lengths, 2, bucket_keys=[8, 2], ratio=0.5))[2:] == [[0, 2, 3, 5], [7]]


def test_a_pair_goes_to_the_smallest_bucket_that_holds_both_its_lengths():
    sampler = FixedBucketSampler([(1, 1), (1, 5), (5, 1), (2, 2)], 9, bucket_keys=[(5, 5), (2, 2)])
    assert list(sampler) == [[1, 2], [0, 3]]


def test_shuffled_buckets_cover_each_sample_once_and_follow_the_seed():
    lengths = np.random.default_rng(0).integers(1, 41, 300)
    sampler = FixedBucketSampler(lengths, 8, num_buckets=10, shuffle=True)
    random.seed(1)
    first, second = list(sampler), list(sampler)
    random.seed(1)
    assert list(sampler) == first != second
    assert (sorted(np.concatenate(first)), len(first)) == (list(range(300)), len(sampler))
    assert max(np.ptp(lengths[batch]) for batch in first) == 3


@pytest.mark.parametrize(
    ("lengths", "message"),
    [([1, 9], "Sample 1 has length 9"), ([-1], "from 0 up"), ([[1], [1, 2]], "differ")],
)
def test_lengths_that_fit_no_bucket_are_refused(lengths, message):
    with pytest.raises(ArgumentError, match=message):
        FixedBucketSampler(lengths, 2, bucket_keys=[4])
