"""Switching NumPy mode on and off: for a thread, for a scope, or for a function or class."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from gluonlike.core.numpy_mode import all_as_plain, mode, mode_scope
from gluonlike.errors import ArgumentError

Definition = TypeVar("Definition", bound=Callable[..., Any])

_CALLED_BY_THE_LIBRARY = ("forward", "hybrid_forward", "infer_shape")
"""A block is asked whether it defines these, so those that it inherits must stay as they are."""


def is_np_array() -> bool:
    """Whether blocks, parameters and loaders give `np` arrays in this thread."""
    return mode.array


def is_np_shape() -> bool:
    """Whether -1 marks an unknown size in this thread, and files are written for MXNet's NumPy mode."""
    return mode.shape


def set_np(shape: bool = True, array: bool = True) -> None:
    """Switch NumPy mode on for this thread, and for the workers of its loaders."""
    if array and not shape:
        raise ArgumentError("np arrays need NumPy's shapes. Pass shape=True with array=True.")
    mode.shape, mode.array = bool(shape), bool(array)


def reset_np() -> None:
    """Switch NumPy mode off for this thread."""
    set_np(shape=False, array=False)


def set_np_shape(active: bool) -> bool:
    """Set what `is_np_shape` gives, and return what it gave."""
    previous = mode.shape
    set_np(active, mode.array)
    return previous


def np_shape(active: bool = True) -> mode_scope:
    """A scope in which `is_np_shape` gives `active`."""
    return mode_scope(shape=bool(active))


def np_array(active: bool = True) -> mode_scope:
    """A scope in which `is_np_array` gives `active`."""
    return mode_scope(array=bool(active), is_suspended=False)


def use_np_shape(func: Definition) -> Definition:
    """Run a function, or the methods of a class, under `np_shape()`."""
    return _scoped(func, shape=True)


def use_np_array(func: Definition) -> Definition:
    """Run a function, or the methods of a class, under `np_array()`."""
    return _scoped(func, array=True, is_suspended=False)


def use_np(func: Definition) -> Definition:
    """Run a function, or the methods of a class, in NumPy mode."""
    return _scoped(func, shape=True, array=True, is_suspended=False)


def _scoped(definition: Definition, **flags: bool) -> Definition:
    if isinstance(definition, type):
        _scope_methods(definition, flags)
        return cast(Definition, definition)
    if not callable(definition):
        raise TypeError(f"Expected a function or a class to decorate, but got {type(definition).__name__}.")

    @functools.wraps(definition)
    def scoped(*args: Any, **kwargs: Any) -> Any:
        is_for_library = mode.is_suspended
        with mode_scope(**flags):
            results = definition(*args, **kwargs)
        return all_as_plain(results) if is_for_library else results

    return cast(Definition, scoped)


def _scope_methods(kind: type, flags: dict[str, bool]) -> None:
    for name in dir(kind):
        member = inspect.getattr_static(kind, name)
        is_public = name in ("__init__", "__call__") or not name.startswith("_")
        if name not in vars(kind) and (not is_public or name in _CALLED_BY_THE_LIBRARY):
            continue
        if inspect.isfunction(member):
            setattr(kind, name, _scoped(member, **flags))
        elif isinstance(member, property) and member.fget:
            setattr(kind, name, member.getter(_scoped(member.fget, **flags)))
