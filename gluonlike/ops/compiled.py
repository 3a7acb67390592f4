"""Operators that only compiler passes make."""

from typing import Any

from gluonlike.core.graph import Graph
from gluonlike.core.op import Op
from gluonlike.core.types import Array, ArrayType


class Held:
    """An array that compares by identity, so that it can be an attribute."""

    def __init__(self, array: Array) -> None:
        self.array = array

    def __repr__(self) -> str:
        return "..."


class Constant(Op, name="_constant", in_mxnet=False):
    """A value that was computed while compiling."""

    inputs = ()
    value: Held

    def infer(self) -> ArrayType:
        return ArrayType(self.value.array.shape, self.value.array.dtype)

    def forward(self, xp: Any) -> Array:
        return xp.array(self.value.array)


class Fused(Op, name="_fused", in_mxnet=False):
    """A small graph that one generated kernel computes, looping once over `domain`."""

    inputs = ("*data",)
    graph: Graph
    domain: tuple[int, ...]

    def input_names(self) -> tuple[str, ...]:
        return ("data",) * len(self.graph.inputs)

    def output_names(self) -> tuple[str, ...]:
        return ("output",) * len(self.graph.outputs)

    def infer(self, *inputs: ArrayType) -> list[ArrayType]:
        return [value.type for value in self.graph.outputs]

    def __repr__(self) -> str:
        return f"fused[{' '.join(node.op.name.lstrip('_') for node in self.graph.nodes if node.op)}]"
