"""Layers that share a constructor but not its defaults."""

import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

_Class = TypeVar("_Class", bound=type[Any])


def with_defaults(**defaults: Any) -> Callable[[_Class], _Class]:
    """A decorator that gives a class its inherited `__init__` with these defaults instead."""

    def decorate(cls: _Class) -> _Class:
        shared = cls.__init__
        options = inspect.signature(shared).parameters.values()
        values = tuple(
            defaults.get(each.name, each.default) for each in options if each.default is not each.empty
        )
        own = FunctionType(shared.__code__, shared.__globals__, "__init__", values, shared.__closure__)
        own.__qualname__, own.__annotations__ = f"{cls.__qualname__}.__init__", shared.__annotations__
        cls.__init__ = own
        return cls

    return decorate
