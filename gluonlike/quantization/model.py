"""A graph together with its weights: what each stage of quantization takes and gives."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gluonlike import nd
from gluonlike.core.context import Context, cpu
from gluonlike.core.graph import Graph, Node, Value, ancestors
from gluonlike.core.op import Op
from gluonlike.core.replay import replay
from gluonlike.core.state import override
from gluonlike.core.types import DTYPE_CODES, Array
from gluonlike.errors import ArgumentError

REPEAT = "#"
"""The second node of a name, such as the second call of a layer, is `name#2`."""


@dataclass
class Model:
    inputs: list[Node]
    outputs: list[Value]
    arrays: dict[Node, Array]
    """The values of the other variables. Labels of loss heads have none."""

    @property
    def graph(self) -> Graph:
        """Its variables are the inputs, and then the others that are used."""
        used = (node for node in ancestors(value.node for value in self.outputs) if node.op is None)
        return Graph(dict.fromkeys([*self.inputs, *used]), self.outputs)

    def constant(self, value: Value) -> Array | None:
        """The contents of `value`, if it depends on weights alone."""
        if value.node in self.arrays:
            return self.arrays[value.node]
        variables = [node for node in ancestors([value.node]) if node.op is None]
        if not all(node in self.arrays for node in variables):
            return None
        weights = [_on(cpu(), self.arrays[node]) for node in variables]
        with override(training=False, recording=False):
            return replay(Graph(variables, [value]), weights, nd.NDArray, cpu())[0].asnumpy()

    def runner(self, ctx: Context) -> Callable[[Sequence[nd.NDArray], Callable[[Value, Any], None]], None]:
        """`run(inputs, visit)` predicts, and shows every value to `visit` without keeping it."""
        graph = self.graph
        variables = graph.inputs[len(self.inputs) :]
        if missing := [node.name for node in variables if node not in self.arrays]:
            raise ArgumentError(
                f"There is no array for {', '.join(map(repr, missing))}, on which the layers depend. "
                "List every input in data_names."
            )
        weights = [_on(ctx, self.arrays[node]) for node in variables]

        def run(inputs: Sequence[nd.NDArray], visit: Callable[[Value, Any], None]) -> None:
            with override(training=False, recording=False):
                replay(graph, [*inputs, *weights], nd.NDArray, ctx, visit)

        return run

    def needed_for(self, values: Sequence[Value]) -> "Model":
        return Model(self.inputs, list(values), self.arrays)


class GraphEditor:
    """Builds the next model from one, node by node. The new nodes have no types."""

    def __init__(self, source: Model) -> None:
        self.source, self.graph = source, source.graph
        self.arrays = dict(source.arrays)
        self.current = {Value(node): Value(node) for node in self.graph.inputs}
        """What stands for each value of the source."""
        self._names = {node.name for node in (*self.graph.inputs, *self.graph.nodes)}

    def nodes(self) -> Iterator[tuple[Node, Op]]:
        return ((node, node.op) for node in self.graph.nodes if node.op)

    def replace(self, node: Node, op: Op, inputs: Sequence[Value]) -> None:
        outputs = Node(op, inputs, node.name, annotations=node.annotations).outputs
        self.current.update(zip(node.outputs, outputs, strict=False))

    def call(self, op: Op, inputs: Sequence[Value], name: str) -> Value:
        return Value(Node(op, inputs, self._distinct(name)))

    def variable(self, name: str, values: Array) -> Value:
        node = new_variable(self._distinct(name), values)
        self.arrays[node] = values
        return Value(node)

    def finish(self, outputs: Sequence[Value]) -> Model:
        model = Model(self.source.inputs, list(outputs), self.arrays)
        model.arrays = {node: self.arrays[node] for node in model.graph.inputs if node in self.arrays}
        return model

    def _distinct(self, name: str) -> str:
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name


def new_variable(name: str, values: Array) -> Node:
    return Node(
        None,
        name=name,
        annotations={"__shape__": str(values.shape), "__dtype__": str(DTYPE_CODES[values.dtype])},
    )


def untyped(inputs: Sequence[Node], outputs: Sequence[Value], arrays: Mapping[str, Array]) -> Model:
    """A copy of a graph that holds for any sizes, and whose names are distinct. `arrays` has the weights."""
    copies: dict[Node, Node] = {}
    variables: dict[str, Node] = {}
    seen: Counter[str] = Counter()
    for node in ancestors([*inputs, *(value.node for value in outputs)]):
        if node.op is None:  # Variables of one name are one variable.
            copy = Node(None, name=node.name, annotations=node.annotations)
            copies[node] = variables.setdefault(node.name, copy)
            continue
        seen[node.name] += 1
        name = node.name if seen[node.name] == 1 else f"{node.name}{REPEAT}{seen[node.name]}"
        sources = [Value(copies[source], position) for source, position in node.inputs]
        copies[node] = Node(node.op, sources, name, annotations=node.annotations)
    weights = (variables.keys() & arrays.keys()) - {node.name for node in inputs}
    return Model(
        [copies[node] for node in inputs],
        [Value(copies[node], position) for node, position in outputs],
        {node: np.asarray(arrays[name]) for name, node in variables.items() if name in weights},
    )


def _on(ctx: Context, values: Array) -> Any:
    return nd.array(values, ctx, values.dtype)
