"""What needs no second process."""

import pytest

from gluonlike import distributed, nd
from gluonlike.core import job
from gluonlike.core.errors import ArgumentError, DTypeError
from gluonlike.distributed.cores import fair_share


def test_without_a_launcher_there_is_one_rank_and_mpi_is_not_started():
    array = nd.array([1, 2])
    distributed.allreduce(array)
    distributed.broadcast([array])
    assert (distributed.rank(), distributed.size(), distributed.is_leader()) == (0, 1, True)
    assert (array.asnumpy().tolist(), distributed.allgather("x"), job.joined) == ([1, 2], ["x"], None)


def test_what_cannot_be_summed_is_refused():
    with pytest.raises(ArgumentError, match="allgather"):
        distributed.allreduce(1.5)
    with pytest.raises(DTypeError, match="bool"):
        distributed.allreduce(nd.ones(1).astype("bool"))


@pytest.mark.parametrize(
    ("own", "whole", "ranks", "threads"),
    [(16, 16, 4, 4), (4, 16, 2, 4), (8, 8, 3, 2), (2, 2, 5, 1), (64, 4.5, 2, 2)],
)
def test_a_rank_takes_its_share_of_the_cores_that_it_may_use(own, whole, ranks, threads):
    assert fair_share(own, whole, ranks) == threads


@pytest.mark.parametrize(
    ("variables", "size", "local_rank"),
    [
        ({"PMI_SIZE": "4", "MPI_LOCALRANKID": "1"}, 4, 1),
        ({"OMPI_COMM_WORLD_SIZE": "3", "OMPI_COMM_WORLD_LOCAL_RANK": "2"}, 3, 2),
        ({"SLURM_STEP_NUM_TASKS": "8", "SLURM_LOCALID": "3", "PMIX_RANK": "7"}, 8, 3),
        ({"SLURM_STEP_NUM_TASKS": "8", "SLURM_LOCALID": "3"}, 1, 0),
    ],
)
def test_launchers_are_recognized(monkeypatch, variables, size, local_rank):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (job.launched_size(), job.launched_local_rank()) == (size, local_rank)
