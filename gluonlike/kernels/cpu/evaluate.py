"""Emitting an expression as vector code."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from gluonlike.kernels.expression import Expression
from gluonlike.kernels.jit import vector_math
from gluonlike.kernels.jit.builder import Builder
from gluonlike.kernels.jit.values import Bool, Vector

_OF_NUMBERS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "at_least": lambda x, bound: (bound > x).select(bound, x),
    "at_most": lambda x, bound: (bound < x).select(bound, x),
    "isnan": lambda x: x != x,
    "square": lambda x: x * x,
    "abs": lambda x: x.call("fabs"),
    "sqrt": lambda x: x.call("sqrt"),
    "copysign": lambda x, y: x.call("copysign", y),
    **{name: getattr(vector_math, name) for name in vector_math.__all__},
}
_OF_CONDITIONS: dict[str, Callable[..., Any]] = {
    "logical_and": operator.and_,
    "logical_or": operator.or_,
    "logical_not": operator.invert,
    "logical_xor": lambda x, y: (x | y) & ~(x & y),
}

_CYCLES = {"divide": 4, "sqrt": 5, "exp": 8, "sigmoid": 12, "tanh": 14, "log": 14, "log1p": 18, "expm1": 16}


def cycles_per_element(expression: Expression) -> float:
    """A rough cost, to decide how to share out the work."""
    return (2 + sum(_CYCLES.get(instruction.function, 0.75) for instruction in expression.instructions)) / 12


def evaluate(
    k: Builder,
    expression: Expression,
    targets: Sequence[int],
    known: dict[int, Any],
    read: Callable[[str, tuple[int, ...]], Vector],
) -> list[Vector]:
    """Emit the instructions at `targets`, and what they need that is not `known`. `read` supplies leaves."""
    for position in expression.needed_for(targets, known):
        function, operands = expression.instructions[position]
        if function in ("input", "constant", "column"):
            known[position] = read(function, operands)
            continue
        values = [known[operand] for operand in operands]
        if function == "where":
            known[position] = _as_condition(values[0]).select(*(_as_number(k, value) for value in values[1:]))
        elif function in _OF_CONDITIONS:
            known[position] = _OF_CONDITIONS[function](*map(_as_condition, values))
        else:
            known[position] = _OF_NUMBERS[function](*(_as_number(k, value) for value in values))
    return [_as_number(k, known[target]) for target in targets]


def _as_condition(value: Vector | Bool) -> Bool:
    return value if isinstance(value, Bool) else value != 0


def _as_number(k: Builder, value: Vector | Bool) -> Vector:
    return value.select(k.vector(1), 0) if isinstance(value, Bool) else value
