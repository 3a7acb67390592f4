"""Deferring SIGINT (Ctrl-C) until work reaches a point where it can be saved."""

import signal
import threading
from collections.abc import Callable
from typing import Self, TypeVar

from gluonlike import distributed

_Result = TypeVar("_Result")


class DeferredInterrupt:
    """Within the block, a first Ctrl-C only sets `requested`. A second one interrupts as usual."""

    requested = False
    _is_deferring = True

    def __enter__(self) -> Self:
        self._is_installed = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if self._is_installed:
            signal.signal(signal.SIGINT, self._note)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._is_installed:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def is_requested_anywhere(self) -> bool:
        """Ctrl-C reaches the ranks of a job at different moments, but they must stop at the same one."""
        return any(distributed.current().gather(self.requested, "checking for Ctrl-C"))

    def unless_requested(self, work: Callable[[], _Result]) -> _Result | None:
        """The result of `work`, which is safe to drop at any moment, or None as soon as Ctrl-C is pressed.

        Several ranks finish what they have begun together.
        """
        if distributed.size() > 1:
            return None if self.is_requested_anywhere() else work()
        try:
            self._is_deferring = False
            result = None if self.requested else work()
            self._is_deferring = True
        except KeyboardInterrupt:
            self.requested, result = True, None
        return result

    def _note(self, *signal_and_frame: object) -> None:
        if self.requested or not self._is_deferring:
            raise KeyboardInterrupt
        self.requested = True
