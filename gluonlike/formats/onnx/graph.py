"""An ONNX graph while it is being built. Its values get their names only when it is written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from gluonlike.core.operand import Operand
from gluonlike.core.types import Array, ArrayType


@dataclass(eq=False)
class Node:
    """One of ONNX's operators or, without an `op_type`, an input or an initializer."""

    name: str
    op_type: str = ""
    inputs: Sequence["Value | None"] = ()
    attributes: dict[str, Any] = field(default_factory=dict)
    output_count: int = 1
    array: Array | None = None
    """The contents of an initializer."""

    @property
    def subgraphs(self) -> list["Graph"]:
        return [value for value in self.attributes.values() if isinstance(value, Graph)]

    def sources(self) -> Iterator["Node"]:
        yield from (value.node for value in self.inputs if value is not None)
        yield from (value.node for graph in self.subgraphs for value in graph.outputs)


class Value(Operand):
    """A result of a node. Once it has a type, gluonlike's operators apply to it, and add nodes."""

    _ctx = None

    def __init__(self, node: Node, position: int = 0, type: ArrayType | None = None) -> None:
        self.node, self.position = node, position
        if type is not None:
            self.type = type

    @property
    def is_typed(self) -> bool:
        return hasattr(self, "type")

    def typed(self, type: ArrayType) -> "Value":
        return Value(self.node, self.position, type)

    def source(self, *op_types: str) -> "Value | None":
        """The first input of the node that gives this value, if that is one of `op_types`."""
        return self.node.inputs[0] if self.node.op_type in op_types else None


@dataclass(eq=False)
class Graph:
    """A model's graph, or a body of control flow. `nodes` may include some that no output needs."""

    inputs: list[Value] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)

    def needed(self) -> list[Node]:
        """All that the outputs depend on, inside bodies too."""
        reached = dict.fromkeys(value.node for value in self.outputs)
        pending = list(reached)
        for node in pending:
            for source in node.sources():
                if source not in reached:
                    reached[source] = None
                    pending.append(source)
        return pending
