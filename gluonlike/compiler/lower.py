"""From an optimized graph to a program: every value gets an address, and every node its launches."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gluonlike.core.context import Context
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.kernel import find_kernel
from gluonlike.core.op import Op
from gluonlike.core.reference import run_reference
from gluonlike.core.types import FLOAT32, Array, ArrayType
from gluonlike.kernels.cpu.binding import CpuKernel
from gluonlike.kernels.cpu.rows import launch_copy
from gluonlike.kernels.cpu.strided import Strided
from gluonlike.kernels.jit.buffers import Address, Buffer
from gluonlike.kernels.jit.program import HostCall, Located, ProgramBuilder
from gluonlike.ops.compiled import Constant


class Lowering:
    """Adds the graph's nodes to `builder`. Values in `placed` are computed at those addresses."""

    def __init__(
        self,
        builder: ProgramBuilder,
        graph: Graph,
        inputs: Sequence[Address],
        ctx: Context,
        placed: Mapping[Value, Address] = {},
    ) -> None:
        self._builder, self._ctx, self._placed = builder, ctx, placed
        self.addresses = dict(zip(map(Value, graph.inputs), inputs, strict=True))
        self.choices: dict[Node, str] = {}
        """How each node is computed: by which kernel, by the reference, or not at all."""
        for node in graph.nodes:
            assert node.op is not None
            self.choices[node] = self._add(node, node.op)

    def deliver(self, value: Value, destination: Address) -> None:
        """Have `value` end up at `destination`, by being produced there if possible."""
        source, size = self.addresses[value], value.type.nbytes
        if not size or source.resolved() == destination.resolved() or source.move_to(destination, size):
            return
        if value.type.dtype == FLOAT32:
            launch_copy(
                self._builder, *(Strided.contiguous(at, value.type.size) for at in (source, destination))
            )
        else:
            self._builder.call(HostCall(np.copyto, [Located(at, value.type) for at in (destination, source)]))

    def _add(self, node: Node, op: Op) -> str:
        inputs = [Located(self.addresses[value], value.type) for value in node.inputs]
        types = [value.type for value in node.inputs]
        if (offset := op.view_offset(*types)) is not None:
            self.addresses[Value(node)] = inputs[0].address.plus_bytes(offset * types[0].dtype.itemsize)
            return "view"
        for value in node.outputs:
            self.addresses[value] = self._placed.get(value) or Address(Buffer(value.type.nbytes))
        outputs = [Located(self.addresses[value], value.type) for value in node.outputs]
        if isinstance(op, Constant) and Value(node) not in self._placed:
            self.addresses[Value(node)] = self._builder.constant(op.value.array)
            return "constant"
        if isinstance(kernel := find_kernel(op, types, self._ctx), CpuKernel):
            kernel.bind(self._builder, op, inputs, outputs)
            return f"kernel {kernel.name}"
        self._builder.call(
            HostCall(_through_reference(op, [array.type for array in outputs]), inputs + outputs)
        )
        return "reference"


def _through_reference(op: Op, types: Sequence[ArrayType]) -> Any:
    def compute(*arrays: Array) -> None:
        inputs, outputs = arrays[: -len(types)], arrays[-len(types) :]
        for output, result in zip(outputs, run_reference(op, np, inputs, types), strict=True):
            output[...] = result

    return compute


def root_of(value: Value) -> Value:
    """The value whose memory `value` lies in."""
    while (op := value.node.op) and op.view_offset(
        *(source.type for source in value.node.inputs)
    ) is not None:
        value = value.node.inputs[0]
    return value
