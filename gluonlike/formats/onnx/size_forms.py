"""Reading the expression behind a symbolic size, to compute it with arrays or with ONNX's nodes."""

import ast
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gluonlike.core.sizes import Quantity

NUMPY_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mult": np.multiply,
    "Div": np.divide,
    "FloorDiv": np.floor_divide,
    "Mod": np.mod,
    "Lt": np.less,
    "LtE": np.less_equal,
    "Gt": np.greater,
    "GtE": np.greater_equal,
    "Eq": np.equal,
    "NotEq": np.not_equal,
    "IfExp": np.where,
    "floor": np.floor,
    "pow": np.float_power,
    "int": lambda flag: flag * 1.0,
}
"""All that an expression may use, by the names of Python's syntax tree."""


def evaluate(quantity: Any, known: dict[int, Any], apply: Callable[..., Any]) -> Any:
    """A quantity in terms of `apply(function, *operands)`.

    `known` has the variables by their numbers, and gets each quantity that is computed.
    """
    if not isinstance(quantity, Quantity):
        return quantity
    if quantity.number not in known:
        operands = [evaluate(operand, known, apply) for operand in quantity.operands]
        known[quantity.number] = _walk(_parse(quantity.form, len(operands)), operands, apply)
    return known[quantity.number]


def with_numpy(function: str, *operands: Any) -> Any:
    with np.errstate(all="ignore"):
        return NUMPY_FUNCTIONS[function](*operands)


def variables_in(quantity: Any) -> set[int]:
    """The numbers of the variables that it depends on."""
    if not isinstance(quantity, Quantity):
        return set()
    return set().union(*map(variables_in, quantity.operands)) if quantity.operands else {quantity.number}


def describe(quantity: Any, names: Mapping[int, str]) -> str:
    """The expression as text, with `names` for the variables."""
    if not isinstance(quantity, Quantity):
        return str(quantity)
    texts = (describe(operand, names) for operand in quantity.operands)
    return names.get(quantity.number) or quantity.form.format(*(f"({t})" if " " in t else t for t in texts))


@functools.cache
def _parse(form: str, count: int) -> ast.expr:
    return ast.parse(form.format(*(f"_{index}" for index in range(count))), mode="eval").body


def _walk(tree: ast.expr, operands: list[Any], apply: Callable[..., Any]) -> Any:
    def call(function: str, *arguments: ast.expr) -> Any:
        return apply(function, *(_walk(argument, operands, apply) for argument in arguments))

    match tree:
        case ast.Name(name):
            return operands[int(name[1:])]
        case ast.Constant() | ast.UnaryOp(operand=ast.Constant()):
            return ast.literal_eval(tree)
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
            return call(type(operator).__name__, left, right)
        case ast.IfExp(test, then, otherwise):
            return call("IfExp", test, then, otherwise)
        case ast.Call(ast.Name(function), arguments):
            return call(function, *arguments)
    raise NotImplementedError(ast.unparse(tree))
