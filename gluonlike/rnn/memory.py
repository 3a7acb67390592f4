"""Per-sequence data of a cell that is not among its states, such as dropout masks."""

import weakref
from collections.abc import Hashable
from typing import Any

from gluonlike.core.state import state
from gluonlike.core.trace import Symbolic, Trace
from gluonlike.errors import ShapeError
from gluonlike.rnn.states import peek_shape


class SequenceMemory:
    """Arrays by name. Eager calls, free symbols and each trace have their own, so none meets another's."""

    def __init__(self, owner: str) -> None:
        self._owner = owner
        self._untraced: dict[Hashable, Any] = {}
        self._traced: weakref.WeakKeyDictionary[Trace, dict[Hashable, Any]] = weakref.WeakKeyDictionary()

    def clear(self) -> None:
        if state.trace is None:
            self._untraced = {}
        else:
            self._traced[state.trace] = {}

    def recall(self, name: str, like: Any) -> Any:
        """What was kept under `name` at an earlier step, or None. It has the shape of `like`."""
        kept = self._entries().get(_key(name, like))
        if kept is not None and (shape := peek_shape(kept)) != peek_shape(like):
            raise ShapeError(
                f"expects the shape {shape} of the earlier steps, but got {peek_shape(like)}. "
                "Call reset() before each new sequence."
            )
        return kept

    def keep(self, name: str, array: Any) -> Any:
        self._entries()[_key(name, array)] = array
        return array

    def _entries(self) -> dict[Hashable, Any]:
        if (trace := state.trace) is None:
            return self._untraced
        if trace not in self._traced and state.training:
            trace.why_eager = f"{self._owner} goes on with the sequence of an earlier call."
        return self._traced.setdefault(trace, {})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._owner,)


def _key(name: str, array: Any) -> Hashable:
    # With the mode, so that a mask from training never acts in prediction.
    return name, state.training, state.trace is not None or isinstance(array, Symbolic)
