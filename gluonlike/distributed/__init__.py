"""Data-parallel jobs: the processes that `mpiexec` starts, and what they do together."""

from gluonlike.distributed.collectives import allgather, allreduce, barrier, broadcast
from gluonlike.distributed.failures import abort
from gluonlike.distributed.group import Group
from gluonlike.distributed.world import current, init, is_leader, local_rank, rank, size
from gluonlike.errors import DistributedError

__all__ = [
    "DistributedError",
    "Group",
    "abort",
    "allgather",
    "allreduce",
    "barrier",
    "broadcast",
    "current",
    "init",
    "is_leader",
    "local_rank",
    "rank",
    "size",
]
