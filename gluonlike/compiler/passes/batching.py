"""Passes that turn many small products into one large one. They know nothing of cells or of time.

In an unrolled recurrence, the first hoists the input products out of the loop, and the second
accumulates each weight's gradient in a single product.
"""

import itertools
import operator
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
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
    replacements: dict[Value, Value] = {}
    for nodes in _batches(graph, _sharing_weights(graph)):
        if len(nodes) > 1:
            op, weights = nodes[0].op, nodes[0].inputs[1:]
            assert isinstance(op, MatMul)
            lefts = [node.inputs[0] for node in nodes]
            stack = call(Join(0), *lefts)
            parts = new_node(Unstack(op, len(nodes)), [call(op, stack, *weights), stack, *lefts, *weights])
            replacements.update(zip(map(Value, nodes), parts.outputs, strict=True))
    return substitute(graph, replacements)


def _sharing_weights(graph: Graph) -> list[list[Node]]:
    """The groups of products with the same weights, less those in which each waits for the one before."""
    groups: defaultdict[Hashable, list[Node]] = defaultdict(list)
    for node in graph.nodes:
        if isinstance(node.op, MatMul) and not node.op.transpose_a and Value(node).type.ndim == 2:
            groups[node.op, node.inputs[1:]].append(node)
    shared = (node for group in groups.values() if len(group) > 1 for node in group)
    bits = {node: 1 << index for index, node in enumerate(shared)}
    upstream = dict.fromkeys(graph.inputs, 0)
    for node in graph.nodes:
        upstream[node] = reduce(operator.or_, (upstream[n] for n, _ in node.inputs), bits.get(node, 0))
    return [
        group
        for group in groups.values()
        if not all(upstream[later] & bits[earlier] for earlier, later in itertools.pairwise(group))
    ]


def _batches(graph: Graph, groups: Sequence[Sequence[Node]]) -> Iterator[list[Node]]:
    """List scheduling: products wait while any other node can run, and then a group's ready ones go together.

    That is a group with all its products ready if there is one, and else the earliest.
    """
    group_of = {node: index for index, group in enumerate(groups) for node in group}
    used_by, remaining = users(graph), list(map(len, groups))
    missing = {node: len(node.inputs) for node in graph.nodes}
    ready: defaultdict[int, list[Node]] = defaultdict(list)
    runnable = [*graph.inputs, *(node for node in graph.nodes if not node.inputs)]
    while groups:
        while runnable:
            for user in (user for value in runnable.pop().outputs for user in used_by[value] if user):
                missing[user] -= 1
                if not missing[user]:
                    (ready[group_of[user]] if user in group_of else runnable).append(user)
        if not ready:
            return
        chosen = min(ready, key=lambda index: (len(ready[index]) < remaining[index], index))
        runnable = ready.pop(chosen)
        remaining[chosen] -= len(runnable)
        yield sorted(runnable, key=lambda node: node.serial)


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
