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
from ctypes import c_char_p, c_int64, c_void_p

import numpy as np

from gluonlike.kernels.cpu import scheduler
from gluonlike.kernels.cpu.llvm.target import host_targets
from gluonlike.support.processors import cgroup_quota, physical_cores


@functools.cache
def thread_count() -> int:
    """`OMP_NUM_THREADS` if it is set, or else the physical cores that affinity and quota allow."""
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if requested.isdecimal() and int(requested) > 0:
        return int(requested)
    return max(1, math.ceil(min(physical_cores(), cgroup_quota())))


class Pool:
    def __init__(self, threads: int) -> None:
        probe = [np.empty(1)]
        items = _address_at(id(probe) + scheduler.ITEMS_OFFSET)
        if _address_at(_address_at(items) + scheduler.DATA_OFFSET) != probe[0].ctypes.data:
            raise RuntimeError("gluonlike needs CPython: it reads the addresses of NumPy arrays directly.")
        host = host_targets()[-1]
        self._state = np.zeros(scheduler.state_size(threads), np.int64)
        self._state[scheduler.THREADS] = threads
        self._state[scheduler.YIELD_FUNCTION] = _yield_function()
        self.address: int = self._state.ctypes.data
        self.run = ctypes.CFUNCTYPE(c_int64, c_void_p, c_char_p, c_int64, c_void_p)(
            scheduler.run_launches.variant(host).address
        )
        self._serve = ctypes.CFUNCTYPE(c_int64, c_void_p, c_int64)(scheduler.serve.variant(host).address)
        self._workers: list[threading.Thread] = []
        self._sleeping: dict[int, threading.Lock] = {}
        self._unborn = set(range(1, threads))
        self._roster_lock = threading.RLock()  # Two workers of one number would share scratch memory.
        self.awake = 1
        """Threads with lower numbers need no waking. The caller is number 0."""

    def wake(self, threads: int) -> None:
        """Have the workers below this number look for tasks. One that comes late merely finds fewer."""
        with self._roster_lock:
            self.awake = threads
            self._ring(threads)
            # The system may refuse threads, as Python does while it exits. The others take their tasks.
            with contextlib.suppress(RuntimeError):
                for number in self._unborn.intersection(range(threads)):
                    self._unborn.remove(number)
                    worker = threading.Thread(
                        target=self._work, args=(number,), name="gluonlike", daemon=True
                    )
                    worker.start()
                    self._workers.append(worker)

    def work_alone(self) -> None:
        """Stop the workers, and start none until `wake` or `stop`. The calling thread takes their tasks."""
        with self._roster_lock:
            self.stop()
            self.awake = sys.maxsize

    def _ring(self, threads: int) -> None:
        for number in range(1, threads):
            if alarm := self._sleeping.pop(number, None):
                alarm.release()

    def _work(self, number: int) -> None:
        alarm = threading.Lock()
        alarm.acquire()
        while True:
            self._serve(self.address, number)
            if self._state[scheduler.IN_USE] and not self._state[scheduler.STOPPING]:
                continue  # A program began while this thread waited for the GIL, and took it to be awake.
            self._sleeping[number] = alarm
            self.awake = 1
            if self._state[scheduler.STOPPING]:
                return
            alarm.acquire()

    def stop(self) -> None:
        """End the workers. The next launch that wants them starts new ones."""
        with self._roster_lock:
            self._state[scheduler.STOPPING] = 1
            self._ring(self._state[scheduler.THREADS])
            while self._workers:
                self._workers.pop().join()
            self._sleeping.clear()
            self._state[scheduler.STOPPING] = 0
            self._unborn = set(range(1, self._state[scheduler.THREADS]))
            self.awake = 1


def _address_at(address: int) -> int:
    return c_void_p.from_address(address).value or 0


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
