"""Automatic names for graph nodes, as MXNet gives them: a prefix, a hint and a counter."""

import threading
from collections import Counter
from typing import Self


class Hint(str):
    """Given in place of a node's name, it asks for an automatic name with this stem."""


ARITHMETIC_HINTS = {
    "broadcast_add": "_plus",
    "broadcast_sub": "_minus",
    "broadcast_mul": "_mul",
    "broadcast_div": "_div",
    "broadcast_mod": "_mod",
    "broadcast_power": "_power",
    "broadcast_equal": "_equal",
    "broadcast_not_equal": "_not_equal",
    "broadcast_greater": "_greater",
    "broadcast_greater_equal": "_greater_equal",
    "broadcast_lesser": "_lesser",
    "broadcast_lesser_equal": "_lesser_equal",
    "_plus_scalar": "_plusscalar",
    "_minus_scalar": "_minusscalar",
    "_rminus_scalar": "_rminusscalar",
    "_mul_scalar": "_mulscalar",
    "_div_scalar": "_divscalar",
    "_rdiv_scalar": "_rdivscalar",
    "_mod_scalar": "_modscalar",
    "_rmod_scalar": "_rmodscalar",
    "_power_scalar": "_powerscalar",
    "_rpower_scalar": "_rpowerscalar",
    "negative": "_mulscalar",
}
"""The stems for operators that Python's arithmetic applies, by operator name."""


class NameManager:
    """Numbers unnamed nodes per hint. `with manager:` makes it the current one."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def get(self, name: str | None, hint: str) -> str:
        if isinstance(name, Hint):
            hint = name
        elif name:
            return name
        self._counts[hint] += 1
        return f"{hint}{self._counts[hint] - 1}"

    def __enter__(self) -> Self:
        _managers.stack.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _managers.stack.pop()


class Prefix(NameManager):
    """Also puts `prefix` before every name, given or automatic."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def get(self, name: str | None, hint: str) -> str:
        return self._prefix + super().get(name, hint)


class _Managers(threading.local):
    def __init__(self) -> None:
        self.stack = [NameManager()]


_managers = _Managers()


def current_names() -> NameManager:
    return _managers.stack[-1]
