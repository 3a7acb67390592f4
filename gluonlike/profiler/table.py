"""Totals per operator, as text or JSON."""

import json
import math
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from gluonlike.core.profiling import Span
from gluonlike.support.messages import aligned

SORT_KEYS = "total", "avg", "min", "max", "count"
_HEADINGS = "Name", "Count", "Total ms", "Min ms", "Max ms", "Avg ms", "Memory kB", "Ran as"


@dataclass
class Row:
    """The runs of one operator. Times are in milliseconds, and `nbytes` is the most that one run took."""

    count: int = 0
    total: float = 0
    min: float = math.inf
    max: float = 0
    nbytes: int = 0
    ran_as: set[str] = field(default_factory=set)

    @property
    def avg(self) -> float:
        return self.total / self.count

    def add(self, span: Span) -> None:
        time = span.duration / 1e6
        self.count += 1
        self.total += time
        self.min, self.max = min(self.min, time), max(self.max, time)
        self.nbytes = max(self.nbytes, span.nbytes)
        self.ran_as |= span.ran_as


Sections: TypeAlias = dict[str, dict[str, Row]]
"""By category, and then by name."""


def ordered(sections: Sections, sort_by: str, ascending: bool) -> Sections:
    return {
        category: dict(sorted(rows.items(), key=lambda row: getattr(row[1], sort_by), reverse=not ascending))
        for category, rows in sorted(sections.items())
    }


def as_text(sections: Sections) -> str:
    tables = []
    for category, rows in sections.items():
        heading, *lines = aligned([_HEADINGS, *map(_cells, rows, rows.values())], right=range(1, 7))
        tables.append("\n".join([category, "=" * len(heading), heading, *lines]))
    return "\n\n".join(tables) or "Nothing was recorded. Call profiler.set_state('run') first."


def as_json(sections: Sections) -> str:
    times = {category: {name: _facts(rows[name]) for name in rows} for category, rows in sections.items()}
    return json.dumps({"Time": times, "Memory": {}, "Unit": {"Time": "ms", "Memory": "kB"}}, indent=2)


def _cells(name: str, row: Row) -> list[str]:
    times = (f"{time:.3f}" for time in (row.total, row.min, row.max, row.avg))
    return [name, str(row.count), *times, f"{row.nbytes / 1000:.1f}", ", ".join(sorted(row.ran_as))]


def _facts(row: Row) -> dict[str, Any]:
    numbers = {key.title(): getattr(row, key) for key in SORT_KEYS}
    return {**numbers, "Memory": row.nbytes / 1000, "Ran as": sorted(row.ran_as)}
