"""Automatic names for graph nodes, as MXNet gives them: a prefix, a hint and a counter."""

import threading
from collections import Counter
from typing import Self


class NameManager:
    """Numbers unnamed nodes per hint. `with manager:` makes it the current one."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def get(self, name: str | None, hint: str) -> str:
        if name:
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
