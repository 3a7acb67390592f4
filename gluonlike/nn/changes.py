"""A global version counter, which every edit to a block or a parameter advances.

While it is unchanged, a hybridized block knows without further checks that its captured graphs are valid.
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
