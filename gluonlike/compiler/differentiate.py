"""The backward graph of a specialized graph."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gluonlike.compiler.lower import root_of
from gluonlike.compiler.specialize import Expansion
from gluonlike.core.context import Context
from gluonlike.core.graph import Graph, Node, Value, ancestors
from gluonlike.core.trace import Symbolic
from gluonlike.core.types import FLOAT32, is_half
from gluonlike.ops.math.casting import Cast
from gluonlike.ops.pullback import GradientSum, pullback
from gluonlike.ops.tensor.gather import RowGradient


class Backward(NamedTuple):
    graph: Graph
    """From the gradients of the heads, then the residuals, to the gradients of `reached`, then `by_rows`."""
    residuals: list[Value]
    """The values of the forward graph that it reads."""
    reached: list[int]
    """The inputs that have a dense gradient."""
    by_rows: list[int]
    """The inputs whose gradient is a `RowGradient`, which is two outputs."""


def dependencies(graph: Graph) -> dict[Node, int]:
    """For each node, a bit for each input of the graph that it depends on."""
    masks = {node: 1 << position for position, node in enumerate(graph.inputs)}
    for node in graph.nodes:
        masks[node] = 0
        for value in node.inputs:
            masks[node] |= masks[value.node]
    return masks


def differentiate(
    graph: Graph, heads: Sequence[int], wanted: Sequence[int], ctx: Context, dense: bool = False
) -> Backward:
    """Gradients of the inputs at `wanted`, given those of the outputs at `heads`.

    With `dense`, none of them is by rows.
    """
    masks, wanted_mask = dependencies(graph), sum(1 << position for position in wanted)
    sums: dict[Value, GradientSum] = {}

    def send(value: Value, grad: Symbolic) -> None:
        sums.setdefault(value, GradientSum(value.type.shape)).add(grad)

    def saved(value: Value) -> Any:
        """Of a value that was widened from 16 bits, those are kept, unless the caller could write to them."""
        op, sources = value.node.op, value.node.inputs
        is_widened = isinstance(op, Cast) and op.dtype == FLOAT32 and is_half(sources[0].type.dtype)
        if op and is_widened and root_of(sources[0]).node.op:
            return op(saved(sources[0]))
        return trace.external(value, value.node.name, value.type)

    with Expansion(ctx) as trace:
        head_grads = [trace.variable(f"grad{head}", graph.outputs[head].type) for head in heads]
        for head, grad in zip(heads, head_grads, strict=True):
            send(graph.outputs[head], grad)
        for node in reversed(graph.nodes):
            assert node.op is not None
            if not masks[node] & wanted_mask or not any(value in sums for value in node.outputs):
                continue
            trace.origin = node.name
            visible = node.outputs[: len(node.op.output_names())]
            grads = [sums.pop(value).total() if value in sums else None for value in visible]
            outputs, inputs = ([saved(value) for value in values] for values in (node.outputs, node.inputs))
            needed = [bool(masks[value.node] & wanted_mask) for value in node.inputs]
            for value, grad in zip(
                node.inputs, pullback(node.op, grads, outputs, inputs, needed), strict=True
            ):
                if grad is not None:
                    send(value, grad)
        total_of = GradientSum.total if dense else GradientSum.sparse_total
        totals: dict[int, Any] = {
            p: total_of(sums[value]) for p in wanted if (value := Value(graph.inputs[p])) in sums
        }
        by_rows = [position for position, total in totals.items() if isinstance(total, RowGradient)]
        reached = [position for position in totals if position not in by_rows]
        results = [totals[position]._value for position in reached]
        results += [part._value for p in by_rows for part in (totals[p].rows, totals[p].values)]

    used = set(ancestors(value.node for value in results))
    stand_ins = {
        value: node for value, node in trace.externals.items() if isinstance(value, Value) and node in used
    }
    variables = [*(grad._value.node for grad in head_grads), *stand_ins.values()]
    return Backward(Graph(variables, results), list(stand_ins), reached, by_rows)
