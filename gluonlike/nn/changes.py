"""A global version counter, which every edit to a block or a parameter advances.

While it is unchanged, a hybridized block knows without further checks that its captured graphs are valid.
"""

import itertools
from typing import Any

_counter = itertools.count(1)
latest = 0
assignments = 0
"""Counts assignments to any attribute of any block, most of which edit nothing that a capture holds."""


def note() -> int:
    """Record an edit, and return a number that no other edit has."""
    global latest
    latest = number = next(_counter)
    return number


def _counted(method: Any) -> Any:
    def counting(self: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        global assignments
        try:
            return method(self, *args, **kwargs)
        finally:
            assignments += 1

    return counting


class Options(dict[str, Any]):
    """A layer's `_kwargs`, which programs edit. Edits count as assignments, so calls need not compare it."""

    __setitem__, __delitem__, __ior__ = map(_counted, [dict.__setitem__, dict.__delitem__, dict.__ior__])
    update, setdefault, clear = map(_counted, [dict.update, dict.setdefault, dict.clear])
    pop, popitem = map(_counted, [dict.pop, dict.popitem])
