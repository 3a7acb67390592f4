"""Graphs that call back into a user's Python or hold sparse arrays, and so run one operator at a time."""

from collections.abc import Iterable, Sequence
from typing import Any

from gluonlike.compiler.bundle import StaticInputs
from gluonlike.compiler.compiled import CompiledGraph
from gluonlike.core.context import Context
from gluonlike.core.graph import Graph
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.tensor import Tensor
from gluonlike.ops.casting import CastStorage
from gluonlike.ops.matrix import Dot


class Opaque(Op):
    """An operator that may have side effects, or keep objects for its backward pass. No plan can hold it."""


class InterpretedGraph(CompiledGraph):
    def __call__(
        self, inputs: Sequence[Tensor], kind: type[Tensor], ctx: Context, rest: StaticInputs | None = None
    ) -> list[Any]:
        return self.interpret([*inputs, *(rest.tensors if rest else ())], kind, ctx)

    def describe(self) -> str:
        obstacles = sorted({repr(node.op) for node in self.graph.nodes if _fits_no_plan(node.op)})
        return f"Runs one operator at a time, because it holds {', '.join(obstacles) or 'a sparse array'}."


def callable_graph(graph: Graph, name: str, inputs: Iterable[Operand] = ()) -> CompiledGraph:
    """The graph as a function of arrays: compiled, unless it holds an opaque operator or a sparse array.

    `inputs` are examples of what it will be called on.
    """
    is_plain = not any(_fits_no_plan(node.op) for node in graph.nodes)
    is_dense = not any(operand._is_sparse for operand in inputs)
    return (CompiledGraph if is_plain and is_dense else InterpretedGraph)(graph, name)


def _fits_no_plan(op: Op | None) -> bool:
    stype = op.stype if isinstance(op, CastStorage) else op.forward_stype if isinstance(op, Dot) else None
    return isinstance(op, Opaque) or stype not in (None, "default")
