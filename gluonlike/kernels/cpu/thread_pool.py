"""The process-wide pool of worker threads, and the choice of its size.

Workers spin in native code, without the GIL, while launches keep coming, and otherwise sleep on a
Python lock.
"""

import atexit
import contextlib
import ctypes
import functools
import math
import os
import sys
import threading
from collections.abc import Iterator
from ctypes import c_char_p, c_int64, c_void_p
from pathlib import Path
from typing import TypeVar

import numpy as np

from gluonlike.kernels.cpu import scheduler
from gluonlike.kernels.cpu.llvm.target import host_targets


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


T = TypeVar("T")


class Pool:
    def __init__(self, threads: int) -> None:
        probe = np.empty(1)
        if c_void_p.from_address(id(probe) + scheduler.DATA_OFFSET).value != probe.ctypes.data:
            raise RuntimeError("gluonlike needs CPython: it reads the addresses of NumPy arrays directly.")
        host = host_targets()[-1]
        self._state = np.zeros(scheduler.state_size(threads), np.int64)
        self._state[scheduler.THREADS] = threads
        self._state[scheduler.YIELD_FUNCTION] = _yield_function()
        self.address: int = self._state.ctypes.data
        self.run = ctypes.CFUNCTYPE(c_int64, c_void_p, c_char_p, c_int64, c_char_p)(
            scheduler.run_launches.variant(host).address
        )
        self._serve = ctypes.CFUNCTYPE(c_int64, c_void_p, c_int64)(scheduler.serve.variant(host).address)
        self._workers: list[threading.Thread] = []
        self._sleeping: list[threading.Lock] = []
        self._unborn = list(range(1, threads))
        self._roster_lock = threading.RLock()  # Two workers of one number would share scratch memory.
        self.needs_waking = threads > 1

    def wake(self) -> None:
        """Have every worker look for tasks. One that comes late merely finds fewer."""
        with self._roster_lock:
            self.needs_waking = False
            for alarm in _drain(self._sleeping):
                alarm.release()
            # The system may refuse threads, as Python does while it exits. The others take their tasks.
            with contextlib.suppress(RuntimeError):
                for number in _drain(self._unborn):
                    worker = threading.Thread(
                        target=self._work, args=(number,), name="gluonlike", daemon=True
                    )
                    worker.start()
                    self._workers.append(worker)

    def work_alone(self) -> None:
        """Stop the workers, and start none until `wake` or `stop`. The calling thread takes their tasks."""
        with self._roster_lock:
            self.stop()
            self.needs_waking = False

    def _work(self, number: int) -> None:
        alarm = threading.Lock()
        alarm.acquire()
        while True:
            self._serve(self.address, number)
            self._sleeping.append(alarm)
            self.needs_waking = True
            if self._state[scheduler.STOPPING]:
                return
            alarm.acquire()

    def stop(self) -> None:
        """End the workers. The next launch that wants them starts new ones."""
        with self._roster_lock:
            self._state[scheduler.STOPPING] = 1
            for alarm in _drain(self._sleeping):
                alarm.release()
            for worker in _drain(self._workers):
                worker.join()
            self._sleeping.clear()
            self._state[scheduler.STOPPING] = 0
            self._unborn = list(range(1, self._state[scheduler.THREADS]))
            self.needs_waking = True


def _drain(items: list[T]) -> Iterator[T]:
    """Take each item exactly once, even if other threads are doing the same."""
    while True:
        try:
            yield items.pop()
        except IndexError:
            return


def _yield_function() -> int:
    if sys.platform == "win32":
        function = ctypes.windll.kernel32.SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, c_void_p).value or 0


_pools: dict[int, Pool] = {}
"""The pool, once there is one, by its size. Threads that race to make it all get the first."""


def shared_pool() -> Pool:
    threads = thread_count()
    return _pools.get(threads) or _pools.setdefault(threads, Pool(threads))


def _stop_workers() -> None:
    for pool in list(_pools.values()):
        pool.stop()


atexit.register(_stop_workers)
if hasattr(os, "register_at_fork"):
    # Without workers the parent is single-threaded again, which is when forking is safe.
    os.register_at_fork(before=_stop_workers, after_in_child=_pools.clear)
