"""Dividing a machine's cores among the ranks on it."""

import contextlib
import os

from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.support import job
from gluonlike.support.processors import cgroup_quota, physical_cores


def take_share() -> None:
    """Lower the number of threads to this rank's share, unless the user has chosen one.

    It must precede all kernels, because packed weights depend on that number.
    """
    if (ranks := job.launched_local_size()) > 1 and not os.environ.get("OMP_NUM_THREADS"):
        # The launcher may have bound this rank to its share already, so the whole is what the parent has.
        share = fair_share(physical_cores(), min(_parents_cores(), cgroup_quota()), ranks)
        os.environ["OMP_NUM_THREADS"] = str(share)
        thread_count.cache_clear()


def fair_share(own_cores: int, all_cores: float, ranks: int) -> int:
    """Rounded down, since every step waits for the slowest rank."""
    return max(1, min(own_cores, int(all_cores / ranks)))


def _parents_cores() -> int:
    with contextlib.suppress(OSError):
        return physical_cores(os.getppid())
    return physical_cores()
