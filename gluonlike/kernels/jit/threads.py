"""How many threads to use."""

import functools
import math
import os
from pathlib import Path


@functools.cache
def thread_count() -> int:
    """`OMP_NUM_THREADS` if it is set, or else the cores that affinity and the cgroup's quota allow."""
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if requested.isdecimal() and int(requested) > 0:
        return int(requested)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, math.ceil(min(cores, cgroup_quota())))


def cgroup_quota(root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> float:
    """How many cores' worth of time this process may use: infinite if it has no limit."""
    limits = [_ratio(_read(root / "cpu/cpu.cfs_quota_us"), _read(root / "cpu/cpu.cfs_period_us"))]
    own = next((line[3:] for line in _read(membership).splitlines() if line.startswith("0::")), "")
    group = Path(own.strip("/"))
    for folder in group, *group.parents:
        quota, _, period = _read(root / folder / "cpu.max").partition(" ")
        limits.append(_ratio(quota, period))
    return min(limits)


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def _ratio(quota: str, period: str) -> float:
    return int(quota) / int(period) if quota.isdecimal() and period.isdecimal() else math.inf
