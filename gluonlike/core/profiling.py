"""Timing operators, for `profiler`.

Timers are built into the calls and plans that are prepared while there is a listener. The others have none.
"""

import contextlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from gluonlike.core.devices import synchronize

EAGER, COMPILED, CALL = "operator", "hybridized operator", "hybridized call"
"""The categories of spans."""


@dataclass
class Span:
    """One run of an operator or a program. Times are in nanoseconds."""

    name: str
    category: str
    ran_as: set[str] = field(default_factory=set)
    """The kernels that ran within it, and "reference" if one did."""
    nbytes: int = 0
    details: dict[str, str] = field(default_factory=dict)
    start: int = 0
    duration: int = 0
    is_part: bool = False
    """Whether its time also counts for an operator around it."""

    def begin(self) -> None:
        self.is_part = any(outer.category != CALL for outer in _open.spans)
        synchronize()
        _open.spans.append(self)
        self.start = time.perf_counter_ns()

    def __enter__(self) -> Self:
        self.begin()
        return self

    def __exit__(self, kind: type | None, *exception: object) -> None:
        if kind is None:
            end_span()
        else:  # A program that fails also leaves the span of its operator open.
            while _open.spans.pop() is not self:
                pass


class _Open(threading.local):
    def __init__(self) -> None:
        self.spans: list[Span] = []


_open = _Open()
_UNTIMED = contextlib.nullcontext()

listener: Callable[[Span], None] | None = None
"""Gets each span as it ends."""


def if_listening(name: str, ran_as: str, nbytes: int = 0) -> contextlib.AbstractContextManager[object]:
    """A span for an eager operator that is not prepared ahead, or else a scope that does nothing."""
    return _UNTIMED if listener is None else Span(name, EAGER, {ran_as}, nbytes)


def end_span() -> None:
    """End this thread's innermost span, once the GPUs have done its work."""
    try:
        synchronize()
    finally:
        span = _open.spans.pop()
    span.duration = time.perf_counter_ns() - span.start
    if span.is_part:
        outer = _open.spans[-1]
        outer.ran_as |= span.ran_as
        outer.nbytes += span.nbytes
    if report := listener:
        report(span)
