import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gluonlike.distributed import DistributedError
from tests.cuda import rank_scenarios
from tests.distributed import models, sharing


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return sharing.run(rank_scenarios.__name__, tmp_path_factory.mktemp("ranks"), NCCL_SOCKET_IFNAME="lo")


def of_both_ranks(results, name):
    return results.get(name) or pytest.skip("only the stand-in can show this")


@pytest.mark.parametrize("training", rank_scenarios.TRAININGS, ids=lambda training: training.__name__)
def test_two_gpus_end_with_the_weights_of_one_cpu_process(results, training):
    for first, second, expected in zip(*results[training.__name__], training(models.Place()), strict=True):
        assert_array_equal(first, second)
        assert_allclose(first, expected, rtol=0, atol=1e-5)


def test_one_call_sums_arrays_of_each_type_on_the_gpu_and_the_cpu(results):
    for arrays in results["sums"]:
        for array, dtype in zip(arrays, np.repeat(rank_scenarios.DTYPES, 2), strict=True):
            assert_array_equal(array, np.array([1, 3, 5], dtype), strict=True)


def test_a_sum_is_one_launch_and_neither_waits_nor_passes_through_the_host(results):
    assert of_both_ranks(results, "costs") == [(0, 0, 5)] * 2


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("without_nccl", "pip install nvidia-nccl-cu13"),
        ("on_one_gpu", "Each rank needs a GPU of its own"),
        ("on_different_kinds_of_device", "on the CPU, rank 1 has .* on a GPU"),
    ],
)
def test_mistakes_are_explained_on_every_rank(results, mistake, message):
    for error in of_both_ranks(results, mistake):
        with pytest.raises(DistributedError, match=message):
            raise error
