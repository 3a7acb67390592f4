"""Wording that error messages share."""

from collections.abc import Iterable

_SHOWN = 4


def first_few(names: Iterable[str]) -> str:
    """The names joined by commas. A long list ends as in "a, b, c, d and 3 more"."""
    listed = list(names)
    rest = f" and {len(listed) - _SHOWN} more" if len(listed) > _SHOWN else ""
    return ", ".join(listed[:_SHOWN]) + rest
