"""Binary functions that take arrays or scalars, and others that choose an operator by their arguments."""

import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gluonlike.array.functions import operator_function
from gluonlike.core.operand import Operand
from gluonlike.errors import ArgumentError, DTypeError

__all__ = [
    "add",
    "concatenate",
    "divide",
    "equal",
    "greater",
    "greater_equal",
    "lesser",
    "lesser_equal",
    "logical_and",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "modulo",
    "moveaxis",
    "multiply",
    "not_equal",
    "power",
    "split_v2",
    "subtract",
    "true_divide",
]


def add(lhs: Any, rhs: Any) -> Any:
    """`lhs + rhs`."""
    return lhs + rhs


def subtract(lhs: Any, rhs: Any) -> Any:
    """`lhs - rhs`."""
    return lhs - rhs


def multiply(lhs: Any, rhs: Any) -> Any:
    """`lhs * rhs`."""
    return lhs * rhs


def divide(lhs: Any, rhs: Any) -> Any:
    """`lhs / rhs`."""
    return lhs / rhs


true_divide = divide


def modulo(lhs: Any, rhs: Any) -> Any:
    """`lhs % rhs`."""
    return lhs % rhs


def power(base: Any, exp: Any) -> Any:
    """`base ** exp`."""
    return base**exp


def _comparison(name: str, sign: str, compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def function(lhs: Any, rhs: Any) -> Any:
        _check_operands(name, lhs, rhs)
        result = compare(lhs, rhs)
        return result if isinstance(result, Operand) else int(result)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"1 where `lhs {sign} rhs`, and 0 elsewhere."
    return function


equal = _comparison("equal", "==", operator.eq)
not_equal = _comparison("not_equal", "!=", operator.ne)
greater = _comparison("greater", ">", operator.gt)
greater_equal = _comparison("greater_equal", ">=", operator.ge)
lesser = _comparison("lesser", "<", operator.lt)
lesser_equal = _comparison("lesser_equal", "<=", operator.le)


def logical_and(lhs: Any, rhs: Any) -> Any:
    """1 where both operands are nonzero, and 0 elsewhere."""
    return commutative("logical_and", lambda x, y: int(bool(x and y)), lhs, rhs)


def logical_or(lhs: Any, rhs: Any) -> Any:
    """1 where either operand is nonzero, and 0 elsewhere."""
    return commutative("logical_or", lambda x, y: int(bool(x or y)), lhs, rhs)


def logical_xor(lhs: Any, rhs: Any) -> Any:
    """1 where exactly one operand is nonzero, and 0 elsewhere."""
    return commutative("logical_xor", lambda x, y: int(bool(x) != bool(y)), lhs, rhs)


def maximum(lhs: Any, rhs: Any) -> Any:
    """The larger of each pair of elements, with broadcasting."""
    return commutative("maximum", max, lhs, rhs)


def minimum(lhs: Any, rhs: Any) -> Any:
    """The smaller of each pair of elements, with broadcasting."""
    return commutative("minimum", min, lhs, rhs)


def concatenate(arrays: Sequence[Any], axis: int = 0, always_copy: bool = True) -> Any:
    """The arrays, one after another along an axis. Without `always_copy`, a lone one comes back itself."""
    if len(arrays) == 1 and not always_copy:
        return arrays[0]
    return operator_function("concat")(*arrays, dim=axis)


def split_v2(ary: Any, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False) -> Any:
    """That many equal pieces of an axis, or the pieces between those indices."""
    split = operator_function("_split_v2")
    if np.ndim(indices_or_sections) == 0:
        return split(ary, (), axis, squeeze_axis, sections=indices_or_sections)
    return split(ary, (0, *indices_or_sections), axis, squeeze_axis)


def moveaxis(tensor: Any, source: int | Sequence[int], destination: int | Sequence[int]) -> Any:
    """A copy with the axes `source` moved to the positions `destination`."""
    labelled = np.empty(range(tensor.ndim))  # Each axis has its number as its size.
    try:
        return tensor.transpose(np.moveaxis(labelled, source, destination).shape)
    except ValueError as error:
        raise ArgumentError(f"moveaxis cannot move {source} to {destination}: {error}.") from None


def commutative(name: str, of_numbers: Callable[[Any, Any], Any], lhs: Any, rhs: Any) -> Any:
    """The form of the operator `name` that suits the operands, or `of_numbers` if neither is an array."""
    _check_operands(name, lhs, rhs)
    if isinstance(lhs, Operand) and isinstance(rhs, Operand):
        return operator_function(f"broadcast_{name}", title=f"_{name}")(lhs, rhs)
    array, number = (lhs, rhs) if isinstance(lhs, Operand) else (rhs, lhs)
    if isinstance(array, Operand):
        return operator_function(f"_{name}_scalar", title=f"_{name}scalar")(array, scalar=number)
    return of_numbers(lhs, rhs)


def _check_operands(name: str, *operands: Any) -> None:
    for operand in operands:
        if not isinstance(operand, Operand | numbers.Real | np.bool_):
            kind = type(operand).__name__
            raise DTypeError(f"{name} expects arrays or numbers, but got {kind}. Convert it with nd.array().")
