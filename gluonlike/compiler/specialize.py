"""From a graph as users build it to a typed, pure graph of the operators that will really run."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gluonlike.core import effects
from gluonlike.core.context import Context
from gluonlike.core.devices import require_supported
from gluonlike.core.dispatch import find_kernel
from gluonlike.core.graph import Graph
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.precision import Policy
from gluonlike.core.replay import replay
from gluonlike.core.state import state
from gluonlike.core.tensor import Tensor
from gluonlike.core.trace import Symbolic, Trace
from gluonlike.core.types import ArrayType
from gluonlike.errors import TraceError
from gluonlike.ops.synthetic import Constant, HashableArray


class Expansion(Trace):
    """A trace in which a composite gives way to its expansion, unless a kernel takes it whole."""

    origin: str | None = None
    """The name of the user's node that is being expanded."""

    def __init__(self, ctx: Context, precision: Policy | None = None) -> None:
        super().__init__(ctx)
        self.precision = precision

    def apply(self, op: Op, inputs: Sequence[Operand], name: str | None = None) -> Any:
        if op.has_dynamic_shape:
            raise TraceError(
                f"The shape of {op.name}'s result depends on values, so it cannot be inside control flow or "
                "an autograd.Function. Select before or after it, or use nd.where."
            )
        inputs = [self._constant(each) if isinstance(each, Tensor) else each for each in inputs]
        outer = self.origin
        self.origin = (name or "") if outer is None else outer
        try:
            if self.precision and self.precision.narrows(op, types := [operand.type for operand in inputs]):
                op.result_types(types)  # So that errors show the types that were given.
                return self.precision.apply(op, inputs)
            if op.is_composite:
                types = [operand.type for operand in inputs]
                op.result_types(types)
                if op.view_offset(*types) is None and find_kernel(op, types, self.ctx) is None:
                    return op.expand(*inputs)
            return super().apply(op, inputs, self.origin)
        finally:
            self.origin = outer

    def _constant(self, array: Tensor) -> Any:
        """For an array that an expansion made from its attributes."""
        return super().apply(Constant(HashableArray(array._read())), (), self.origin)


class Specialized(NamedTuple):
    graph: Graph
    """Random seeds follow the original inputs, and updates the original outputs."""
    seeds: int
    """How many random keys those hold."""
    updated: list[int]
    """The inputs that the last outputs replace."""


def specialize(graph: Graph, types: Sequence[ArrayType], ctx: Context) -> Specialized:
    """The graph for these input types, in the calling thread's modes and precision."""
    with Expansion(ctx, state.precision) as trace:
        inputs = [trace.variable(node.name, type) for node, type in zip(graph.inputs, types, strict=True)]
        results = replay(graph, inputs, Symbolic)
        updated = [position for position, symbol in enumerate(inputs) if symbol._value in trace.updates]
        outputs = [effects.latest(symbol)._value for symbol in (*results, *(inputs[p] for p in updated))]
    require_supported((type for node in trace.nodes for type in node.types or ()), ctx)
    variables = [*(symbol._value.node for symbol in inputs), *trace.seeds]
    keys = sum(node.outputs[0].type.size for node in trace.seeds)
    return Specialized(Graph(variables, outputs), keys, updated)
