"""Shapes and element types in a graph of free symbols."""

import itertools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from gluonlike.core.attributes import coerce
from gluonlike.core.context import current_context
from gluonlike.core.errors import ArgumentError, DTypeError, ShapeError
from gluonlike.core.graph import Node, Value, ancestors
from gluonlike.core.trace import Trace
from gluonlike.core.types import DTYPE_CODES, FLOAT32, INT32, INT64, ArrayType, DType, Shape, as_dtype

Report: TypeAlias = tuple[Any, Any, Any]
"""One list each for the arguments, the outputs and the auxiliary states."""

_DTYPES = {str(code): dtype for dtype, code in DTYPE_CODES.items()}


def declared_shape(variable: Node) -> Shape | None:
    """The shape that a variable was given, in which 0 is an unknown size."""
    text = variable.annotations.get("__shape__", "None")
    return None if text == "None" else _as_shape(variable.name, text)


def declared_dtype(variable: Node) -> DType | None:
    """The element type that a variable was given."""
    return _DTYPES.get(variable.annotations.get("__dtype__", ""))


def infer_shapes(outputs: Sequence[Value], given: Mapping[str, Any]) -> dict[Value, Shape]:
    """The shape of every value that follows from the variables' given and declared shapes."""
    nodes = _in_program_order(outputs)
    # Data seldom declares its element type, and must match that of the weights.
    declared = (declared_dtype(node) for node in nodes if node.op is None)
    usual_dtype = next((dtype for dtype in declared if dtype is not None and dtype.kind == "f"), FLOAT32)
    twins: dict[Value, Value] = {}
    with Trace(current_context()) as trace:
        for node in nodes:
            if node.op is None:
                shape = _as_shape(node.name, given[node.name]) if node.name in given else declared_shape(node)
                dtype = declared_dtype(node)
                known = (
                    ArrayType(shape, usual_dtype if dtype is None else dtype)
                    if shape and all(shape)
                    else None
                )
                twins[Value(node)] = trace.external(node.name, node.name, known, dtype)._value
                continue
            try:
                twin = trace.add(node.op, [twins[value] for value in node.inputs], node.name)
            except (ShapeError, DTypeError, ArgumentError) as error:
                raise type(error)(f"At node {node.name!r}: {error}") from None
            twins.update(zip(node.outputs, twin.outputs, strict=False))
    return {value: twin.type.shape for value, twin in twins.items() if twin.node.types is not None}


def infer_dtypes(
    outputs: Sequence[Value], given: Mapping[str, Any], arguments: Mapping[Value, DType] = {}
) -> dict[Value, DType]:
    """The element type of every value that follows from the variables' given and declared ones."""
    known = dict(arguments)
    for node in _in_program_order(outputs):
        if node.op is None:
            dtype = as_dtype(given[node.name]) if node.name in given else declared_dtype(node)
            known |= {} if dtype is None else {Value(node): dtype}
            continue
        if node.inputs and node.inputs[0] in known:
            dtype = node.op.parameter_dtype(ArrayType((), known[node.inputs[0]]))
            known |= {value: dtype for value in node.inputs if value.node.op is None and value not in known}
        if all(value in known for value in node.inputs):
            dtypes = _result_dtypes(node.op, [known[value] for value in node.inputs])
            known.update(zip(node.outputs, dtypes, strict=False))
    return known


def complete(report: Report, names: Sequence[str], what: str) -> Report:
    """`report` if nothing in it is unknown. Otherwise this warns, and gives three Nones."""
    found = itertools.chain(*report)
    if unknown := [name for name, value in zip(names, found, strict=True) if not value]:
        listed = ", ".join(unknown[:10]) + (", ..." if len(unknown) > 10 else "")
        warnings.warn(f"Cannot infer the {what} of {listed}. Give more of the inputs' {what}s.", stacklevel=3)
        return None, None, None
    return report


def by_name(names: Sequence[str], positional: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments for the variables called `names`, given in that order or by name. None is left out."""
    if len(positional) > len(names):
        raise ArgumentError(f"The symbol has {len(names)} inputs, but got {len(positional)}.")
    if unknown := [name for name in named if name not in names]:
        raise ArgumentError(f"The symbol has no input {unknown[0]!r}. It has {', '.join(names)}.")
    given = dict(zip(names, positional, strict=False)) | dict(named)
    return {name: value for name, value in given.items() if value is not None}


def _in_program_order(outputs: Sequence[Value]) -> list[Node]:
    return sorted(ancestors(value.node for value in outputs), key=lambda node: node.serial)


def _as_shape(name: str, value: Any) -> Shape:
    try:
        return tuple(max(size, 0) for size in coerce(value, Shape))
    except ValueError:
        raise ArgumentError(f"The shape of {name!r} must hold integers, but is {value!r}.") from None


def _result_dtypes(op: Any, inputs: Sequence[DType]) -> list[DType]:
    """`Op.infer` needs shapes. Without them, results are as the options ask, or else like the first input."""
    like_input = inputs[0] if inputs else INT32 if op.name == "_random_randint" else FLOAT32
    asked: Any = getattr(op, "dtype", getattr(op, "out_dtype", None))
    match op.name:
        case "_foreach" | "_while_loop" | "_cond":
            body = op.bodies[-1]
            arguments = dict(zip(map(Value, body.inputs), inputs[op.skipped :], strict=True))
            known = infer_dtypes(body.outputs, {}, arguments)
            return [known[value] for value in body.outputs]
        case "shape_array" | "size_array":
            return [INT64]
        case "where" | "Embedding":
            return [inputs[1]]
        case "topk" if op.ret_typ != "indices":
            return [like_input, asked]
        case "_sample_multinomial":
            return [asked, like_input]
        case "BatchNorm":
            return [like_input, inputs[1], inputs[1]]
        case "amp_cast" | "amp_multicast":  # Elementwise, so any shape will do.
            return [result.dtype for result in op.result_types([ArrayType((1,), dtype) for dtype in inputs])]
    return [like_input if asked is None else asked] * len(op.output_names())
