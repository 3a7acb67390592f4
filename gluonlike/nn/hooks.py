"""Functions that run around a block's forward pass."""

from collections.abc import Callable
from typing import Any, Self, TypeAlias

from gluonlike.nn import changes

Hooks: TypeAlias = "dict[HookHandle, Callable[..., Any]]"


class HookHandle:
    """Removes a hook, on `detach()` or at the end of a `with` block."""

    def __init__(self) -> None:
        self._hooks: Hooks = {}

    def attach(self, hooks_dict: Hooks, hook: Callable[..., Any]) -> Self:
        self._hooks = hooks_dict
        hooks_dict[self] = hook
        changes.note()
        return self

    def detach(self) -> None:
        self._hooks.pop(self, None)
        changes.note()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.detach()
