"""Converting a graph of gluonlike's operators to one of ONNX's."""

import contextlib
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gluonlike.core import graph as core
from gluonlike.core.context import cpu
from gluonlike.core.dispatch import as_list, run_reference
from gluonlike.core.op import Op
from gluonlike.core.replay import replay
from gluonlike.core.sizes import is_symbolic
from gluonlike.core.state import override
from gluonlike.core.tensor import Tensor
from gluonlike.core.trace import Trace
from gluonlike.core.types import FLOAT64, INT64, Array, ArrayType
from gluonlike.errors import ExportError, TraceError
from gluonlike.formats.onnx import size_forms
from gluonlike.formats.onnx.builder import Builder
from gluonlike.formats.onnx.graph import Graph, Node, Value
from gluonlike.formats.onnx.guards import ExportScope
from gluonlike.formats.onnx.rules import RULES, creation, elementwise, shape
from gluonlike.ops.elementwise import Elementwise, RowWise

_MOST_GROWTH = 1 << 16
"""A constant is computed while exporting, unless it has so many more elements than its operands."""


class Traced(NamedTuple):
    """A model's prediction, for inputs of certain types."""

    inputs: Sequence[core.Node]
    outputs: Sequence[core.Value]
    read_arrays: Callable[[], Mapping[str, Array]]
    """Gives the other variables distinct names, and returns their values by those."""

    @property
    def graph(self) -> core.Graph:
        reached = (node for node in core.ancestors(value.node for value in self.outputs) if node.op is None)
        return core.Graph(dict.fromkeys([*self.inputs, *reached]), self.outputs)


def convert(traced: Traced, scope: ExportScope) -> Graph:
    """The ONNX graph. The variables of `scope` are read from the sizes of its inputs."""
    b, graph, arrays = Builder(scope), traced.graph, traced.read_arrays()
    b.graph.inputs = [Value(Node(node.name), 0, core.Value(node).type) for node in traced.inputs]
    weights = [b.constant(arrays[node.name], node.name) for node in graph.inputs[len(traced.inputs) :]]
    for data in b.graph.inputs:
        b.name = data.node.name
        for axis, size in enumerate(data.shape):
            if is_symbolic(size):
                b.measure(size, data, axis)
    with override(training=False, recording=False), _Conversion(b) as conversion:
        b.graph.outputs = replay(graph, [*b.graph.inputs, *weights], Value)
    if conversion.unsupported:
        listed = ", ".join(
            f"{op} (at {name!r})" if name else op for op, name in sorted(conversion.unsupported.items())
        )
        raise ExportError(
            f"These operators cannot be exported to ONNX: {listed}. Export the part of the model without "
            "them, or compute the same with others."
        )
    _add_checks(b)
    return b.graph


def _add_checks(b: Builder) -> None:
    """Make the outputs depend on the guards. ONNX has no assertion, but an index out of range is an error."""
    if not (checks := b.scope.checks()):
        return
    one = b.constant(np.ones(1, INT64))
    for condition in checks:
        b.name = "check"
        index = b.sizes([condition.violation()])
        b.name = f"requires {size_forms.describe(condition.size, b.scope.names)} "
        b.name += f"{condition.symbol} {condition.bound}"
        one = b.node("Gather", one, index)
    b.name = "checked"
    b.graph.outputs = [
        b.reshape(b.node("Expand", each, one, type=each.type.with_shape(*each.shape or (1,))), each.shape)
        for each in b.graph.outputs
    ]


class _Conversion(Trace):
    """While entered, an operator adds ONNX's nodes: by its rule, its expansion or its formula."""

    def __init__(self, builder: Builder) -> None:
        super().__init__(cpu())
        self.unsupported: dict[str, str] = {}
        """The operators that could not be converted, each with the name of its first node."""
        self._b = builder
        self._origin = "", ""
        """The operator and the name of the user's node that is being converted."""
        self._folded: dict[Hashable, list[Value]] = {}
        """So that the steps of an unrolled loop share what they make of a weight."""

    def apply(self, op: Op, inputs: Sequence[Any], name: str | None = None) -> Any:
        # An expansion may make arrays from its attributes.
        inputs = [self._b.constant(each._read()) if isinstance(each, Tensor) else each for each in inputs]
        outer = self._origin
        if name or not outer[0]:
            self._origin = op.name, name or ""
        self._b.name = self._origin[1]
        try:
            types = op.result_types([operand.type for operand in inputs])[: len(op.output_names())]
            results = self._convert(op, inputs, types)
            if results is NotImplemented:
                self.unsupported.setdefault(*self._origin)
                results = [Value(Node(op.name), 0, type) for type in types]
            elif not op.has_dynamic_shape:
                results = list(map(self._conformed, as_list(results), types))
            return as_list(results)[0] if len(types) == 1 else results
        finally:
            self._origin, self._b.name = outer, outer[1]

    def seed(self, count: int = 1) -> Any:
        """ONNX's random operators take no key, so this stays only where code computes with its bits."""
        high, low = (
            self._b.cast(creation.drawn(self._b, "RandomUniformLike", (count,), FLOAT64, high=bound), INT64)
            for bound in (2.0**31, 2.0**32)
        )
        return high * 2**32 + low

    def assign(self, target: Any, value: Any) -> None:
        self.unsupported.setdefault(*self._origin)

    def _convert(self, op: Op, inputs: Sequence[Value], types: Sequence[ArrayType]) -> Any:
        if _can_be_folded(op, inputs, types):
            if (key := (op, *(value.node for value in inputs))) not in self._folded:
                self._folded[key] = list(map(self._b.constant, _computed(op, inputs, types)))
            return self._folded[key]
        if (rule := RULES.get(op.name)) and (results := rule(self._b, op, *inputs)) is not NotImplemented:
            return results
        if op.is_composite:
            with contextlib.suppress(TraceError):  # As from a custom operator, which runs users' code.
                return op.expand(*inputs)
        if isinstance(op, Elementwise | RowWise):
            return elementwise.by_formula(self._b, op, *inputs)
        if (offset := op.view_offset(*(operand.type for operand in inputs))) is not None:
            return shape.run_of(self._b, inputs[0], offset, types[0].shape)
        return NotImplemented

    def _conformed(self, result: Value, type: ArrayType) -> Value:
        """Like a reference, a rule may leave the element type and the shape to its caller."""
        if result.is_typed:
            result = self._b.reshape(self._b.cast(result, type.dtype), type.shape)
        return result.typed(type)


def _can_be_folded(op: Op, inputs: Sequence[Value], types: Sequence[ArrayType]) -> bool:
    if op.is_composite or op.has_dynamic_shape or any(value.node.array is None for value in inputs):
        return False
    if is_symbolic((op, types)):
        return False
    growth = sum(type.size for type in types) - sum(value.size for value in inputs)
    return growth <= _MOST_GROWTH or not (op.name in RULES or isinstance(op, Elementwise))


def _computed(op: Op, inputs: Sequence[Value], types: Sequence[ArrayType]) -> list[Array]:
    arrays: list[Array] = [value.node.array for value in inputs]
    if (offset := op.view_offset(*(value.type for value in inputs))) is not None:
        return [arrays[0].reshape(-1)[offset : offset + math.prod(types[0].shape)].reshape(types[0].shape)]
    return run_reference(op, np, arrays, op.result_types([value.type for value in inputs]))[: len(types)]
