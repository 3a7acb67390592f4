"""Rewriting a graph with the operators that MXNet has."""

from collections.abc import Collection, Sequence
from typing import Any

from gluonlike.core.context import current_context
from gluonlike.core.graph import Graph, Value, ancestors
from gluonlike.core.naming import Hint
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.replay import replay
from gluonlike.core.trace import Symbolic, Trace
from gluonlike.errors import TraceError
from gluonlike.formats.symbol_json.subgraphs import SUBGRAPH_COUNTS
from gluonlike.ops.graph_checks import GraphCheck


class _Lowering(Trace):
    """Adds MXNet's operators as they are, and the `for_export` form of the others."""

    def __init__(self, bypassed: Collection[str]) -> None:
        super().__init__(current_context())
        self._bypassed = bypassed

    def apply(self, op: Op, inputs: Sequence[Operand], name: str | None = None) -> Any:
        if op.name in self._bypassed:
            return inputs[0] if len(inputs) == 1 else list(inputs)
        if op.in_mxnet or op.name in SUBGRAPH_COUNTS or isinstance(op, GraphCheck):
            return super().apply(op, inputs, name or Hint(op.name.lower()))
        if not op.is_composite and type(op).for_export is Op.for_export:
            raise TraceError(f"Cannot export the graph: MXNet has nothing that does the work of {op.name}.")
        return op.for_export(*inputs)

    def inherit_names(self, original: Value, _: object) -> None:
        """Name the nodes added since the last call after the node that they replace."""
        replacement, self.nodes = self.nodes, []
        if not replacement:
            return
        replacement[-1].annotations = original.node.annotations
        if name := original.node.name:
            replacement[-1].name = name
            for step in replacement[:-1]:
                step.name = Hint(f"{name}_{step.name}")


def lower(outputs: Sequence[Value], bypassed: Collection[str] = ()) -> list[Value]:
    """The same outputs from a graph of MXNet's operators. It shares only variables with the original.

    The operators named in `bypassed` are left out: their users get their inputs.
    """
    variables = [node for node in ancestors(value.node for value in outputs) if node.op is None]
    symbols = [Symbolic(Value(node)) for node in variables]
    with _Lowering(bypassed) as trace:
        results = replay(Graph(variables, outputs), symbols, Symbolic, visit=trace.inherit_names)
    return [result._value for result in results]
