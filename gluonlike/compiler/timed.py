"""The timers in a plan that is compiled for the profiler."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gluonlike.core.graph import Node
from gluonlike.core.profiling import CALL, COMPILED, Span, end_span
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import Array
from gluonlike.kernels.backend import Runnable
from gluonlike.kernels.jit.program import HostCall, ProgramBuilder
from gluonlike.ops.compiled import Fused


@contextlib.contextmanager
def timed_steps(builder: ProgramBuilder, node: Node, ran_as: str) -> Iterator[None]:
    """Make one span of the steps that the block adds for `node`."""
    assert node.op is not None
    name = repr(node.op) if isinstance(node.op, Fused) else node.op.name
    nbytes = sum(value.type.nbytes for value in node.outputs)
    details = {"node": node.name, "inputs": str([value.type for value in node.inputs])}
    builder.call(HostCall(lambda: Span(name, COMPILED, {ran_as}, nbytes, details).begin()))
    yield
    builder.call(HostCall(end_span))


@dataclass
class TimedProgram:
    program: Runnable
    name: str

    def run(self, arrays: list[Array], tensors: Sequence[Tensor] = ()) -> None:
        arena = getattr(self.program, "arena", None)
        with Span(self.name, CALL, nbytes=arena.nbytes if arena else 0):
            self.program.run(arrays, tensors)
