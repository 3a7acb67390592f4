"""A program's own entries in the profile."""

import time
from typing import Self

from gluonlike.core import profiling
from gluonlike.core.devices import synchronize
from gluonlike.errors import ArgumentError, MXNetError
from gluonlike.profiler.recorder import recorder

_SCOPES = {"global": "g", "process": "p", "thread": "t", "task": "t", "marker": "t"}


class _Named:
    def __init__(self, name: str) -> None:
        self.name = name

    def __str__(self) -> str:
        return self.name


class Domain(_Named):
    """A group of entries: a section of the table, and a category in the trace."""

    def new_task(self, name: str) -> "Task":
        return Task(self, name)

    def new_frame(self, name: str) -> "Frame":
        return Frame(self, name)

    def new_counter(self, name: str, value: float | None = None) -> "Counter":
        return Counter(self, name, value)

    def new_marker(self, name: str) -> "Marker":
        return Marker(self, name)


class Task(_Named):
    """The time from `start()` to `stop()`, or that of a `with` block. Tasks may overlap."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(name)
        self.domain = domain
        self._start: int | None = None

    def start(self) -> None:
        self._start = _now()

    def stop(self) -> None:
        if (start := self._start) is None:
            raise MXNetError(f"{type(self).__name__} {self.name!r} cannot stop, because it has not started.")
        self._start = None
        recorder.add_span(profiling.Span(self.name, self.domain.name, start=start, duration=_now() - start))

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


class Frame(Task):
    """A task that repeats, such as a training step."""


class Event(Task):
    """A task in the domain "event"."""

    def __init__(self, name: str) -> None:
        super().__init__(Domain("event"), name)


class Counter(_Named):
    """A number that the trace plots over time."""

    def __init__(self, domain: Domain, name: str, value: float | None = None) -> None:
        super().__init__(name)
        self.domain = domain
        self.value: float = 0
        if value is not None:
            self.set_value(value)

    def set_value(self, value: float) -> None:
        self.value = float(value)
        recorder.add_event(self.name, self.domain.name, "C", _now(), args={self.name: self.value})

    def increment(self, delta: float = 1) -> None:
        self.set_value(self.value + delta)

    def decrement(self, delta: float = 1) -> None:
        self.set_value(self.value - delta)

    def __iadd__(self, delta: float) -> Self:
        self.increment(delta)
        return self

    def __isub__(self, delta: float) -> Self:
        self.decrement(delta)
        return self


class Marker(_Named):
    """An instant in the trace."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(name)
        self.domain = domain

    def mark(self, scope: str = "process") -> None:
        """Draw a line now: across this "thread", the "process", or with "global" the whole trace."""
        if scope not in _SCOPES:
            raise ArgumentError(f"mark expects a scope from {', '.join(_SCOPES)}, but got {scope!r}.")
        recorder.add_event(self.name, self.domain.name, "i", _now(), s=_SCOPES[scope])


def _now() -> int:
    if profiling.listener is not None:
        synchronize()
    return time.perf_counter_ns()
