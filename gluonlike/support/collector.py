"""Pausing Python's cycle collector."""

import contextlib
import gc
from collections.abc import Iterator

from gluonlike.support.locks import after_fork

_is_paused = False


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """For code that makes many objects and few cycles. The collector would walk them all again and again."""
    global _is_paused
    if not gc.isenabled():
        yield
        return
    _is_paused = True
    gc.disable()
    try:
        yield
    finally:
        _resume()


def _resume() -> None:
    global _is_paused
    if _is_paused:
        _is_paused = False
        gc.enable()


after_fork(_resume)  # The thread that paused it may not exist in the child.
