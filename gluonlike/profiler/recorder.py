"""What has been measured: the events of the trace, and the totals of the table."""

import json
import os
import threading
from dataclasses import dataclass
from typing import Any

from gluonlike.core import profiling
from gluonlike.core.profiling import Span
from gluonlike.profiler.table import Row, Sections
from gluonlike.support.files import StrPath, atomic_write
from gluonlike.support.locks import ForkSafeLock


@dataclass
class Config:
    filename: StrPath = "profile.json"
    profile_all: bool = False
    profile_symbolic: bool = True
    profile_imperative: bool = True
    continuous_dump: bool = True

    def leaves_out(self, category: str) -> bool:
        if category == profiling.EAGER:
            return not (self.profile_all or self.profile_imperative)
        is_compiled = category in (profiling.COMPILED, profiling.CALL)
        return is_compiled and not (self.profile_all or self.profile_symbolic)


class Recorder:
    """Listens to every thread while it is running and not paused."""

    def __init__(self) -> None:
        self.config = Config()
        self.is_running = False
        self.has_unwritten_events = False
        self._events: list[dict[str, Any]] = []
        self._sections: Sections = {}
        self._lock = ForkSafeLock()

    def listen(self, wanted: bool) -> None:
        profiling.listener = self.add_span if wanted else None

    def add_span(self, span: Span) -> None:
        if profiling.listener is None or self.config.leaves_out(span.category):
            return
        facts = {"ran as": ", ".join(sorted(span.ran_as)), "bytes": span.nbytes, **span.details}
        facts = {key: fact for key, fact in facts.items() if fact}
        self.add_event(span.name, span.category, "X", span.start, dur=span.duration / 1000, args=facts)
        if not span.is_part:
            with self._lock:
                self._sections.setdefault(span.category, {}).setdefault(span.name, Row()).add(span)

    def add_event(self, name: str, category: str, phase: str, nanoseconds: int, **fields: Any) -> None:
        """Add to the trace. `phase` and `fields` are those of Chrome's trace event format."""
        if profiling.listener is not None:
            where = {"ts": nanoseconds / 1000, "pid": os.getpid(), "tid": threading.get_native_id()}
            self._events.append({"name": name, "cat": category, "ph": phase, **where, **fields})
            self.has_unwritten_events = True

    def sections(self, reset: bool) -> Sections:
        with self._lock:
            taken = {category: dict(rows) for category, rows in self._sections.items()}
            if reset:
                self._sections = {}
        return taken

    def write_trace(self) -> None:
        with atomic_write(self.config.filename) as file:
            file.write(json.dumps({"traceEvents": self._events[:], "displayTimeUnit": "ms"}).encode())
        self.has_unwritten_events = False

    def start_new_trace(self) -> None:
        self._events, self.has_unwritten_events = [], False


recorder = Recorder()
