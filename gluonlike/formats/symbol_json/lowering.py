"""Rewriting a graph with the operators that MXNet has."""

from collections.abc import Collection, Sequence
from typing import Any

from gluonlike.core.context import current_context
from gluonlike.core.dispatch import as_list
from gluonlike.core.errors import TraceError
from gluonlike.core.graph import Node, Value, ancestors
from gluonlike.core.naming import Hint
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.trace import Symbolic, Trace
from gluonlike.formats.symbol_json.subgraphs import SUBGRAPH_COUNTS
from gluonlike.ops.graph_checks import GraphCheck


class _Lowering(Trace):
    """Adds MXNet's operators as they are, and the `for_export` form of the others."""

    def apply(self, op: Op, inputs: Sequence[Operand], name: str | None = None) -> Any:
        if op.in_mxnet or op.name in SUBGRAPH_COUNTS or isinstance(op, GraphCheck):
            return super().apply(op, inputs, name or Hint(op.name.lower()))
        if not op.is_composite and type(op).for_export is Op.for_export:
            raise TraceError(f"Cannot export the graph: MXNet has nothing that does the work of {op.name}.")
        return op.for_export(*inputs)


def lower(outputs: Sequence[Value], bypassed: Collection[str] = ()) -> list[Value]:
    """The same outputs from a graph of MXNet's operators. It shares only variables with the original.

    The operators named in `bypassed` are left out: their users get their inputs.
    """
    lowered: dict[Value, Value] = {}
    with _Lowering(current_context()) as trace:
        for node in ancestors(value.node for value in outputs):
            if node.op is None:
                lowered[Value(node)] = Value(node)
                continue
            if node.op.name in bypassed:
                lowered.update(zip(node.outputs, map(lowered.__getitem__, node.inputs), strict=True))
                continue
            known = len(trace.nodes)
            results = as_list(trace.apply(node.op, [Symbolic(lowered[value]) for value in node.inputs]))
            lowered.update(zip(node.outputs, (result._value for result in results), strict=False))
            _inherit_names(trace.nodes[known:], node)
    return [lowered[value] for value in outputs]


def _inherit_names(replacement: Sequence[Node], original: Node) -> None:
    if not replacement:
        return
    replacement[-1].annotations = original.annotations
    if original.name:
        replacement[-1].name = original.name
        for step in replacement[:-1]:
            step.name = Hint(f"{original.name}_{step.name}")
