"""Keeping data in the layout that kernels like.

An operator on NCHW images expands to a permutation, a channels-last primitive, and a permutation
back. Moving each of the latter downstream, past everything that does not care, lets it cancel against
the next operator's. Layout then changes only at the edges of a graph.
"""

from collections.abc import Sequence

from gluonlike.compiler.passes.editing import call, new_node, rewrite
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.ops.primitives import Permute, ViewAs


def propagate_layouts(graph: Graph) -> Graph:
    return rewrite(graph, _move_permutation_past)


def _move_permutation_past(node: Node) -> Sequence[Value] | None:
    assert node.op is not None
    if isinstance(node.op, Permute):
        return [_permuted(node.inputs[0], node.op)]
    rank = Value(node).type.ndim
    candidates = (value.node.op for value in node.inputs if value.type.ndim == rank)
    permutation = next((op for op in candidates if isinstance(op, Permute)), None)
    if permutation is None or (op := node.op.before_permuting(permutation.axes)) is None:
        return None
    # The other inputs must be converted instead, which has to be no more work than it saves.
    balance = sum(
        value.type.size * (1 if value.node.op == permutation else -_moves(value, permutation, rank))
        for value in node.inputs
    )
    if balance < 0:
        return None
    inputs = [_permuted(_with_rank(value, rank), permutation.inverse) for value in node.inputs]
    return [
        Value(new_node(permutation, [value], node.name)) for value in new_node(op, inputs, node.name).outputs
    ]


def _moves(value: Value, permutation: Permute, rank: int) -> bool:
    return permutation.inverse.view_offset(_with_rank(value, rank).type) is None


def _with_rank(value: Value, rank: int) -> Value:
    missing = rank - value.type.ndim
    return call(ViewAs((1,) * missing + value.type.shape), value) if missing else value


def _permuted(value: Value, permutation: Permute) -> Value:
    axes = permutation.axes
    if isinstance(earlier := value.node.op, Permute):
        value, axes = value.node.inputs[0], tuple(earlier.axes[axis] for axis in axes)
    return value if axes == tuple(range(len(axes))) else call(Permute(axes), value)
