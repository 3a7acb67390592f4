"""Each job would wait for ever without its guard, and `mpiexec` here fails a test that hangs."""

import subprocess
import sys

import pytest

from tests.distributed.launching import environment, mpiexec

PROGRAM = """
import os, signal, sys, time
from gluonlike import distributed, nd
is_faulty = os.environ["PMI_RANK"] == "1"
if is_faulty: {before}
distributed.barrier()
if is_faulty: {after}
{then}
"""
EXCHANGE, LONG_WORK = "distributed.allreduce(nd.ones(1))", "time.sleep(1000)"


@pytest.mark.parametrize(
    ("fault", "timeout", "message"),
    [
        ({"after": "1 / 0", "then": LONG_WORK}, None, "rank 1 of 2 ends the job: ZeroDivisionError"),
        ({"before": "1 / 0"}, None, "not yet joined the others ends the job: ZeroDivisionError"),
        ({"after": "os.kill(os.getpid(), signal.SIGKILL)"}, None, "signal 9"),
        ({"after": "sys.exit(0)"}, None, "rank 0 is summing arrays, but rank 1 is at the end of its program"),
        ({"before": "sys.exit(0)"}, "0.3", "not all ranks joined the job within 0.3 seconds"),
    ],
    ids=["exception", "exception before joining", "killed", "early exit", "never joins"],
)
def test_one_ranks_fault_ends_the_job_with_its_cause(tmp_path, fault, timeout, message):
    program = PROGRAM.format_map({"before": "pass", "after": "pass", "then": EXCHANGE} | fault)
    job = mpiexec("-c", program, folder=tmp_path, GLUONLIKE_TIMEOUT=timeout)
    assert job.returncode != 0
    assert message in job.stdout + job.stderr


def test_a_stuck_rank_ends_the_job_at_the_time_limit(tmp_path):
    # Set once the ranks have joined, since on a busy machine that takes longer.
    then = f"distributed.current().mpi._timeout = 0.2; {EXCHANGE}"
    job = mpiexec("-c", PROGRAM.format(before="pass", after=LONG_WORK, then=then), folder=tmp_path)
    assert job.returncode != 0
    assert "Rank 0 is summing arrays, and has waited 0.2 seconds" in job.stderr


@pytest.mark.parametrize(
    ("preparation", "variables", "message"),
    [
        ("sys.modules['mpi4py'] = None", {}, "pip install mpi4py mpich"),
        ("pass", {"MPI4PY_LIBMPI": "no-such-library.so"}, "pip install mpi4py mpich"),
        ("pass", {"OMPI_COMM_WORLD_SIZE": "2"}, "started 2 ranks, but MPI finds this one alone"),
        ("pass", {"GLUONLIKE_TIMEOUT": "soon"}, "GLUONLIKE_TIMEOUT must be a positive number"),
    ],
    ids=["no mpi4py", "no library", "another library's launcher", "bad time limit"],
)
def test_a_job_that_cannot_start_says_what_to_do(preparation, variables, message):
    pytest.importorskip("mpi4py")
    program = f"import sys; {preparation}; from gluonlike import distributed; distributed.init()"
    job = subprocess.run(
        [sys.executable, "-c", program], env=environment(**variables), capture_output=True, text=True
    )
    assert job.returncode != 0
    assert message in job.stderr
