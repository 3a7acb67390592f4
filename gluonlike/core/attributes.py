"""Operator attributes: from what users pass, or graph files hold, to typed values and back."""

import math
import numbers
import types
import typing
from typing import Any, Literal

import numpy as np

from gluonlike.core.sizes import Quantity, as_float
from gluonlike.core.types import as_dtype

_WORDS = {"None": None, "True": True, "true": True, "False": False, "false": False}


def coerce(value: Any, annotation: Any) -> Any:
    """Convert `value` to the annotated type, or raise a ValueError that says what would do."""
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        if value is None or (isinstance(value, str) and value == "None"):
            return None
        (inner,) = (argument for argument in arguments if argument is not type(None))
        return coerce(value, inner)
    if origin is Literal:
        if value not in arguments:
            raise ValueError(f"one of {', '.join(map(repr, arguments))}")
        return value
    if origin is np.dtype:
        return as_dtype(value)
    if origin is tuple:
        return tuple(coerce(item, arguments[0]) for item in _items(value))
    if origin in (bool, int, float):
        return _number(_parse_word(value) if isinstance(value, str) else value, origin)
    if origin is str and not isinstance(value, str):
        raise ValueError("a string")
    return value


def to_text(value: Any) -> str:
    """The form that MXNet's graph files give a value."""
    if isinstance(value, tuple):
        return f"({', '.join(map(to_text, value))}{',' if len(value) == 1 else ''})"
    return str(value)


def _items(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [word.strip() for word in value.strip().strip("()[]").split(",") if word.strip()]
    if isinstance(value, tuple | list | range) or (isinstance(value, np.ndarray) and value.ndim):
        return list(value)
    return [value]


def _parse_word(word: str) -> Any:
    word = word.strip()
    if word in _WORDS:
        return _WORDS[word]
    for parse in int, float:
        try:
            return parse(word.removesuffix("L"))  # Python 2 wrote long integers as 1L.
        except ValueError:
            continue
    return word


def _number(value: Any, kind: type) -> Any:
    if isinstance(value, Quantity) and (kind is float or isinstance(value, kind)):
        return as_float(value) if kind is float else value
    if isinstance(value, np.generic | np.ndarray) and value.size == 1:
        value = value.item()
    if kind is bool:
        if not isinstance(value, numbers.Real) or value not in (0, 1):
            raise ValueError("True or False")
        return bool(value)
    if not isinstance(value, numbers.Real):
        raise ValueError("an integer" if kind is int else "a number")
    if kind is int and not (math.isfinite(value) and value == math.floor(value)):
        raise ValueError("an integer")
    if isinstance(value, int) and abs(value) > 2**53:
        return value  # A float would round it.
    return kind(value)
