"""What needs no second process."""

import subprocess
import sys

import pytest

from gluonlike import distributed, kv, nd
from gluonlike.distributed.cores import fair_share
from gluonlike.errors import ArgumentError, DTypeError
from gluonlike.support import job
from tests.distributed.launching import environment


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


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"WORLD_SIZE": "4", "RANK": "0"}, "torchrun.*mpiexec -n 4.*unset WORLD_SIZE"),
        ({"WORLD_SIZE": "4", "RANK": "3", "PMI_SIZE": "1"}, "torchrun"),
        ({"DMLC_NUM_WORKER": "2", "DMLC_ROLE": "worker"}, "launch.py.*mpiexec -n 2"),
        ({"DMLC_NUM_WORKER": "1", "DMLC_ROLE": "scheduler"}, "Start only the workers"),
        ({"DMLC_NUM_WORKER": "2", "DMLC_ROLE": "server", "PMI_SIZE": "2"}, "Start only the workers"),
        ({"HOROVOD_SIZE": "2", "HOROVOD_RANK": "1"}, "horovodrun"),
    ],
)
def test_processes_that_mpi_does_not_connect_are_told_how_to_launch(monkeypatch, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    for use in distributed.size, distributed.barrier, lambda: kv.create("dist_sync"):
        with pytest.raises(distributed.DistributedError, match=message):
            use()
    assert kv.create("local").num_workers == 1


@pytest.mark.parametrize(
    "variables",
    [
        {"WORLD_SIZE": "1", "RANK": "0"},
        {"WORLD_SIZE": "4"},
        {"SLURM_NTASKS": "4", "SLURM_PROCID": "0"},  # The script of sbatch.
        {"SLURM_STEP_NUM_TASKS": "4", "PMI_SIZE": "1"},
        {"DMLC_NUM_WORKER": "1", "DMLC_ROLE": "worker"},
    ],
)
def test_a_process_that_was_started_alone_trains_alone(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (distributed.size(), job.joined) == (1, None)


def test_tasks_of_srun_that_mpi_finds_alone_are_told_how_to_launch():
    pytest.importorskip("mpi4py")
    command = [sys.executable, "-c", "import gluonlike; gluonlike.distributed.size()"]
    task = subprocess.run(command, env=environment(SLURM_STEP_NUM_TASKS="2"), capture_output=True, text=True)
    assert task.returncode == 1
    assert "srun --mpi=pmix" in task.stderr
