"""What passes are written with. Graphs are never changed: an edit gives a new one."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.op import Op


def new_node(op: Op, inputs: Sequence[Value], name: str = "") -> Node:
    return Node(op, inputs, name, op.result_types([value.type for value in inputs]))


def call(op: Op, *inputs: Value) -> Value:
    return Value(new_node(op, inputs))


def users(graph: Graph) -> defaultdict[Value, list[Node | None]]:
    """Each value's users, once per use. None stands for the graph's caller."""
    found: defaultdict[Value, list[Node | None]] = defaultdict(list)
    for node in graph.nodes:
        for value in node.inputs:
            found[value].append(node)
    for value in graph.outputs:
        found[value].append(None)
    return found


def rewrite(graph: Graph, rule: Callable[[Node], Sequence[Value] | None]) -> Graph:
    """Offer each node, its inputs already rewritten, to `rule`, which may return other values for it."""
    current: dict[Value, Value] = {}
    for old in graph.nodes:
        # Nodes are ordered by age, so all that follow the first change are made anew.
        node = Node(old.op, [current.get(x, x) for x in old.inputs], old.name, old.types) if current else old
        results = rule(node)
        if current or results:
            current.update(zip(old.outputs, results or node.outputs, strict=True))
    return Graph(graph.inputs, [current.get(value, value) for value in graph.outputs]) if current else graph


def substitute(graph: Graph, replacements: Mapping[Value, Value]) -> Graph:
    """Use other values in place of some. They may build on any part of the graph: the order adapts."""
    if not replacements:
        return graph
    copies: dict[Node, Node] = {node: node for node in graph.inputs}

    def resolve(value: Value) -> Value:
        while value in replacements:
            value = replacements[value]
        return value

    stack = [resolve(value).node for node in reversed(graph.nodes) for value in node.outputs]
    while stack:
        if (node := stack.pop()) in copies:
            continue
        sources = [resolve(value) if value in replacements else value for value in node.inputs]
        if waiting := [source for source, _ in sources if source not in copies]:
            stack += node, *reversed(waiting)
        else:
            inputs = [tuple.__new__(Value, (copies[source], position)) for source, position in sources]
            copies[node] = Node(node.op, inputs, node.name, node.types)
    return Graph(
        graph.inputs, [Value(copies[node], position) for node, position in map(resolve, graph.outputs)]
    )


def subgraph(nodes: Sequence[Node], outputs: Sequence[Value]) -> tuple[list[Value], Graph]:
    """The values that `nodes` read from outside, and a graph of their copies from those to `outputs`."""
    inside: dict[Value, Value] = {}
    variables: dict[Value, Node] = {}
    copies = []
    for node in nodes:
        for value in node.inputs:
            if value not in inside:
                types = value.node.types and (value.type,)
                variables[value] = Node(None, name=value.node.name, types=types)
                inside[value] = Value(variables[value])
        copies.append(Node(node.op, [inside[value] for value in node.inputs], node.name, node.types))
        inside.update(zip(node.outputs, copies[-1].outputs, strict=True))
    return list(variables), Graph(variables.values(), [inside[value] for value in outputs], copies)
