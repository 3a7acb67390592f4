"""The job that this process belongs to, and its place in it."""

import importlib
import os
from typing import Any

from gluonlike.distributed import cores, failures, launchers
from gluonlike.distributed.connected import ConnectedGroup
from gluonlike.distributed.group import Group
from gluonlike.distributed.mpi import MpiEngine
from gluonlike.errors import ArgumentError, DistributedError
from gluonlike.support import job

_JOINING_SECONDS, _WAITING_SECONDS = 120, 1800
_ALONE = Group()


def prepare_rank() -> None:
    """What a launched process needs from its start, before it has joined the others."""
    cores.take_share()
    failures.abort_on_exception()


def init() -> Group:
    """Join the other ranks, once, and wait for them. Without a launcher, the job has only this one."""
    if not isinstance(job.joined, Group):
        job.joined = _join()
    return job.joined


def current() -> Group:
    """`init()` if a launcher started several ranks. Otherwise a job of one, which needs no MPI."""
    return init() if job.joined or launchers.is_one_of_several() else _ALONE


def rank() -> int:
    """This process's number in the job, from 0."""
    return current().rank


def size() -> int:
    """The number of ranks."""
    return current().size


def local_rank() -> int:
    """This process's number among the ranks on its machine, from 0: the GPU for it to take."""
    return current().local_rank


def is_leader() -> bool:
    """Whether to save and show progress: false only on ranks above 0 of a job that has been joined."""
    return not isinstance(job.joined, Group) or job.joined.rank == 0


def _join() -> Group:
    launchers.require_mpi_launch()
    timeout = _timeout()
    with failures.joining_within(timeout or _JOINING_SECONDS):
        mpi = MpiEngine(_start_mpi(), timeout or _WAITING_SECONDS)
    if mpi.size == 1:
        launchers.require_no_others()
        return _ALONE
    group = ConnectedGroup(mpi)
    failures.abort_on_exception()
    failures.abort_on_early_exit(group)
    return group


def _start_mpi() -> Any:
    try:
        return importlib.import_module("mpi4py.MPI")
    except (ImportError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise DistributedError(
            f"Distributed training needs mpi4py and an MPI library ({cause}). Run `pip install mpi4py "
            "mpich`, or only `pip install mpi4py` on a cluster that has its own MPI."
        ) from error


def _timeout() -> float | None:
    if not (text := os.environ.get("GLUONLIKE_TIMEOUT")):
        return None
    try:
        seconds = float(text)
    except ValueError:
        seconds = 0
    if not seconds > 0:
        raise ArgumentError(f"GLUONLIKE_TIMEOUT must be a positive number of seconds, but is {text!r}.")
    return seconds
