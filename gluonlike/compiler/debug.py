"""Looking into plans: graphs as text for `explain`, and timers for the profiler."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.profiling import CALL, COMPILED, Span, end_span
from gluonlike.core.types import Array, ArrayType
from gluonlike.kernels.backend import Runnable
from gluonlike.kernels.program import HostCall, ProgramBuilder
from gluonlike.ops.synthetic import ExpandThenFilter, Fused


def listing(title: str, graph: Graph, remarks: Mapping[Node, str]) -> str:
    """One line per node, in the manner of a Python function."""
    names: dict[Value, str] = {}
    for node in *graph.inputs, *graph.nodes:
        for value in node.outputs:
            names[value] = f"v{len(names)}"

    def declared(node: Node) -> str:
        return ", ".join(f"{names[value]}: {value.type}" for value in node.outputs)

    lines = [
        f"{title}(",
        *(f"    {declared(node)},  # {node.name}".removesuffix("  # ") for node in graph.inputs),
        "):",
    ]
    for node in graph.nodes:
        remark = ", ".join(filter(None, [remarks[node], node.name]))
        arguments = ", ".join(names[value] for value in node.inputs)
        lines.append(f"    {declared(node)} = {repr(node.op).removesuffix('()')}({arguments})  # {remark}")
    lines.append(f"    return {', '.join(names[value] for value in graph.outputs)}")
    return "\n".join(lines)


@contextlib.contextmanager
def timed_steps(builder: ProgramBuilder, node: Node, ran_as: str) -> Iterator[None]:
    """Make one span of the steps that the block adds for `node`."""
    assert node.op is not None
    name = repr(node.op) if isinstance(node.op, Fused | ExpandThenFilter) else node.op.name
    inputs, outputs = ([value.type for value in values] for values in (node.inputs, node.outputs))
    builder.call(HostCall(functools.partial(_begin_span, name, ran_as, node.name, inputs, outputs)))
    yield
    builder.call(HostCall(end_span))


def _begin_span(name: str, ran_as: str, node: str, inputs: list[ArrayType], outputs: list[ArrayType]) -> None:
    nbytes = sum(type.nbytes for type in outputs)
    Span(name, COMPILED, {ran_as}, nbytes, {"node": node, "inputs": str(inputs)}).begin()


@dataclass
class TimedProgram:
    program: Runnable
    name: str

    def run(self, arrays: list[Array]) -> None:
        arena = getattr(self.program, "arena", None)
        with Span(self.name, CALL, nbytes=arena.nbytes if arena else 0):
            self.program.run(arrays)

    def at(self, variables: Sequence[int]) -> "TimedProgram":
        return TimedProgram(self.program.at(variables), self.name)
