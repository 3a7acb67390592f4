"""How many cores a process can use."""

import importlib
import math
import os
from pathlib import Path


def physical_cores(process: int = 0, topology: Path = Path("/sys/devices/system/cpu")) -> int:
    """Those within its affinity. The hardware threads of a core share its arithmetic, and count as one."""
    if not hasattr(os, "sched_getaffinity"):
        return importlib.import_module("psutil").cpu_count(logical=False) or os.cpu_count() or 1
    allowed = os.sched_getaffinity(process)
    return len({_read(topology / f"cpu{cpu}/topology/thread_siblings_list") or cpu for cpu in allowed})


def cgroup_quota(root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> float:
    """How many cores' worth of time this process may use: infinite if it has no limit."""
    groups: dict[str, str] = {}
    for line in _read(membership).splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        groups |= dict.fromkeys(controllers.split(","), path)
    limits = []
    for folder in _with_parents(root, groups.get("", "")):  # Version 2 names no controller.
        quota, _, period = _read(folder / "cpu.max").partition(" ")
        limits.append(_ratio(quota, period))
    for folder in _with_parents(root / "cpu", groups.get("cpu", "")):
        limits.append(_ratio(_read(folder / "cpu.cfs_quota_us"), _read(folder / "cpu.cfs_period_us")))
    return min(limits)


def _with_parents(root: Path, group: str) -> list[Path]:
    path = Path(group.strip("/"))
    return [root / folder for folder in (path, *path.parents)]


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def _ratio(quota: str, period: str) -> float:
    is_limit = quota.isdecimal() and period.isdecimal() and int(period) > 0
    return int(quota) / int(period) if is_limit else math.inf
