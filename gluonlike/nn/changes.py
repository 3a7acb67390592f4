"""A count of edits to any block or parameter.

While it stands still, a hybridized block knows at a glance that its captures hold.
"""

import itertools

_counter = itertools.count(1)
latest = 0
assignments = 0
"""Counts assignments to any attribute of any block, most of which edit nothing that a capture holds."""


def note() -> int:
    """Record an edit, and return a number that no other edit has."""
    global latest
    latest = number = next(_counter)
    return number
