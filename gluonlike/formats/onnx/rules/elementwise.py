"""Elementwise operators. Most need no rule: their formulas are translated, function by function."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gluonlike.core.op import Op
from gluonlike.core.sizes import as_whole
from gluonlike.core.types import FLOAT16, FLOAT32, FLOAT64, INT32, INT64, ArrayType, DType
from gluonlike.formats.onnx.builder import BOOL, Builder
from gluonlike.formats.onnx.graph import Value
from gluonlike.formats.onnx.rules.table import rule
from gluonlike.kernels.expression import Formula, record
from gluonlike.ops.elementwise import Elementwise, RowWise
from gluonlike.ops.math.binary import WithScalar
from gluonlike.ops.math.casting import Cast
from gluonlike.ops.math.selection import Clip, Keep
from gluonlike.ops.nn.activation import Elu, HardSigmoid, Leaky, LeakyReLU
from gluonlike.ops.primitives import view

_EXACT = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "negative": "Neg",
    "abs": "Abs",
    "sign": "Sign",
    "maximum": "Max",
    "minimum": "Min",
    "at_least": "Max",
    "at_most": "Min",
}
"""Functions of formulas that ONNX has for integers too."""
_REAL = {
    **{name: name.title() for name in ("sqrt", "exp", "log", "floor", "ceil", "sigmoid", "erf")},
    **{name: name.title() for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"arc{name}": f"A{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "divide": "Div",
    "power": "Pow",
    "rint": "Round",
}
_COMPARISONS = {
    "less": "Less",
    "less_equal": "LessOrEqual",
    "greater": "Greater",
    "greater_equal": "GreaterOrEqual",
    "equal": "Equal",
    "isnan": "IsNaN",
}
_LOGIC = {"logical_and": "And", "logical_or": "Or", "logical_xor": "Xor", "logical_not": "Not"}
_STRUCTURAL = {"input", "constant", "where", "not_equal", "row_sum", "row_max", "fmod"}


def _log1p(m: Any, x: Any) -> Any:
    """Kahan's form, which makes up for the rounding of `1 + x`."""
    total = 1 + x
    return m.where((total == 1) | (total == math.inf), x, m.log(total) * (x / (total - 1)))


def _expm1(m: Any, x: Any) -> Any:
    half = m.tanh(x / 2)
    return m.where(m.abs(x) < 1, 2 * half / (1 - half), m.exp(x) - 1)


def _hypot(m: Any, x: Any, y: Any) -> Any:
    long, short = m.maximum(m.abs(x), m.abs(y)), m.minimum(m.abs(x), m.abs(y))
    return m.where((short == 0) | (long == math.inf), long, long * m.sqrt(1 + m.square(short / long)))


def _mod(m: Any, x: Any, y: Any) -> Any:
    rest = m.fmod(x, m.where(y == 0, 1, y))
    return m.where((rest != 0) & ((rest < 0) ^ (y < 0)), rest + y, rest)


_DERIVED: dict[str, Callable[..., Any]] = {
    "square": lambda m, x: x * x,
    "trunc": lambda m, x: m.where(x < 0, m.ceil(x), m.floor(x)),
    "cbrt": lambda m, x: m.sign(x) * m.abs(x) ** (1 / 3),
    "log2": lambda m, x: m.log(x) / math.log(2),
    "log10": lambda m, x: m.log(x) / math.log(10),
    "copysign": lambda m, x, y: m.where((y < 0) | (1 / y < 0), -m.abs(x), m.abs(x)),
    "log1p": _log1p,
    "expm1": _expm1,
    "hypot": _hypot,
    "mod": _mod,
}
"""Functions that ONNX lacks, as formulas of those that it has."""
_ON_INTEGERS = {*_EXACT, *_COMPARISONS, *_LOGIC, *_STRUCTURAL, "square", "mod", "divide"} - {"isnan"}
_KNOWN = {*_ON_INTEGERS, *_REAL, *_COMPARISONS, *_DERIVED}


def by_formula(b: Builder, op: Elementwise | RowWise, *inputs: Value) -> Any:
    dtype = inputs[0].type.dtype
    if isinstance(op, WithScalar):  # Its scalar takes the type of the data.
        formula, inputs = record(op.combine, 2), (*inputs, b.scalar(op.scalar, dtype))
    else:
        formula = record(op.formula, len(inputs))
    functions = {function for function, _ in formula.expression.instructions}
    if not functions <= _KNOWN:
        return NotImplemented
    if not inputs[0].type.is_float:
        has_fractions = not isinstance(op, Keep) and any(as_whole(x) is None for x in formula.constants)
        is_exact = functions <= _ON_INTEGERS and not has_fractions
        dtype = np.promote_types(dtype, INT32) if is_exact else FLOAT64
    elif dtype == FLOAT16 and (isinstance(op, RowWise) or functions & _DERIVED.keys()):
        dtype = FLOAT32
    results = _translate(b, formula, [b.cast(value, dtype) for value in inputs], dtype)
    types = op.result_types([value.type for value in inputs[: len(op.input_names())]])
    return [
        result.typed(ArrayType(type.shape, result.type.dtype))
        for result, type in zip(results, types, strict=True)
    ]


def _translate(b: Builder, formula: Formula, inputs: list[Value], dtype: DType) -> list[Value]:
    """The results, of which only the element types are known. Numbers have `dtype`."""
    values: list[Value] = []
    for function, operands in formula.expression.instructions:
        if function == "input":
            values.append(inputs[operands[0]])
        elif function == "constant":
            values.append(b.scalar(formula.constants[operands[0]], dtype))
        else:
            values.append(_call(b, function, [values[position] for position in operands], dtype))
    return [values[position] for position in formula.expression.results]


def _call(b: Builder, function: str, operands: list[Value], dtype: DType) -> Value:
    number = functools.partial(b.node, type=ArrayType((), dtype))
    flag = functools.partial(b.node, type=ArrayType((), BOOL))
    if function in _LOGIC:
        return flag(_LOGIC[function], *(b.cast(operand, BOOL) for operand in operands))
    if function == "where":
        return number("Where", b.cast(operands[0], BOOL), *(b.cast(each, dtype) for each in operands[1:]))
    if function == "not_equal" and operands[1].node is b.scalar(0, dtype).node:
        return b.cast(operands[0], BOOL)
    operands = [b.cast(operand, dtype) for operand in operands]
    if function in _DERIVED:
        return _translate(b, record(_DERIVED[function], len(operands)), operands, dtype)[0]
    if function in _COMPARISONS:
        return flag(_COMPARISONS[function], *operands)
    match function:
        case "not_equal":
            return flag("Not", b.node("Equal", *operands))
        case "row_sum":
            return number("ReduceSum", *operands, [-1])
        case "row_max":
            return number("ReduceMax", *operands, axes=[-1])
        case "fmod":
            return number("Mod", *operands, fmod=int(dtype.kind == "f"))
        case "divide" if dtype.kind != "f":  # Dividing an integer by zero gives 0, and must not trap.
            is_zero = b.node("Equal", operands[1], zero := b.scalar(0, dtype))
            quotient = b.node("Div", operands[0], b.node("Where", is_zero, b.scalar(1, dtype), operands[1]))
            return number("Where", is_zero, zero, quotient)
    return number((_EXACT | _REAL)[function], *operands)


_RELATIONS = "equal", "not_equal", "greater", "greater_equal", "less", "less_equal"


@rule(*(f"_npi_{relation}{form}" for relation in _RELATIONS for form in ("", "_scalar")))
def numpy_comparison(b: Builder, op: Any, *inputs: Value) -> Any:
    """NumPy compares integers with a fraction, or with a number beyond their type, by its value."""
    if len(inputs) == 1 and not inputs[0].type.is_float:
        inputs = (b.cast(inputs[0], FLOAT64 if as_whole(op.scalar) is None else INT64),)
    return op.as_numbers()(*inputs)


@rule("_npi_bitwise_and", "_npi_bitwise_or", "_npi_bitwise_xor", "_npi_bitwise_not")
def combined_masks(b: Builder, op: Op, *masks: Value) -> Any:
    op_type = op.name.rpartition("_")[2].title()
    return b.node(op_type, *masks) if masks[0].type.dtype == BOOL else NotImplemented


@rule(Cast)
def cast(b: Builder, op: Cast, data: Value) -> Any:
    return b.cast(data, op.dtype)


@rule("relu", "softsign", "_softplus")
def activation(b: Builder, op: Op, data: Value) -> Any:
    return b.node(op.name.strip("_").title(), data) if data.type.is_float else NotImplemented


@rule(Leaky)
def leaky(b: Builder, op: Leaky, data: Value) -> Any:
    return b.node("LeakyRelu", data, alpha=float(op.slope))


@rule(Elu)
def elu(b: Builder, op: Elu, data: Value) -> Any:
    return b.node("Elu", data, alpha=float(op.alpha))


@rule(LeakyReLU)
def parametric_relu(b: Builder, op: LeakyReLU, data: Value, *gamma: Value) -> Any:
    if op.act_type != "prelu":
        return NotImplemented
    (slope,) = gamma
    return b.node("PRelu", data, view(slope, slope.shape + (1,) * (data.ndim - 1 - slope.ndim)))


@rule(HardSigmoid)
def hard_sigmoid(b: Builder, op: HardSigmoid, data: Value) -> Any:
    return b.node("HardSigmoid", data, alpha=float(op.alpha), beta=float(op.beta))


@rule(Clip)
def clip(b: Builder, op: Clip, data: Value) -> Any:
    data, bounds = b.widened(data), [op.a_min, op.a_max]
    if not data.type.is_float:
        limits = np.iinfo(data.type.dtype)
        bounds = [int(min(max(bound, limits.min), limits.max)) for bound in bounds]
    return b.node("Clip", data, *(b.scalar(bound, data.type.dtype) for bound in bounds), type=data.type)
