"""The modes that decide what calling an operator does. Each thread has its own."""

import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gluonlike.core.anomaly import Origin
    from gluonlike.core.precision import Policy
    from gluonlike.core.trace import Trace


class _State(threading.local):
    recording = False
    training = False
    trace: "Trace | None" = None
    use_kernels = True
    precision: "Policy | None" = None
    """Set through `core.precision`, since its default can change."""
    skipped_passes: frozenset[str] = frozenset()
    random_stream: int | Iterator[int] = 0
    array_class: Any = None
    """The class of results while an operator without inputs expands."""
    detects_anomalies = False
    block: str | None = None
    """While detecting anomalies, the title of the innermost block that is running."""
    origin: "Origin | None" = None
    """While an operator that is checked for anomalies runs, where it was called."""


state = _State()


class override:
    """Sets fields of `state` for the length of a `with` block."""

    def __init__(self, **changes: Any) -> None:
        self._changes = changes
        self._previous: list[dict[str, Any]] = []

    def __enter__(self) -> None:
        self._previous.append({field: getattr(state, field) for field in self._changes})
        state.__dict__.update(self._changes)

    def __exit__(self, *exception: object) -> None:
        state.__dict__.update(self._previous.pop())
