"""Fusing elementwise operators and row reductions into single loops.

Every fusible node has a domain, the shape that its loop runs over, and an edge is fusible if both
ends have the same one. Nodes are numbered in stages such that any other edge leads to a later stage.
The connected parts of a stage can then each become one node without forming a cycle.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from gluonlike.compiler.passes.editing import call, new_node, subgraph, substitute, users
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.types import FLOAT32, DType, Shape
from gluonlike.kernels.expression import formula_for, functions_in, needs_whole_rows, sums_columns
from gluonlike.ops.elementwise import Elementwise
from gluonlike.ops.primitives import Fill, Join, Narrow
from gluonlike.ops.quantized.primitives import Encode
from gluonlike.ops.synthetic import Fused

_MOST_NODES = 64
"""Bounds compile time, and the arguments of a launch."""
_MOST_PARTS = 8
_CHEAP = frozenset({"input", "constant", "add", "subtract", "multiply", "negative", "greater", "less"})


def push_slices(graph: Graph) -> Graph:
    """Where an elementwise result is only ever cut into columns, cut its inputs instead.

    The work before the cut can then fuse with the work after it, as around the gates of a cell.
    """
    while True:
        replacements = {}
        for value, readers in users(graph).items():
            last, op = value.type.ndim - 1, value.node.op
            cuts = [
                (node, node.op)
                for node in readers
                if node and isinstance(node.op, Narrow) and node.op.axis == last
            ]
            if not isinstance(op, Elementwise) or len(value.node.outputs) > 1 or len(cuts) != len(readers):
                continue
            if len(cuts) <= _MOST_PARTS and sum(cut.length for _, cut in cuts) <= value.type.shape[last]:
                for node, cut in cuts:
                    replacements[Value(node)] = call(
                        op, *(_columns(source, cut) for source in value.node.inputs)
                    )
        if not replacements:
            return graph
        graph = substitute(graph, replacements)


def _columns(value: Value, cut: Narrow) -> Value:
    if value.type.shape[-1:] in ((), (1,)):
        return value
    return call(Narrow(value.type.ndim - 1, cut.start, cut.length), value)


def fuse_loops(graph: Graph, dtypes: Collection[DType] = (FLOAT32,)) -> Graph:
    graph = _recompute_cheap_values(graph, dtypes)
    used_by = users(graph)
    domains = _domains(graph, dtypes)
    replacements: dict[Value, Value] = {}
    for group in _groups(domains, _stages(graph, domains, used_by)):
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


def _recompute_cheap_values(graph: Graph, dtypes: Collection[DType]) -> Graph:
    """Give each loop its own copy of a simple function of one input, which is cheaper than storing it."""
    domains = _domains(graph, dtypes)

    def is_cheap(node: Node) -> bool:
        if node not in domains or not isinstance(node.op, Elementwise) or len(node.outputs) > 1:
            return False
        large = {value for value in node.inputs if value.type.size == Value(node).type.size}
        return (
            len(large) == 1
            and large.pop().node.op is None
            and functions_in(node.op, len(node.inputs)) <= _CHEAP
        )

    replacements: dict[Value, Value] = {}
    for node in domains:
        if any(is_cheap(source) for source, _ in node.inputs):
            inputs = [
                Value(Node(n.op, n.inputs, n.name, n.types)) if is_cheap(n) else Value(n, p)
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


def _domains(graph: Graph, dtypes: Collection[DType]) -> dict[Node, Shape]:
    domains: dict[Node, Shape] = {}
    for node in graph.nodes:
        assert node.op is not None
        types, shape = [value.type for value in node.inputs], Value(node).type.shape
        if Value(node).type.dtype not in dtypes and not isinstance(node.op, Encode):
            continue
        if isinstance(node.op, Join):
            # Interleaved parts are stored straight into place. Contiguous ones need no help.
            is_interleaved = math.prod(shape[: node.op.axis]) > 1 and len(types) <= _MOST_PARTS
            if is_interleaved and len(set(types)) == 1 and types[0].size:
                domains[node] = types[0].shape
        elif sums_columns(node.op, types):
            domains[node] = types[0].shape
        elif not _is_free(node) and formula_for(node.op, types, dtypes):
            # One value per row is computed in the loop that reduced the row.
            rows = (domains[n] for n, _ in node.inputs if n in domains and (*domains[n][:-1], 1) == shape)
            domains[node] = types[0].shape if needs_whole_rows(node.op) else next(rows, shape)
    return domains


def _is_fusible(source: Node, user: Node, domains: Mapping[Node, Shape]) -> bool:
    if source not in domains or domains[source] != domains.get(user):
        return False
    # These are complete only once the loop has ended.
    return not isinstance(source.op, Join) and not sums_columns(
        source.op, [value.type for value in source.inputs]
    )


def _stages(
    graph: Graph, domains: Mapping[Node, Shape], used_by: Mapping[Value, Sequence[Node | None]]
) -> dict[Node, int]:
    stages = dict.fromkeys(graph.inputs, 0)
    for node in graph.nodes:
        stages[node] = max(
            (stages[n] + (not _is_fusible(n, node, domains)) for n, _ in node.inputs), default=0
        )
    # That put everything as early as it can be. A node is better off with its first user.
    for node in reversed(graph.nodes):
        readers = [user for value in node.outputs for user in used_by[value] if user]
        latest = min((stages[user] - (not _is_fusible(node, user, domains)) for user in readers), default=0)
        if any(stages[user] == latest and _is_fusible(node, user, domains) for user in readers):
            stages[node] = latest
    return stages


def _groups(domains: Mapping[Node, Shape], stages: Mapping[Node, int]) -> list[list[Node]]:
    leaders = {node: node for node in domains}

    def leader(node: Node) -> Node:
        while leaders[node] is not node:
            leaders[node] = leaders[leaders[node]]
            node = leaders[node]
        return node

    for node in domains:
        for source, _ in node.inputs:
            if _is_fusible(source, node, domains) and stages[source] == stages[node]:
                leaders[leader(source)] = leader(node)
    parts: defaultdict[Node, list[Node]] = defaultdict(list)
    for node in domains:
        parts[leader(node)].append(node)
    return [
        part[start : start + _MOST_NODES]
        for part in parts.values()
        for start in range(0, len(part), _MOST_NODES)
    ]
