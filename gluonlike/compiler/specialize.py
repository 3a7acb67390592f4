"""From a graph as users build it to a typed, pure graph of the operators that will really run."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gluonlike.core.context import Context
from gluonlike.core.dispatch import as_list
from gluonlike.core.graph import Graph, Value
from gluonlike.core.kernel import find_kernel
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.trace import Symbolic, Trace
from gluonlike.core.types import ArrayType


class Expansion(Trace):
    """A trace in which a composite gives way to its expansion, unless a kernel takes it whole."""

    origin = ""
    """The name of the user's node that is being expanded."""

    def apply(self, op: Op, inputs: Sequence[Operand], name: str | None = None) -> Any:
        if op.is_composite:
            types = [operand.type for operand in inputs]
            op.result_types(types)
            if op.view_offset(*types) is None and find_kernel(op, types, self.ctx) is None:
                return op.expand(*inputs)
        return super().apply(op, inputs, self.origin)


class Specialized(NamedTuple):
    graph: Graph
    """Random seeds follow the original inputs, and updates the original outputs."""
    seeds: int
    updated: list[int]
    """The inputs that the last outputs replace."""


def specialize(graph: Graph, types: Sequence[ArrayType], ctx: Context) -> Specialized:
    """The graph for these input types, in the calling thread's training and recording modes."""
    with Expansion(ctx) as trace:
        inputs = [
            trace.variable(node.name, type)._value for node, type in zip(graph.inputs, types, strict=True)
        ]
        known = dict(zip(map(Value, graph.inputs), inputs, strict=True))

        def latest(value: Value) -> Value:
            while value in trace.updates:
                value = trace.updates[value]
            return value

        for node in graph.nodes:
            assert node.op is not None
            trace.origin = node.name
            results = trace.apply(node.op, [Symbolic(latest(known[value])) for value in node.inputs])
            known.update(zip(node.outputs, (result._value for result in as_list(results)), strict=False))
    updated = [position for position, value in enumerate(inputs) if value in trace.updates]
    outputs = [latest(value) for value in (*(known[v] for v in graph.outputs), *(inputs[p] for p in updated))]
    return Specialized(
        Graph([*(value.node for value in inputs), *trace.seeds], outputs), len(trace.seeds), updated
    )
