"""NumPy mode, and the border between code that is written for `np` arrays and code written for `nd` ones.

The two kinds of array differ only in their class: in what `x > 0`, `x[0]` or `x.sum()` mean. Operators take
either and give plain `nd` arrays, and the library is written for those. So arrays change class, without a
copy, where users' code calls the library (`nd_code`) and where the library calls back (`users_code`).
"""

import functools
import importlib
import threading
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from gluonlike.core.operand import Operand
from gluonlike.core.tree import arrays_in, map_arrays

AnyFunction = TypeVar("AnyFunction", bound=Callable[..., Any])


class _Mode(threading.local):
    shape = False
    """Whether -1 and not 0 marks an unknown size, and files are written as MXNet's NumPy mode reads them."""
    array = False
    """Whether the library gives `np` arrays."""
    is_suspended = False
    """Whether library code is running for a caller that uses `np` arrays."""


mode = _Mode()

NUMPY_CLASSES: dict[type, bool] = {}
"""The classes of `np`, each with whether it is the symbolic one. Empty until `np` is imported."""


class mode_scope:
    """Sets fields of `mode` for the length of a `with` block."""

    def __init__(self, **changes: bool) -> None:
        self._changes = changes
        self._previous: list[dict[str, bool]] = []

    def __enter__(self) -> None:
        self._previous.append({field: getattr(mode, field) for field in self._changes})
        mode.__dict__.update(self._changes)

    def __exit__(self, *exception: object) -> None:
        mode.__dict__.update(self._previous.pop())


@functools.cache
def numpy_class(is_symbolic: bool) -> Any:
    """`np` lies above this package and is loaded on first use, so it is reached by name."""
    importlib.import_module("gluonlike.np")
    return next(kind for kind, symbolic in NUMPY_CLASSES.items() if symbolic == is_symbolic)


def as_numpy(array: Operand) -> Any:
    """The same array or symbol with NumPy's behaviour. A sparse one stays as it is."""
    return array if array._is_numpy or array._is_sparse else array._as_class(numpy_class(array._ctx is None))


def as_plain(array: Operand) -> Any:
    """The same array or symbol with the behaviour of `nd`."""
    return array._as_class(array._plain_class) if array._is_numpy else array


def in_class_of(like: Operand, array: Operand) -> Any:
    return as_numpy(array) if like._is_numpy else array


def all_as_numpy(tree: Any) -> Any:
    """`tree` itself if nothing in it changes, since the callee may write to a list that it is given."""
    return tree if all(array._is_numpy for array in arrays_in(tree)) else map_arrays(as_numpy, tree)


def all_as_plain(tree: Any) -> Any:
    return map_arrays(as_plain, tree) if any(array._is_numpy for array in arrays_in(tree)) else tree


def for_caller(tree: Any) -> Any:
    """The arrays in the class that the mode calls for."""
    return all_as_numpy(tree) if mode.array else tree


def has_numpy(arguments: Iterable[object]) -> bool:
    return bool(NUMPY_CLASSES) and not NUMPY_CLASSES.keys().isdisjoint(map(type, arguments))


def nd_code(function: AnyFunction) -> AnyFunction:
    """For a library function: in NumPy mode, or given `np` arrays, it takes and gives `np` arrays."""

    @functools.wraps(function)
    def bridge(*args: Any, **kwargs: Any) -> Any:
        if mode.array or has_numpy(args):
            return call_as_nd(function, args, kwargs)
        return function(*args, **kwargs)

    return cast(AnyFunction, bridge)


def call_as_nd(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    args, kwargs = all_as_plain((args, kwargs))
    if mode.is_suspended:
        return function(*args, **kwargs)
    with mode_scope(shape=False, array=False, is_suspended=True):
        return all_as_numpy(function(*args, **kwargs))


def call_as_numpy(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    args, kwargs = tuple(map(all_as_numpy, args)), all_as_numpy(kwargs)
    if mode.array:
        return function(*args, **kwargs)
    is_for_library = mode.is_suspended
    with mode_scope(shape=True, array=True, is_suspended=False):
        results = function(*args, **kwargs)
    return all_as_plain(results) if is_for_library else results


def users_code(function: AnyFunction) -> AnyFunction:
    """A callback, such that library code can call it now: it gets `np` arrays if its author uses them."""
    if not (mode.array or mode.is_suspended) or is_library_code(function):
        return function
    return cast(AnyFunction, lambda *args, **kwargs: call_as_numpy(function, args, kwargs))


def is_library_code(function: object) -> bool:
    return (getattr(function, "__module__", None) or "").startswith("gluonlike.")
