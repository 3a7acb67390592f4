"""The functions of `npx`. Most are those of `nd` under another name, with `np` arrays as results."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from gluonlike import nd, np
from gluonlike.array.functions import Function, operator_function
from gluonlike.core.numpy_mode import all_as_numpy, mode_scope
from gluonlike.np.operands import ArrayLike, adopted, apply, as_array, as_shape, chosen
from gluonlike.ops.numpy.elementwise import ConstraintCheck
from gluonlike.ops.numpy.shapes import ReshapeByCodes
from gluonlike.support.files import StrPath


def operator_functions(operators: Mapping[str, str]) -> dict[str, Function]:
    """For each name, a function that applies the operator which it maps to."""
    return {
        name: _for_numpy(operator_function(spelling, nd.NDArray, name))
        for name, spelling in operators.items()
    }


def _for_numpy(function: Function) -> Function:
    @functools.wraps(function)
    def wrapper(*positional: Any, **named: Any) -> Any:
        results = function(*positional, **named)
        if type(results) is list:
            return list(map(adopted, results))
        return results if results is named.get("out") else adopted(results)

    return wrapper


def reshape(a: ArrayLike, newshape: Any, reverse: bool = False, order: str = "C") -> np.ndarray:
    """A copy in a new shape, whose entries may be codes. With `reverse` they are matched from the right.

    -1 is the size that is left. -2 keeps a dimension, -3 drops one of size 1, and -4 keeps all that remain.
    -5 merges two dimensions, and -6 splits one into the next two entries.
    """
    return apply(ReshapeByCodes(as_shape(newshape), chosen("order", order, "C"), bool(reverse)), as_array(a))


def nonzero(a: ArrayLike) -> np.ndarray:
    """The coordinates of the nonzero elements, as one row for each."""
    return np.stack(np.nonzero(a), 1)


def constraint_check(x: ArrayLike, msg: str = "Constraint violated.") -> np.ndarray:
    """True, or a `ValueError` with `msg` if an element is false. A graph must use the result."""
    return apply(ConstraintCheck(msg), as_array(x))


def save(file: StrPath, arr: np.ndarray | Sequence[np.ndarray] | Mapping[str, np.ndarray]) -> None:
    """Write an array, a list of them or a dict of them, as MXNet's NumPy mode reads them."""
    with mode_scope(shape=True):
        nd.save(file, arr)


def load(file: StrPath) -> Any:
    """The arrays in a file: a dict if they have names, and else a list."""
    return all_as_numpy(nd.load(file))
