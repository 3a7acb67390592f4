import pytest

from gluonlike import random
from gluonlike.data import BatchSampler, FilterSampler, IntervalSampler, RandomSampler, SequentialSampler
from gluonlike.errors import ArgumentError


@pytest.mark.parametrize(
    ("sampler", "expected"),
    [
        (SequentialSampler(3, start=2), [2, 3, 4]),
        (FilterSampler(str.isupper, "aBcD"), [1, 3]),
        (IntervalSampler(13, 3), [0, 3, 6, 9, 12, 1, 4, 7, 10, 2, 5, 8, 11]),
        (IntervalSampler(13, 3, rollover=False), [0, 3, 6, 9, 12]),
        (BatchSampler(range(5), 2), [[0, 1], [2, 3], [4]]),
        (BatchSampler(range(4), 2), [[0, 1], [2, 3]]),
        (BatchSampler(range(5), 2, "discard"), [[0, 1], [2, 3]]),
    ],
)
def test_samplers_draw_as_many_indices_as_they_promise(sampler, expected):
    assert list(sampler) == list(sampler) == expected
    assert len(sampler) == len(expected)


def test_rollover_starts_the_next_pass_as_in_mxnet():
    sampler = BatchSampler(SequentialSampler(7), 3, "rollover")
    assert [(len(sampler), list(sampler)) for _ in range(3)] == [
        (2, [[0, 1, 2], [3, 4, 5]]),
        (2, [[6, 0, 1], [2, 3, 4]]),
        (3, [[5, 6, 0], [1, 2, 3], [4, 5, 6]]),
    ]


def test_the_seed_fixes_a_different_order_for_each_pass():
    sampler = RandomSampler(50)
    random.seed(7)
    first, second = list(sampler), list(sampler)
    random.seed(7)
    assert [list(sampler), list(sampler)] == [first, second]
    assert first != second
    assert sorted(first) == list(range(50))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: IntervalSampler(3, 4), "interval cannot exceed"),
        (lambda: IntervalSampler(3, 0), "interval must"),
        (lambda: BatchSampler([1], 2.5), "batch_size.*2.5"),
        (lambda: BatchSampler([1], 2, "drop"), "'discard'.*'drop'"),
        (lambda: RandomSampler(-1), "length.*-1"),
    ],
)
def test_bad_arguments_are_named(make, cause):
    with pytest.raises(ArgumentError, match=cause):
        make()
