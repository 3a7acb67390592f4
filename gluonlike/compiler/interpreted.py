"""Graphs that call back into a user's Python, and so run one operator at a time."""

from collections.abc import Sequence
from typing import Any

from gluonlike.compiler.bundle import Bundle
from gluonlike.compiler.compiled import CompiledGraph
from gluonlike.core.context import Context
from gluonlike.core.graph import Graph
from gluonlike.core.op import Op
from gluonlike.core.tensor import Tensor


class Opaque(Op):
    """An operator that may have side effects, or keep objects for its backward pass. No plan can hold it."""


class InterpretedGraph(CompiledGraph):
    def __call__(
        self, inputs: Sequence[Tensor], kind: type[Tensor], ctx: Context, rest: Bundle | None = None
    ) -> list[Any]:
        return self.interpret([*inputs, *(rest.tensors if rest else ())], kind, ctx)

    def describe(self) -> str:
        opaque = sorted({repr(node.op) for node in self.graph.nodes if isinstance(node.op, Opaque)})
        return f"Runs one operator at a time, because it holds {', '.join(opaque)}."


def callable_graph(graph: Graph, name: str) -> CompiledGraph:
    """The graph as a function of arrays: compiled, unless one of its operators is opaque."""
    is_opaque = any(isinstance(node.op, Opaque) for node in graph.nodes)
    return (InterpretedGraph if is_opaque else CompiledGraph)(graph, name)
