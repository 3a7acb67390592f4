"""Shapes in a graph of free symbols. A size of 0 is unknown."""

from collections.abc import Mapping, Sequence
from typing import Any

from gluonlike.core.attributes import coerce
from gluonlike.core.context import current_context
from gluonlike.core.graph import Node, Value
from gluonlike.core.trace import Trace
from gluonlike.core.types import FLOAT32, ArrayType, DType, Shape
from gluonlike.errors import ArgumentError, DTypeError, MXNetError, ShapeError
from gluonlike.frontend.inference import declared_dtype, in_program_order, infer_dtypes
from gluonlike.frontend.open_sizes import Axis, alike_inputs, keeps_shape, size_source, with_open_sizes_tied

_TRIAL_SIZES = (480, 960)
"""Stand-ins for an unknown size, which most splits and strides divide."""


def declared_shape(variable: Node) -> Shape | None:
    """The shape that a variable was given."""
    text = variable.annotations.get("__shape__", "None")
    return None if text == "None" else _as_shape(variable.name, text)


def infer_types(
    outputs: Sequence[Value], shapes: Mapping[str, Any], dtypes: Mapping[str, Any]
) -> dict[Value, ArrayType]:
    """The type of each variable and output whose whole shape follows from those given and declared."""
    problem = _Problem(outputs, shapes, dtypes, FLOAT32)
    return problem.solve(problem.shapes)


def infer_shapes(outputs: Sequence[Value], given: Mapping[str, Any]) -> dict[Value, Shape]:
    """As much as is known of the shapes of the variables and outputs."""
    # Data seldom declares its element type, and must match that of the weights.
    declared = (declared_dtype(node) for node in in_program_order(outputs) if node.op is None)
    usual = next((dtype for dtype in declared if dtype is not None and dtype.kind == "f"), FLOAT32)
    problem = _Problem(outputs, given, {}, usual)
    whole = {value: type.shape for value, type in problem.solve(problem.shapes).items()}
    stated = {Value(node): shape for node, shape in problem.shapes.items()}
    return stated | problem.partial_shapes(whole) | whole


def propagate(
    nodes: Sequence[Node], types: Mapping[Node, ArrayType], dtypes: Mapping[Node, DType]
) -> dict[Value, ArrayType]:
    """One pass forwards from the variables that have `types`, in which operators shape their weights."""
    twins: dict[Value, Value] = {}
    with Trace(current_context()) as trace:
        for node in nodes:
            if node.op is None:
                twins[Value(node)] = trace.external(
                    node.name, node.name, types.get(node), dtypes.get(node)
                )._value
                continue
            try:
                twin = trace.add(node.op, [twins[value] for value in node.inputs], node.name)
            except (ShapeError, DTypeError, ArgumentError) as error:
                raise type(error)(f"At node {node.name!r}: {error}") from None
            twins.update(zip(node.outputs, twin.outputs, strict=False))
    return {value: twin.type for value, twin in twins.items() if twin.node.types is not None}


class _Problem:
    """A graph, and what has been said about its variables."""

    def __init__(
        self, outputs: Sequence[Value], shapes: Mapping[str, Any], dtypes: Mapping[str, Any], usual: DType
    ) -> None:
        tied = with_open_sizes_tied(outputs)
        self._nodes = in_program_order(tied)
        variables = [node for node in self._nodes if node.op is None]
        self._reported = dict(zip(outputs, tied, strict=True)) | {
            Value(node): Value(node) for node in variables
        }
        known = infer_dtypes(tied, dtypes, default=usual)
        self._dtypes = {node: known[Value(node)] for node in variables}
        self.shapes = {
            node: shape
            for node in variables
            if (
                shape := _as_shape(node.name, shapes[node.name])
                if node.name in shapes
                else declared_shape(node)
            )
        }

    def solve(self, stated: Mapping[Node, Shape]) -> dict[Value, ArrayType]:
        whole = {node: shape for node, shape in stated.items() if all(shape)}
        while True:
            types = {node: ArrayType(shape, self._dtypes[node]) for node, shape in whole.items()}
            known = propagate(self._nodes, types, self._dtypes)
            if all(Value(node) in known for node in self._nodes):
                break
            # A weight may get its shape only after an earlier node has used it.
            found = {node: known[Value(node)].shape for node in self._dtypes if Value(node) in known}
            if found.keys() <= whole.keys() and not (found := self._from_users(known, stated)):
                break
            whole |= found
        for node, shape in stated.items():
            if Value(node) in known and not _fits(shape, needed := known[Value(node)].shape):
                raise ShapeError(f"Variable {node.name!r} has shape {shape}, but the graph needs {needed}.")
        return {value: known[tied] for value, tied in self._reported.items() if tied in known}

    def partial_shapes(self, whole: Mapping[Value, Shape]) -> dict[Value, Shape]:
        """The sizes that stay the same whatever the unknown sizes of the data are."""
        data = {node.inputs[0].node for node in self._nodes if node.inputs}
        unknown = {
            node: shape for node, shape in self.shapes.items() if node in data and Value(node) not in whole
        }
        if not unknown:
            return {}
        try:
            first, second = (
                self.solve(
                    self.shapes | {node: tuple(n or trial for n in shape) for node, shape in unknown.items()}
                )
                for trial in _TRIAL_SIZES
            )
        except MXNetError:  # The graph needs other sizes there.
            return {}
        return {
            value: tuple(a if a == b else 0 for a, b in zip(type.shape, second[value].shape, strict=True))
            for value, type in first.items()
            if value in second and type.ndim == second[value].ndim
        }

    def _from_users(
        self, known: Mapping[Value, ArrayType], stated: Mapping[Node, Shape]
    ) -> dict[Node, Shape]:
        """Shapes for further variables, from the values that they are combined with."""
        wanted: dict[Value, Shape] = {}
        for node in reversed(self._nodes):
            if node.op is not None and Value(node) not in known:
                alike = node.inputs[:1] if keeps_shape(node.op) else alike_inputs(node)
                shape = next(
                    (known[value].shape for value in alike if value in known), wanted.get(Value(node))
                )
                wanted |= dict.fromkeys(alike, shape) if shape else {}
        found: dict[Node, Shape] = {}
        for node in self._dtypes:
            if Value(node) not in known:
                shape = (
                    self._completed(node, stated[node], known) if node in stated else wanted.get(Value(node))
                )
                found |= {node: shape} if shape and all(shape) else {}
        return found

    def _completed(self, variable: Node, shape: Shape, known: Mapping[Value, ArrayType]) -> Shape:
        sizes = list(shape)
        for position in (position for position, size in enumerate(shape) if size == 0):
            source, axis = size_source(self._nodes, variable, Axis(position, len(shape))) or (None, 0)
            if source is not None and source in known and -known[source].ndim <= axis < known[source].ndim:
                sizes[position] = known[source].shape[axis]
        return tuple(sizes)


def _fits(partial: Shape, whole: Shape) -> bool:
    return len(partial) == len(whole) and all(a in (0, b) for a, b in zip(partial, whole, strict=True))


def _as_shape(name: str, value: Any) -> Shape:
    try:
        return tuple(max(size, 0) for size in coerce(value, Shape))
    except ValueError:
        raise ArgumentError(f"The shape of {name!r} must hold integers, but is {value!r}.") from None
