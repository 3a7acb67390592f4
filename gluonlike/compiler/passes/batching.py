"""Passes that turn many small products into one large one. They know nothing of cells or of time.

In an unrolled recurrence, the first hoists the input products out of the loop, and the second
accumulates each weight's gradient in a single product.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import reduce

from gluonlike.compiler.passes.cleanup import viewed
from gluonlike.compiler.passes.editing import call, new_node, substitute, users
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.ops.math import binary
from gluonlike.ops.math.matrix import MatMul
from gluonlike.ops.primitives import Join, SumOver, ViewAs
from gluonlike.ops.synthetic import Unstack

_FEWEST_TERMS = 3
"""Stacking may copy, which two terms do not repay."""


def batch_products(graph: Graph) -> Graph:
    """Stack the left factors of products that share their weights and do not wait for each other."""
    settled: set[Hashable] = set()
    while True:
        uses = Counter(_weights_of(node) for node in graph.nodes)
        # One set of weights at a time, because stacking one can make another's products wait.
        key = next((key for key, count in uses.items() if key and count > 1 and key not in settled), None)
        if key is None:
            return graph
        settled.add(key)
        graph = substitute(graph, _stack_independent(graph, key))


def _weights_of(node: Node) -> Hashable:
    if isinstance(node.op, MatMul) and not node.op.transpose_a and Value(node).type.ndim == 2:
        return node.op, node.inputs[1:]
    return None


def _stack_independent(graph: Graph, key: Hashable) -> dict[Value, Value]:
    # Two products with equally many such products before them cannot depend on each other.
    depths: dict[Node, int] = {}
    levels: defaultdict[int, list[Node]] = defaultdict(list)
    for node in graph.nodes:
        depths[node] = max((depths.get(value.node, 0) for value in node.inputs), default=0)
        if _weights_of(node) == key:
            depths[node] += 1
            levels[depths[node]].append(node)
    replacements: dict[Value, Value] = {}
    for nodes in levels.values():
        if len(nodes) > 1:
            op, weights = nodes[0].op, nodes[0].inputs[1:]
            assert isinstance(op, MatMul)
            lefts = [node.inputs[0] for node in nodes]
            stack = call(Join(0), *lefts)
            parts = new_node(Unstack(op, len(nodes)), [call(op, stack, *weights), stack, *lefts, *weights])
            replacements.update(zip(map(Value, nodes), parts.outputs, strict=True))
    return replacements


def gather_sums(graph: Graph) -> Graph:
    """A sum of contractions over the first axis is one contraction of the stacked operands."""
    used_by = users(graph)
    replacements = {}
    for node in graph.nodes:
        total = Value(node)
        if not _is_addition(node) or _is_partial_sum(total, used_by):
            continue
        alike: defaultdict[Hashable, list[Value]] = defaultdict(list)
        for term in _terms_of(node, used_by):
            alike[_contraction_of(term, used_by)].append(term)
        if any(kind and len(terms) >= _FEWEST_TERMS for kind, terms in alike.items()):
            sums: list[Value] = []
            for kind, terms in alike.items():
                sums += [_stacked(terms)] if kind and len(terms) >= _FEWEST_TERMS else terms
            replacements[total] = reduce(lambda left, right: call(binary.add, left, right), sums)
    return substitute(graph, replacements)


Users = Mapping[Value, Sequence[Node | None]]


def _is_addition(node: Node | None) -> bool:
    return node is not None and node.op == binary.add and node.inputs[0].type == node.inputs[1].type


def _is_partial_sum(value: Value, used_by: Users) -> bool:
    return _is_addition(value.node) and len(used_by[value]) == 1 and _is_addition(used_by[value][0])


def _terms_of(total: Node, used_by: Users) -> list[Value]:
    terms, stack = [], list(total.inputs)
    while stack:
        value = stack.pop()
        if _is_partial_sum(value, used_by):
            stack += value.node.inputs
        else:
            terms.append(value)
    return terms


def _contraction_of(term: Value, used_by: Users) -> Hashable:
    """What terms must have in common to be stacked, or None."""
    source, _ = viewed(term)
    op, operands = source.node.op, source.node.inputs
    if source.type.size != term.type.size or len(used_by[term]) > 1 or len(used_by[source]) > 1:
        return None
    if (op == MatMul(transpose_a=True) and source.type.ndim == 2) or (
        isinstance(op, SumOver) and 0 in op.axes
    ):
        return op, tuple(operand.type.shape[1:] for operand in operands)
    return None


def _stacked(terms: Sequence[Value]) -> Value:
    # Latest first, which in a backward graph is the forward order: stacks then coincide and merge.
    nodes = sorted((viewed(term)[0].node for term in terms), key=lambda node: -node.serial)
    assert nodes[0].op is not None
    stacks = (call(Join(0), *operands) for operands in zip(*(node.inputs for node in nodes), strict=True))
    return call(ViewAs(terms[0].type.shape), call(nodes[0].op, *stacks))
