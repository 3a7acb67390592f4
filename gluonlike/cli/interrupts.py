"""Putting off Ctrl-C until work reaches a point where it can be saved."""

import signal
import threading
from typing import Self


class PatientInterrupt:
    """Within the block, a first Ctrl-C only sets `requested`. A second one interrupts as usual."""

    requested = False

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

    def _note(self, *signal_and_frame: object) -> None:
        if self.requested:
            raise KeyboardInterrupt
        self.requested = True
