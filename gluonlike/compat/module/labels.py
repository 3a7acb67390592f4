"""The labels of a symbol's loss heads, which prediction does without."""

from gluonlike import sym
from gluonlike.compiler.control_flow.operators import uses
from gluonlike.core.graph import Graph, Node, Value, ancestors
from gluonlike.ops.legacy.loss_heads import Head
from gluonlike.symbolic.infer import declared_shape


def head_labels(symbol: sym.Symbol) -> list[str]:
    """The variables that an operator takes as its label, or from which alone a head's label is computed."""
    direct = [
        node.name for node, _, role in uses(Graph(symbol._variables(), symbol._outputs)) if role == "label"
    ]
    sources = [
        [each for each in ancestors([node.inputs[1].node]) if each.op is None]
        for node in symbol._nodes()
        if _computes_label(node)
    ]
    needed = set(without_computed_labels(symbol).list_inputs()) if sources else set()
    alone = [variables[0] for variables in sources if len(variables) == 1]
    # One that declares its shape can be a parameter, such as a fixed target.
    return direct + [each.name for each in alone if each.name not in needed and not declared_shape(each)]


def without_computed_labels(symbol: sym.Symbol) -> sym.Symbol:
    """A graph that predicts the same. The shape of a label before its `Reshape` cannot be inferred.

    A head reads its label only while recording, so its data can stand in for that.
    """
    nodes = sorted(symbol._nodes(), key=lambda node: node.serial)
    if not any(map(_computes_label, nodes)):
        return symbol
    copies: dict[Node, Node] = {}
    for node in nodes:
        inputs = [Value(copies[source], position) for source, position in node.inputs]
        if _computes_label(node):
            inputs[1] = inputs[0]
        copies[node] = Node(node.op, inputs, node.name, annotations=node.annotations) if node.op else node
    return symbol.from_values([Value(copies[node], position) for node, position in symbol._outputs])


def _computes_label(node: Node) -> bool:
    return isinstance(node.op, Head) and len(node.inputs) > 1 and node.inputs[1].node.op is not None
