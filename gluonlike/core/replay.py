"""Running a graph one operator at a time, on arrays or on the symbols of another graph."""

from collections.abc import Callable, Sequence
from typing import Any

from gluonlike.core import dispatch, effects
from gluonlike.core.context import Context
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.operand import Operand


def replay(
    graph: Graph,
    operands: Sequence[Any],
    kind: type[Operand],
    ctx: Context | None = None,
    visit: Callable[[Value, Any], None] | None = None,
) -> list[Any]:
    """The graph's outputs for `operands`. Operators without inputs make their results as `kind` on `ctx`.

    `visit` is shown every variable and every result, in order.
    """
    known = {Value(node): operand for node, operand in zip(graph.inputs, operands, strict=True)}
    last_user = {value: node for node in graph.nodes for value in node.inputs}
    outputs = set(graph.outputs)

    def show(node: Node) -> None:
        for value in node.outputs if visit else ():
            if visit and value in known:
                visit(value, known[value])

    for node in graph.inputs:
        show(node)
    for node in graph.nodes:
        assert node.op is not None
        if node.inputs:
            results = dispatch.apply(
                node.op, [effects.latest(known[value]) for value in node.inputs], node.name
            )
        else:
            results = dispatch.create(node.op, kind, ctx, node.name)
        known.update(zip(node.outputs, dispatch.as_list(results), strict=False))
        show(node)
        for value in node.inputs:
            if last_user[value] is node and value not in outputs:
                known.pop(value, None)
    return [known[value] for value in graph.outputs]
