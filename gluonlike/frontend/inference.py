"""Shapes and element types in a graph of free symbols."""

from collections.abc import Mapping, Sequence
from typing import Any

from gluonlike.core.attributes import coerce
from gluonlike.core.context import current_context
from gluonlike.core.errors import ArgumentError, DTypeError, FormatError, ShapeError
from gluonlike.core.graph import Node, Value, ancestors
from gluonlike.core.trace import Trace
from gluonlike.core.types import DTYPE_CODES, FLOAT32, ArrayType, DType, Shape

_DTYPES = {str(code): dtype for dtype, code in DTYPE_CODES.items()}


def declared_shape(variable: Node) -> Shape | None:
    """The shape that a variable was given, in which 0 is an unknown size."""
    if (text := variable.annotations.get("__shape__", "None")) == "None":
        return None
    try:
        return tuple(max(size, 0) for size in coerce(text, Shape)) or None
    except ValueError:
        raise FormatError(f"Variable {variable.name!r} declares {text!r}, which is no shape.") from None


def declared_dtype(variable: Node) -> DType | None:
    """The element type that a variable was given."""
    return _DTYPES.get(variable.annotations.get("__dtype__", ""))


def infer_types(
    outputs: Sequence[Value], shapes: Mapping[str, Shape], dtypes: Mapping[str, DType]
) -> dict[Value, ArrayType]:
    """The type of every value that follows from the variables' given and declared shapes."""
    nodes = sorted(ancestors(value.node for value in outputs), key=lambda node: node.serial)
    twins: dict[Value, Value] = {}
    with Trace(current_context()) as trace:
        for node in nodes:
            if node.op is None:
                shape, dtype = shapes.get(node.name) or declared_shape(node), dtypes.get(node.name)
                dtype = declared_dtype(node) if dtype is None else dtype
                known = (
                    ArrayType(shape, FLOAT32 if dtype is None else dtype) if shape and all(shape) else None
                )
                twins[Value(node)] = trace.external(node.name, node.name, known, dtype)._value
                continue
            try:
                twin = trace.add(node.op, [twins[value] for value in node.inputs], node.name)
            except (ShapeError, DTypeError, ArgumentError) as error:
                raise type(error)(f"At node {node.name!r}: {error}") from None
            twins.update(zip(node.outputs, twin.outputs, strict=False))
    return {value: twin.type for value, twin in twins.items() if twin.node.types is not None}


def by_name(names: Sequence[str], positional: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments for the variables called `names`, given in that order or by name. None is left out."""
    if len(positional) > len(names):
        raise ArgumentError(f"The symbol has {len(names)} inputs, but got {len(positional)}.")
    if unknown := [name for name in named if name not in names]:
        raise ArgumentError(f"The symbol has no input {unknown[0]!r}. It has {', '.join(names)}.")
    given = dict(zip(names, positional, strict=False)) | dict(named)
    return {name: value for name, value in given.items() if value is not None}
