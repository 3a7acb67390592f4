"""Quantizing the weights of imported int8 layers once per change of the parameters, outside any plan.

All the plans of a graph share the results, and cache packed weights on them as on any parameter.
"""

from collections.abc import Sequence
from typing import NamedTuple

from gluonlike.compiler.static_inputs import StaticInputs
from gluonlike.core.context import Context
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.op import Op
from gluonlike.core.state import override
from gluonlike.core.tensor import Tensor
from gluonlike.ops.quantized.imported import ImportedLayer


def has_weights_to_prepare(node: Node) -> bool:
    return isinstance(node.op, ImportedLayer) and all(source.op is None for source, _ in node.inputs[1:])


class _Cached(NamedTuple):
    contents: list[object]
    rest: StaticInputs
    extended: StaticInputs


class PreparedWeights:
    def __init__(self, graph: Graph) -> None:
        positions = {node: position for position, node in enumerate(graph.inputs)}
        variables: dict[tuple[Op, tuple[int, ...]], list[Value]] = {}
        copies = {node: node for node in graph.inputs}
        for node in graph.nodes:
            op, inputs = node.op, [Value(copies[source], position) for source, position in node.inputs]
            if isinstance(op, ImportedLayer) and has_weights_to_prepare(node):
                step = op.preparation, tuple(positions[source] for source, _ in node.inputs[1:])
                fresh = [Value(Node(None, name=f"{node.name}_{role}")) for role in step[0].output_names()]
                op, inputs = op.prepared, [inputs[0], *variables.setdefault(step, fresh)]
            copies[node] = Node(op, inputs, node.name, node.types, node.annotations)
        self.graph = Graph(
            [*graph.inputs, *(value.node for values in variables.values() for value in values)],
            [Value(copies[node], position) for node, position in graph.outputs],
            [copies[node] for node in graph.effects],
        )
        """The same function, with the prepared arrays as its last inputs."""
        self._steps = list(variables)
        self._read = sorted({position for _, sources in self._steps for position in sources})
        self._cached: dict[Context, _Cached] = {}

    def extend(self, inputs: Sequence[Tensor], rest: StaticInputs, ctx: Context) -> StaticInputs:
        """`rest`, followed by the prepared arrays."""
        tensors, cached = [*inputs, *rest.tensors], self._cached.get(ctx)
        contents = [_contents(tensors[position]) for position in self._read]
        if cached is None or cached.contents != contents:
            with override(recording=False):
                prepared = [
                    result for op, sources in self._steps for result in op(*(tensors[p] for p in sources))
                ]
        elif cached.rest is not rest:
            prepared = cached.extended.tensors[len(cached.rest.tensors) :]
        else:
            return cached.extended
        cached = self._cached[ctx] = _Cached(contents, rest, StaticInputs([*rest.tensors, *prepared]))
        return cached.extended


def _contents(tensor: Tensor) -> object:
    """Equal for two calls only if the values are known to be the same."""
    storage = tensor._storage
    return object() if storage.escaped else (storage, storage.version, tensor._offset, tensor.type)
