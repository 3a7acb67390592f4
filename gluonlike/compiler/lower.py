"""From an optimized graph to a program: every value gets an address, and every node its launches."""

import contextlib
import functools
from collections.abc import Container, Iterable, Mapping, Sequence

from gluonlike.compiler.debug import timed_steps
from gluonlike.core.context import Context, array_namespace
from gluonlike.core.devices import activated
from gluonlike.core.dispatch import call_reference, find_kernel
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.op import Op
from gluonlike.core.sizes import is_symbolic
from gluonlike.kernels.buffers import Address, Buffer
from gluonlike.kernels.program import HostCall, ProgramBuilder
from gluonlike.kernels.registry import Binding
from gluonlike.kernels.view import View
from gluonlike.ops.synthetic import Constant

_LARGEST_KEPT = 1 << 13


class Lowering:
    """Adds the graph's nodes to `builder`. Values in `placed` are computed at those addresses.

    Nodes in `earlier` go to those builders instead, whose programs have run by then. With `timed`, each
    node reports to the profiler.
    """

    def __init__(
        self,
        builder: ProgramBuilder,
        graph: Graph,
        inputs: Sequence[Address],
        ctx: Context,
        placed: Mapping[Value, Address] = {},
        earlier: Mapping[Node, ProgramBuilder] = {},
        timed: bool = False,
    ) -> None:
        self._builder, self._ctx, self._placed, self._timed = builder, ctx, placed, timed
        self.addresses = dict(zip(map(Value, graph.inputs), inputs, strict=True))
        self.choices: dict[Node, str] = {}
        """How each node is computed: by which kernel, by the reference, or not at all."""
        for node in graph.nodes:
            assert node.op is not None
            self.choices[node] = self._add(node, node.op, earlier.get(node, builder)) + ", cached" * (
                node in earlier
            )

    def deliver(self, value: Value, destination: Address) -> None:
        """Have `value` end up at `destination`, by being produced there if possible."""
        source, size = self.addresses[value], value.type.nbytes
        if (
            not size
            or source.resolved()[:2] == destination.resolved()[:2]
            or source.move_to(destination, size)
        ):
            return
        backend = self._builder.backend
        source_and_destination = [
            View.of(at, value.type.with_shape(value.type.size)) for at in (source, destination)
        ]
        if value.type.dtype in backend.movable_dtypes:
            with activated(self._ctx):
                backend.copy(self._builder, *source_and_destination)
        else:
            self._builder.call(HostCall(array_namespace(self._ctx).copyto, source_and_destination[::-1]))

    def _view(self, value: Value) -> View:
        return View.of(self.addresses[value], value.type)

    def _add(self, node: Node, op: Op, builder: ProgramBuilder) -> str:
        inputs = list(map(self._view, node.inputs))
        types = [value.type for value in node.inputs]
        if (offset := op.view_offset(*types)) is not None:
            self.addresses[Value(node)] = inputs[0].address.plus_bytes(offset * types[0].dtype.itemsize)
            return "view"
        for value in node.outputs:
            self.addresses[value] = self._placed.get(value) or Address(Buffer(value.type.nbytes))
        outputs = list(map(self._view, node.outputs))
        if isinstance(op, Constant) and Value(node) not in self._placed:
            self.addresses[Value(node)] = builder.constant(op.value.array)
            return "constant"
        kernel = find_kernel(op, types, self._ctx)
        choice = f"kernel {kernel.name}" if isinstance(kernel, Binding) else "reference"
        with timed_steps(builder, node, choice) if self._timed else contextlib.nullcontext():
            if isinstance(kernel, Binding):
                with activated(self._ctx):  # What is launched depends on the device.
                    kernel.bind(builder, op, inputs, outputs)
            else:
                compute = functools.partial(
                    call_reference, op, array_namespace(self._ctx), [out.type for out in outputs]
                )
                builder.call(HostCall(compute, inputs + outputs))
        return choice


def root_of(value: Value) -> Value:
    """The value whose memory `value` lies in."""
    while (op := value.node.op) and op.view_offset(
        *(source.type for source in value.node.inputs)
    ) is not None:
        value = value.node.inputs[0]
    return value


def small_functions_of(variables: Iterable[Node], graph: Graph, excluded: Container[Value]) -> set[Node]:
    """The nodes that depend on `variables` alone, with results small enough for each plan to keep."""
    known, found = set(variables), set()
    for node in graph.nodes:
        if (
            not node.inputs
            or any(source not in known for source, _ in node.inputs)
            or is_symbolic((node.op, node.types))
        ):
            continue
        if all(0 < value.type.size <= _LARGEST_KEPT and value not in excluded for value in node.outputs):
            known.add(node)
            found.add(node)
    return found
