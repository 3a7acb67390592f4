"""Calling a graph."""

from collections.abc import Sequence
from typing import Any

from gluonlike.core.context import Context
from gluonlike.core.graph import Graph
from gluonlike.core.replay import replay
from gluonlike.core.tensor import Tensor


class CompiledGraph:
    """A graph that can be called on arrays of any fitting types, in any mode."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph = graph
        self.name = name

    def __call__(self, inputs: Sequence[Tensor], kind: type[Tensor], ctx: Context) -> list[Any]:
        return replay(self.graph, inputs, kind, ctx)
