"""What new graph nodes get from their scopes: MXNet's automatic names, and attributes."""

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


class _Current:
    def __get__(self, instance: object, owner: type) -> "NameManager":
        return current_names()


class NameManager:
    """Numbers unnamed nodes per hint. `with manager:` makes it the current one."""

    current = _Current()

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
        scoped.managers.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        scoped.managers.pop()


class Prefix(NameManager):
    """Also puts `prefix` before every name, given or automatic."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def get(self, name: str | None, hint: str) -> str:
        return self._prefix + super().get(name, hint)


class _Scoped(threading.local):
    """What the `with` blocks of this thread have put in force, innermost last."""

    def __init__(self) -> None:
        self.managers = [NameManager()]
        self.annotations: list[dict[str, str]] = [{}]


scoped = _Scoped()


def current_names() -> NameManager:
    return scoped.managers[-1]


def operator_annotations() -> dict[str, str]:
    """What `AttrScope` gives an operator's node. In a file, its other keys would pass for options."""
    return {key: text for key, text in scoped.annotations[-1].items() if key.startswith("__")}
