"""Fusing elementwise operators and row reductions into single loops.

Every fusible node has a domain, the shape that its loop runs over, and an edge is fusible if both
ends have the same one. Nodes are numbered in stages such that any other edge leads to a later stage.
The connected parts of a stage can then each become one node without forming a cycle.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence

from gluonlike.compiler.passes.editing import call, new_node, subgraph, substitute, users
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.types import FLOAT32, DType, Shape
from gluonlike.kernels.expression import formula_for, functions_in, needs_whole_rows, sums_columns
from gluonlike.ops.elementwise import Elementwise
from gluonlike.ops.primitives import Fill, Join, Narrow
from gluonlike.ops.quantized.primitives import ConvolveInt8, Encode
from gluonlike.ops.synthetic import Fused

_MOST_NODES = 64
"""Bounds compile time, and the arguments of a launch."""
_MOST_PARTS = 8
_CHEAP = frozenset({"input", "constant", "add", "subtract", "multiply", "negative", "greater", "less"})

Edges = set[tuple[Node, Node]]


def push_slices(graph: Graph) -> Graph:
    """Where an elementwise result is only ever cut into columns, cut its inputs instead.

    The work before the cut can then fuse with the work after it, as around the gates of a cell.
    """
    used_by, replacements = users(graph), {}
    for node in reversed(graph.nodes):  # So a cut passes up a whole chain.
        value, op, readers = Value(node), node.op, used_by[Value(node)]
        if not isinstance(op, Elementwise) or len(node.outputs) > 1 or not 0 < len(readers) <= _MOST_PARTS:
            continue
        last = value.type.ndim - 1
        cuts = [(n, n.op) for n in readers if n and isinstance(n.op, Narrow) and n.op.axis == last]
        if len(cuts) < len(readers) or sum(cut.length for _, cut in cuts) > value.type.shape[last]:
            continue
        for source in node.inputs:
            used_by[source].remove(node)
        for reader, cut in cuts:
            parts = [_columns(source, cut) for source in node.inputs]
            result = replacements[Value(reader)] = call(op, *parts)
            for source, part in zip(node.inputs, parts, strict=True):
                used_by[source].append(result.node if part == source else part.node)
    return substitute(graph, replacements)


def _columns(value: Value, cut: Narrow) -> Value:
    if value.type.shape[-1:] in ((), (1,)):
        return value
    return call(Narrow(value.type.ndim - 1, cut.start, cut.length), value)


def fuse_loops(graph: Graph, dtypes: Container[DType] = (FLOAT32,)) -> Graph:
    graph = _recompute_cheap_values(graph, dtypes)
    used_by = users(graph)
    domains: dict[Node, Shape] = {}
    for node in graph.nodes:
        if (domain := _domain_of(node, dtypes, domains)) is not None:
            domains[node] = domain
    edges = _fusible_edges(domains)
    edges -= _ends_of_int8_epilogues(domains, edges)
    replacements: dict[Value, Value] = {}
    for group in _groups(domains, edges, _stages(graph, edges, used_by)):
        members = set(group)
        outputs = [
            value for node in group for value in node.outputs if not members.issuperset(used_by[value])
        ]
        inlined = _with_free_inputs(members)
        if len(inlined) > 1:
            replacements.update(
                zip(outputs, enclose(inlined, outputs, domains[group[0]]).outputs, strict=True)
            )
    return substitute(graph, replacements)


def _recompute_cheap_values(graph: Graph, dtypes: Container[DType]) -> Graph:
    """Give each loop its own copy of a simple function of one input, which is cheaper than storing it."""

    def is_cheap(node: Node) -> bool:
        if not isinstance(node.op, Elementwise) or all(source.op for source, _ in node.inputs):
            return False
        large = {value for value in node.inputs if value.type.size == Value(node).type.size}
        return (
            len(large) == len(node.outputs) == 1
            and large.pop().node.op is None
            and _domain_of(node, dtypes) is not None
            and functions_in(node.op, len(node.inputs)) <= _CHEAP
        )

    cheap = set(filter(is_cheap, graph.nodes))
    replacements: dict[Value, Value] = {}
    for node in graph.nodes:
        if any(source in cheap for source, _ in node.inputs) and _domain_of(node, dtypes) is not None:
            inputs = [
                Value(Node(n.op, n.inputs, n.name, n.types)) if n in cheap else Value(n, p)
                for n, p in node.inputs
            ]
            replacements.update(
                zip(node.outputs, Node(node.op, inputs, node.name, node.types).outputs, strict=True)
            )
    return substitute(graph, replacements)


def enclose(nodes: Iterable[Node], outputs: Sequence[Value], domain: Shape) -> Node:
    """A `Fused` node that computes `outputs` with copies of `nodes`."""
    ordered = sorted(nodes, key=lambda node: node.serial)
    inputs, body = subgraph(ordered, outputs)
    return new_node(Fused(Graph(body.inputs, body.outputs), domain), inputs, ordered[-1].name)


def _is_free(node: Node) -> bool:
    """Slices and constants cost a loop nothing, so each loop that reads one takes its own copy."""
    return isinstance(node.op, Narrow | Fill)


def _with_free_inputs(members: set[Node]) -> set[Node]:
    inlined, stack = set(members), list(members)
    while stack:
        for source, _ in stack.pop().inputs:
            if _is_free(source) and source not in inlined:
                inlined.add(source)
                stack.append(source)
    return inlined


def _domain_of(node: Node, dtypes: Container[DType], earlier: Mapping[Node, Shape] = {}) -> Shape | None:
    """None if the node cannot be fused."""
    assert node.op is not None
    types, (shape, dtype) = [value.type for value in node.inputs], Value(node).type
    if dtype not in dtypes and not isinstance(node.op, Encode):
        return None
    if isinstance(node.op, Join):
        # Interleaved parts are stored straight into place. Contiguous ones need no help.
        is_interleaved = math.prod(shape[: node.op.axis]) > 1 and len(types) <= _MOST_PARTS
        return types[0].shape if is_interleaved and len(set(types)) == 1 and types[0].size else None
    if sums_columns(node.op, types):
        return types[0].shape
    if _is_free(node) or not formula_for(node.op, types, dtypes):
        return None
    # One value per row is computed in the loop that reduced the row.
    rows = (earlier[n] for n, _ in node.inputs if n in earlier and (*earlier[n][:-1], 1) == shape)
    return types[0].shape if needs_whole_rows(node.op) else next(rows, shape)


def _fusible_edges(domains: Mapping[Node, Shape]) -> Edges:
    # Joins and column sums are complete only once the loop has ended.
    streamed = {
        node: domain
        for node, domain in domains.items()
        if not isinstance(node.op, Join) and not sums_columns(node.op, [value.type for value in node.inputs])
    }
    return {
        (n, user) for user, domain in domains.items() for n, _ in user.inputs if streamed.get(n) == domain
    }


def _ends_of_int8_epilogues(domains: Mapping[Node, Shape], edges: Edges) -> Edges:
    """The edges out of a convolution's codes that lead on to a reduction or to another convolution's loop.

    No epilogue can hold those too, and storing the codes is cheaper than storing the sums.
    """
    if not any(isinstance(node.op, Encode) for node in domains):
        return set()
    behind: dict[Node, set[Node]] = {}
    for node in domains:
        sources = [source for source, _ in node.inputs]
        behind[node] = {source for source in sources if isinstance(source.op, ConvolveInt8)}
        behind[node].update(*(behind[source] for source in sources if (source, node) in edges))
    ahead = {node: set(products) for node, products in behind.items()}
    for source, user in sorted(edges, key=lambda edge: -edge[1].serial):
        if needs_whole_rows(user.op) or sums_columns(user.op, [value.type for value in user.inputs]):
            ahead[user].add(user)
        ahead[source] |= ahead[user]
    return {(n, user) for n, user in edges if isinstance(n.op, Encode) and set() < behind[n] < ahead[user]}


def _stages(graph: Graph, edges: Edges, used_by: Mapping[Value, Sequence[Node | None]]) -> dict[Node, int]:
    stages = dict.fromkeys(graph.inputs, 0)
    for node in graph.nodes:
        stages[node] = max([stages[n] + ((n, node) not in edges) for n, _ in node.inputs], default=0)
    # That put everything as early as it can be. A node is better off with its first user.
    for node in sorted({source for source, _ in edges}, key=lambda node: -node.serial):
        readers = [user for value in node.outputs for user in used_by[value] if user]
        latest = min([stages[user] - ((node, user) not in edges) for user in readers])
        if any(stages[user] == latest and (node, user) in edges for user in readers):
            stages[node] = latest
    return stages


def _groups(domains: Mapping[Node, Shape], edges: Edges, stages: Mapping[Node, int]) -> list[list[Node]]:
    leaders = {node: node for node in domains}

    def leader(node: Node) -> Node:
        while leaders[node] is not node:
            leaders[node] = leaders[leaders[node]]
            node = leaders[node]
        return node

    for source, user in edges:
        if stages[source] == stages[user]:
            leaders[leader(source)] = leader(user)
    parts: defaultdict[Node, list[Node]] = defaultdict(list)
    for node in domains:
        parts[leader(node)].append(node)
    return [
        part[start : start + _MOST_NODES]
        for part in parts.values()
        for start in range(0, len(part), _MOST_NODES)
    ]
