import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gluonlike.distributed import DistributedError
from gluonlike.support.processors import cgroup_quota, physical_cores
from tests.distributed import models, scenarios, sharing


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return sharing.run(scenarios.__name__, tmp_path_factory.mktemp("ranks"), OMP_NUM_THREADS=None)


@pytest.mark.parametrize("training", models.TRAININGS, ids=lambda training: training.__name__)
def test_two_ranks_end_with_the_weights_of_one_process_on_the_joined_batch(
    results, training, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for first, second, expected in zip(*results[training.__name__], training(models.Place()), strict=True):
        assert_array_equal(first, second)
        assert_allclose(first, expected, rtol=0, atol=1e-5)


def test_each_rank_knows_its_place_and_takes_half_of_the_cores(results):
    half = max(1, int(min(physical_cores(), cgroup_quota()) / 2))
    assert results["places"] == [(0, 2, 0, True, half), (1, 2, 1, False, half)]


def test_arrays_of_any_size_and_type_are_summed_once(results):
    for arrays in results["sums"]:
        for array, (size, dtype) in zip(arrays, scenarios.SUMMED, strict=True):
            assert_array_equal(array, (3 * np.arange(size)).astype(dtype), strict=True)


def test_broadcast_and_gather(results):
    assert results["broadcast_and_gather"] == [({7}, [{"from": 0}, {"from": 1}])] * 2


def test_a_distributed_store_sums_over_lists_and_ranks(results):
    expected = {"broadcast": [10, 10], "summed": [203, 203], "updated": [201.5, 200]}
    assert results["store"] == [expected | {"place": (rank, 2)} for rank in range(2)]


def test_a_sparse_key_starts_as_rank_0s_and_each_rank_pulls_its_own_rows(results):
    assert results["sparse_store"] == [([0, 2, 4], [10 - 1, -1 - 2, 10]), ([1, 2, 4], [-2, -1 - 2, 10])]


def test_only_touched_rows_are_sent(results):
    row_bytes = 8 + 4 * 4
    assert results["bytes_sent_for_a_large_table"] == [(4 * row_bytes, [7, 50_000, 50_001])] * 2


def test_a_local_store_stays_local_in_a_job(results):
    assert results["local_store"] == [(1, 0), (1, 1)]


def test_rank_0s_weights_are_there_for_the_first_forward_pass(results):
    for first, second in zip(*results["weights_before_the_first_step"], strict=True):
        assert_array_equal(first, second)


def test_weights_that_are_set_before_the_first_step_are_shared_too(results):
    assert_array_equal(*results["weights_set_after_the_trainer"])


def test_pooled_statistics_survive_a_large_mean_and_a_rank_without_samples(results):
    (_, mean_without), (output, mean_with) = results["normalized_far_from_zero_with_an_empty_share"]
    assert_allclose([*output, mean_without, mean_with], [-1, 1, 1000, 1000], rtol=1e-4)


def test_the_ranks_of_a_language_model_drop_different_units(results):
    tokens, states = results["states_of_equal_streams_after_dropout"][0]
    assert_array_equal(*tokens)
    assert not np.allclose(*states)


def test_ranks_with_different_seeds_deal_each_sample_once_per_pass(results):
    (first, first_again), (second, second_again) = results["shards"]
    assert sorted(first + second) == sorted(first_again + second_again) == list(range(20))
    assert len(first) == 10
    assert set(first) != set(first_again)


def test_a_metric_over_ranks_scores_all_samples_and_leaves_the_original(results):
    # Three of five are right: two true positives, one false positive and one false negative.
    for (pooled, own), expected_own in zip(results["metrics"], [1 / 2, 2 / 3], strict=True):
        assert_allclose([*pooled, own], [3 / 5, 2 / 3, expected_own])


def test_a_metric_with_its_own_get_is_pooled_whole_or_not_at_all(results):
    for error in results["metric_with_hidden_state"]:
        assert isinstance(error, DistributedError)
        assert "Define get_sums" in str(error)
    # The ranks saw [1, 2] and [3, 4, 35].
    assert results["metrics_with_their_own_get"] == [
        ([3, 3], [(f"own on rank {rank}", median), ("own", 3)]) for rank, median in enumerate([1.5, 4])
    ]


def test_a_store_sums_flags_as_numpy_does(results):
    assert results["store_of_flags"] == [[True, True, False]] * 2


def test_the_best_checkpoint_and_the_log_go_by_the_data_of_all_ranks(results):
    # Rank 0's losses fall from [3] to [0], and rank 1's rise from [0, 0] to [6, 6].
    assert results["best_and_logged_scores"] == [(1, True, ["1.0000", "4.0000"])] * 2


def test_rank_0_may_validate_log_and_save_alone(results):
    assert results["leader_that_validates_and_saves_alone"] == [(2, {"validation l2loss": 7}), None]


def test_each_rank_resumes_its_own_random_stream(results):
    for unbroken, resumed in results["unbroken_and_resumed_weights"]:
        assert_array_equal(resumed, unbroken)


def test_ranks_that_see_different_checkpoints_do_not_resume(results):
    for error in results["other_checkpoints"]:
        assert "rank 0 has model-epoch2batch3, rank 1 has no checkpoint" in str(error)


def test_only_rank_0s_checkpoint_callbacks_and_handlers_save(results):
    writers = {name.split("-")[0] + name.split("-")[3] for name in results["saved_files"][0]}
    assert writers == {"module0", "estimator0"}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("other_shapes", r"different models: .*'head_weight' \(shape \(2, 3\).*rank 1 has .*\(3, 3\)"),
        ("other_counts", "different models: rank 0 has 2 parameters, but rank 1 has 1"),
        (
            "other_inferred_shapes",
            r"parameter 0: where rank 0 has float32 \(2, 3\).*rank 1 has float32 \(2, 4\)",
        ),
        ("other_optimizers", "rank 0 has the optimizer SGD, rank 1 has the optimizer Adam"),
        ("other_calls", "rank 0 is waiting at a barrier, but rank 1 is gathering values"),
        ("other_storage", "rank 0 has a row_sparse array of shape .*, rank 1 has nothing"),
        ("other_keys", "rank 0 has key 'a', rank 1 has key 'b'"),
    ],
)
def test_ranks_that_differ_all_learn_how(results, mistake, message):
    for error in results[mistake]:
        with pytest.raises(DistributedError, match=message):
            raise error
