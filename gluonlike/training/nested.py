"""Arrays inside tuples, lists and dictionaries, as optimizers keep them."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from gluonlike.frontend.nd import NDArray


def map_arrays(function: Callable[[Any], Any], value: Any, kind: type = NDArray) -> Any:
    """`value` with `function` applied to each array of class `kind`, in new containers."""
    if isinstance(value, kind):
        return function(value)
    if type(value) in (tuple, list):
        return type(value)(map_arrays(function, item, kind) for item in value)
    if type(value) is dict:
        return {key: map_arrays(function, item, kind) for key, item in value.items()}
    return value


def is_plain(value: Any) -> bool:
    """Whether `value` is made only of numbers, strings, None, arrays and those containers."""
    if type(value) is dict:
        return all(map(is_plain, value.items()))
    if type(value) in (tuple, list):
        return all(map(is_plain, value))
    return value is None or isinstance(value, int | float | str | np.number | np.bool_ | np.ndarray | NDArray)


def duplicate(value: Any) -> Any:
    """A copy of plain data that shares nothing with it."""
    return map_arrays(copy.deepcopy, map_arrays(np.copy, value, np.ndarray))
