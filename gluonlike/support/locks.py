"""Locks that survive `fork`.

A child has only the thread that forked, so a lock that another thread held would never be released there.
"""

import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_locks: "weakref.WeakSet[ForkSafeLock]" = weakref.WeakSet()


class ForkSafeLock:
    """A reentrant lock. The work that it guards must be safe to abandon halfway and do again."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        _locks.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    def _free_if_orphaned(self) -> None:
        if self._lock.acquire(blocking=False):
            self._lock.release()
        else:
            self._lock = threading.RLock()


class cached_property(Generic[T]):
    """`functools.cached_property` without the lock that Python 3.11 shares among all instances."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value: T = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value


def after_fork(action: Callable[[], object]) -> None:
    """Have each forked child call `action`."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)


def _free_orphaned_locks() -> None:
    for lock in _locks:
        lock._free_if_orphaned()


after_fork(_free_orphaned_locks)
