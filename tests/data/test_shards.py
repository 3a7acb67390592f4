import pytest

from gluonlike.data import DataLoader, ShardSampler
from gluonlike.errors import ArgumentError


@pytest.mark.parametrize(
    ("length", "remainder", "expected"),
    [
        (7, "pad", [[0, 3, 6], [1, 4, 0], [2, 5, 1]]),
        (7, "discard", [[0, 3], [1, 4], [2, 5]]),
        (7, "keep", [[0, 3, 6], [1, 4], [2, 5]]),
        (1, "pad", [[0], [0], [0]]),
        (0, "pad", [[], [], []]),
    ],
)
def test_indices_are_dealt_in_turn(length, remainder, expected):
    samplers = [ShardSampler(length, 3, part, remainder=remainder) for part in range(3)]
    assert [list(sampler) for sampler in samplers] == expected
    assert [len(sampler) for sampler in samplers] == [len(share) for share in expected]


def test_shuffled_shares_cover_the_data_and_a_resumed_sampler_deals_the_same():
    first, second, resumed = (ShardSampler(30, 2, part, shuffle=True, seed=5) for part in (0, 1, 0))
    passes = [list(first), list(first)]
    assert sorted(passes[0] + list(second)) == list(range(30))
    resumed.epoch = 1
    assert list(resumed) == passes[1] != passes[0]


def test_without_a_job_a_loader_gets_everything():
    loader = DataLoader(list(range(4)), 2, sampler=ShardSampler(4))
    assert [batch.asnumpy().tolist() for batch in loader] == [[0, 1], [2, 3]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_parts": 2}, "both"),
        ({"num_parts": 2, "part_index": 2}, "0 to 1"),
        ({"num_parts": 2, "part_index": 0, "shuffle": True}, "same seed"),
        ({"remainder": "rollover"}, "remainder"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ArgumentError, match=message):
        ShardSampler(4, **options)
