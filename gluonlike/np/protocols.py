"""NumPy's dispatch protocols: its functions, given `np` arrays, call ours of the same name."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy

from gluonlike.core.state import state
from gluonlike.core.tape import link_of
from gluonlike.core.tensor import Tensor
from gluonlike.core.tree import arrays_in, leaves, map_arrays
from gluonlike.errors import ArgumentError, AutogradError, DTypeError

_NAMESPACES = {"numpy": "gluonlike.np", "numpy.linalg": "gluonlike.np.linalg"}
_REDUCTIONS = {
    "add": "sum",
    "multiply": "prod",
    "maximum": "max",
    "minimum": "min",
    "logical_and": "all",
    "logical_or": "any",
}
"""The functions that do what `reduce` of these ufuncs does."""


def array_ufunc(self: Any, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    name = (
        ufunc.__name__
        if method == "__call__"
        else _REDUCTIONS.get(ufunc.__name__)
        if method == "reduce"
        else None
    )
    theirs, named = getattr(ufunc, method), {"axis": 0} | options if method == "reduce" else dict(options)
    match named.get("out"):
        case (Tensor() as out,):
            named["out"] = out
        case tuple():
            name = None
    if (result := _by_ours("numpy", name, inputs, named)) is not NotImplemented:
        return result
    return _on_host(theirs, inputs, options, inputs[:1] if method == "at" else options.get("out"))


def array_function(
    self: Any, function: Any, types: Any, args: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    is_for_host = isinstance(options.get("out"), numpy.ndarray)
    name = function.__name__ if _means_the_same(function.__name__, len(args)) and not is_for_host else None
    if (result := _by_ours(function.__module__, name, args, options)) is not NotImplemented:
        return result
    return _on_host(
        function, args, options, args[:1] if function.__name__ in _WRITERS else options.get("out")
    )


_WRITERS = ("copyto", "put", "putmask", "place", "fill_diagonal", "put_along_axis")


def _by_ours(module: str, name: str | None, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """The result of our function of that name, if there is one and it takes these arguments."""
    if any(type(each) is not numpy.ndarray for _, each in leaves(args, kind=numpy.ndarray)):
        return NotImplemented  # A mask or a unit would be lost.
    function = getattr(sys.modules.get(_NAMESPACES.get(module, "")), name or "", None)
    try:
        inspect.signature(function).bind(*args, **options)  # type: ignore[arg-type]
    except TypeError:
        return NotImplemented
    try:
        return function(*args, **options)  # type: ignore[misc]
    except (DTypeError, ArgumentError):  # NumPy has more types, such as text and objects, and more options.
        if any(each._ctx is None for each in arrays_in((args, options))):
            raise
        return NotImplemented


def _means_the_same(name: str, positional: int) -> bool:
    """MXNet gave a few functions another default, or their later arguments another order."""
    return name != "svd" and not (name in ("take", "histogram", "average") and positional > 3)


def _on_host(
    function: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any], written: Any
) -> Any:
    """NumPy's own result, from copies. It would end the gradient, so recorded arrays are refused."""
    arrays = list(arrays_in((args, options)))
    if state.recording and any(isinstance(each, Tensor) and link_of(each) for each in arrays):
        raise AutogradError(
            f"np has nothing that does this call of NumPy's {function.__name__}, which has no gradient. "
            "Call it on asnumpy() if you need none."
        )
    copies = {id(each): each.asnumpy() for each in arrays}
    args, options = map_arrays(lambda each: copies[id(each)], (args, options))
    result = function(*args, **options)
    for target in arrays_in(written):
        target[...] = copies[id(target)]
    return result
