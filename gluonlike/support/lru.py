"""A least-recently-used cache that threads read without a lock."""

import itertools
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

_Value = TypeVar("_Value")
_clock = itertools.count()


@dataclass(slots=True)
class _Slot(Generic[_Value]):
    value: _Value
    last_used: int


class LRUCache(Generic[_Value]):
    """Copy-on-write: a write replaces the whole dictionary, so readers never see it change."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._slots: dict[Hashable, _Slot[_Value]] = {}

    def __len__(self) -> int:
        return len(self._slots)

    def get(self, key: Hashable) -> _Value | None:
        if (slot := self._slots.get(key)) is None:
            return None
        slot.last_used = next(_clock)
        return slot.value

    def put(self, key: Hashable, value: _Value) -> _Value | None:
        """Store `value`. Returns the value that was evicted to make room, if any."""
        slots, evicted = self._slots | {key: _Slot(value, next(_clock))}, None
        if len(slots) > self._limit:
            evicted = slots.pop(min(slots, key=lambda key: slots[key].last_used)).value
        self._slots = slots
        return evicted

    def remove(self, value: _Value) -> None:
        self._slots = {key: slot for key, slot in self._slots.items() if slot.value is not value}

    def clear(self) -> None:
        self._slots = {}

    def values(self) -> list[_Value]:
        """In the order in which they were stored."""
        return [slot.value for slot in self._slots.values()]
