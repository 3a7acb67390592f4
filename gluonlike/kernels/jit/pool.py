"""The process's one pool of worker threads.

Workers spin in native code, without the GIL, while launches keep coming, and otherwise sleep on a
Python lock.
"""

import atexit
import contextlib
import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from ctypes import c_char_p, c_int64, c_void_p
from typing import TypeVar

import numpy as np

from gluonlike.kernels.jit import scheduler
from gluonlike.kernels.jit.target import host_targets
from gluonlike.kernels.jit.threads import thread_count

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
