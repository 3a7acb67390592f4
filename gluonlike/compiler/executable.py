"""Executable graphs: compiled to a plan for each set of input types, or else interpreted."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from gluonlike.compiler.passes.editing import subgraph
from gluonlike.compiler.plan import Plan
from gluonlike.compiler.plan_cache import PlanCache
from gluonlike.compiler.prepared_weights import PreparedWeights, has_weights_to_prepare
from gluonlike.compiler.static_inputs import StaticInputs
from gluonlike.compiler.tape_entry import PlanEntry
from gluonlike.core import profiling
from gluonlike.core.context import Context, array_namespace
from gluonlike.core.devices import activated, has_used_gpu
from gluonlike.core.dispatch import as_list, require_device
from gluonlike.core.graph import Graph, Node, Value
from gluonlike.core.op import Op
from gluonlike.core.operand import Operand
from gluonlike.core.replay import replay
from gluonlike.core.sizes import Template
from gluonlike.core.sizes.families import Family
from gluonlike.core.state import state
from gluonlike.core.tape import link_of
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import ArrayType
from gluonlike.kernels.backend import backend_for
from gluonlike.ops.math.casting import CastStorage
from gluonlike.ops.math.matrix import Dot
from gluonlike.ops.tensor.assignment import Duplicate
from gluonlike.support.locks import cached_property

_NO_STATIC_INPUTS = StaticInputs()

Report: TypeAlias = Callable[[str], None]


def _ignore(reason: str) -> None:
    pass


class CompiledGraph:
    """A graph that can be called on arrays of any fitting types, in any mode, from any thread."""

    def __init__(
        self, graph: Graph, name: str, family: Family[Any] | None = None, report: Report = _ignore
    ) -> None:
        """The operators may hold the sizes of `family`, whose shapes are those of the first inputs."""
        self.graph, self.name, self._family, self._report = graph, name, family, report
        self._graph_at = Template(graph).at if family else None
        self.plans = PlanCache(report)

    def graph_for(self, types: Sequence[ArrayType]) -> Graph:
        if self._family is None or self._graph_at is None:
            return self.graph
        return self._graph_at(*self._family.variables_of(tuple(type.shape for type in types)))

    def __call__(
        self,
        inputs: Sequence[Tensor],
        kind: type[Tensor],
        ctx: Context,
        rest: StaticInputs = _NO_STATIC_INPUTS,
    ) -> list[Any]:
        """The outputs for `inputs` followed by `rest`, as arrays of class `kind` on `ctx`."""
        if state.detects_anomalies:
            return self.interpret([*inputs, *rest.tensors], kind, ctx)
        types = tuple([tensor.type for tensor in inputs])
        arrays = [tensor._array for tensor in inputs] + rest.arrays
        inputs = [*inputs, *rest.tensors]
        if has_used_gpu():
            require_device(self.name, inputs, ctx)
        recording = state.recording
        tracked = tuple([p for p, tensor in enumerate(inputs) if link_of(tensor)]) if recording else ()
        timed_as = self.name if profiling.listener else None
        mode = (
            rest.types,
            tracked,
            recording,
            state.training,
            state.use_kernels,
            state.precision,
            state.skipped_passes,
            ctx,
            timed_as,
        )
        plan = self.plans.fixed.get(key := (types, mode)) or self.plans.evaluated.get(key)
        if plan is None:

            def compile(own: Sequence[ArrayType]) -> Plan:
                array_namespace(ctx)
                all_types = [*own, *(tensor.type for tensor in rest.tensors)]
                return Plan(self.graph_for(own), all_types, tracked, len(rest.tensors), ctx, timed_as)

            if (plan := self.plans.add(types, mode, compile, backend_for(ctx).has_loops)) is None:
                return self.interpret(inputs, kind, ctx)

        with activated(ctx):
            arrays = plan.run(inputs, arrays, rest)
        slots = plan.signature
        outputs = [
            kind(arrays[slot], ctx, type)
            for slot, type in zip(slots.outputs, plan.output_types, strict=False)
        ]
        if tracked and outputs:
            PlanEntry(plan, self.name, inputs, outputs, arrays)
        for position, slot in zip(plan.updated, slots.updates, strict=True):
            inputs[position]._write(arrays[slot])
        return outputs

    def interpret(self, inputs: Sequence[Tensor], kind: type[Tensor], ctx: Context) -> list[Any]:
        """The outputs, computed one operator at a time."""
        # A plan's results never share memory with its inputs or each other.
        graph = self.graph_for([tensor.type for tensor in inputs])
        return [Duplicate()(output) for output in replay(graph, inputs, kind, ctx)]

    def describe(self) -> str:
        """Each plan's optimized graphs, with the kernel chosen for every node."""
        return "\n\n".join(plan.describe() for plan in self.plans.plans())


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


class SegmentedGraph(CompiledGraph):
    """A graph with shapes that depend on values: compiled parts, between operators that run by themselves."""

    @cached_property
    def _parts(self) -> list[tuple[list[Value], list[Value], CompiledGraph | Op]]:
        """The inputs, the outputs and the function of each."""
        runs: list[list[Node]] = []
        for node in self.graph.nodes:
            if not runs or _has_dynamic_shape(node) or _has_dynamic_shape(runs[-1][0]):
                runs.append([])
            runs[-1].append(node)
        parts: list[tuple[list[Value], list[Value], CompiledGraph | Op]] = []
        needed = set(self.graph.outputs)
        for nodes in reversed(runs):
            if (op := nodes[0].op) and op.has_dynamic_shape:
                parts.append((list(nodes[0].inputs), nodes[0].outputs, op))
            else:
                outputs = [value for node in nodes for value in node.outputs if value in needed]
                inputs, graph = subgraph(nodes, outputs)
                parts.append((inputs, outputs, CompiledGraph(graph, self.name, report=self._report)))
            needed.update(parts[-1][0])
        return parts[::-1]

    def __call__(
        self,
        inputs: Sequence[Tensor],
        kind: type[Tensor],
        ctx: Context,
        rest: StaticInputs = _NO_STATIC_INPUTS,
    ) -> list[Any]:
        known = dict(zip(map(Value, self.graph.inputs), [*inputs, *rest.tensors], strict=True))
        for arguments, outputs, part in self._parts:
            given = [known[value] for value in arguments]
            results = as_list(part(*given)) if isinstance(part, Op) else part(given, kind, ctx)
            known.update(zip(outputs, results, strict=True))
        return [known[value] if value.node.op else Duplicate()(known[value]) for value in self.graph.outputs]

    def describe(self) -> str:
        parts = (part for _, _, part in self._parts)
        return "\n\n".join(
            f"{part!r}  # by itself" if isinstance(part, Op) else part.describe() for part in parts
        )


class PreparedGraph(CompiledGraph):
    """A graph with imported int8 layers: the rest of it is compiled, and gets their weights ready made."""

    def __init__(
        self, graph: Graph, name: str, inputs: Iterable[Operand], family: Family[Any] | None, report: Report
    ) -> None:
        super().__init__(graph, name, family, report)
        self._weights = PreparedWeights(graph)
        self._rest = callable_graph(self._weights.graph, name, inputs, family, report)
        self.plans = self._rest.plans

    def __call__(
        self,
        inputs: Sequence[Tensor],
        kind: type[Tensor],
        ctx: Context,
        rest: StaticInputs = _NO_STATIC_INPUTS,
    ) -> list[Any]:
        return self._rest(inputs, kind, ctx, self._weights.extend(inputs, rest, ctx))

    def describe(self) -> str:
        return self._rest.describe()


def callable_graph(
    graph: Graph,
    name: str,
    inputs: Iterable[Operand] = (),
    family: Family[Any] | None = None,
    report: Report = _ignore,
) -> CompiledGraph:
    """The graph as a function of arrays: compiled, unless it holds an opaque operator or a sparse array.

    `inputs` are examples of what it will be called on.
    """
    if any(map(has_weights_to_prepare, graph.nodes)):
        return PreparedGraph(graph, name, inputs, family, report)
    is_plain = not any(_fits_no_plan(node.op) for node in graph.nodes)
    is_dense = not any(operand._is_sparse for operand in inputs)
    compiled = SegmentedGraph if any(map(_has_dynamic_shape, graph.nodes)) else CompiledGraph
    return (compiled if is_plain and is_dense else InterpretedGraph)(graph, name, family, report)


def _fits_no_plan(op: Op | None) -> bool:
    stype = op.stype if isinstance(op, CastStorage) else op.forward_stype if isinstance(op, Dot) else None
    return isinstance(op, Opaque) or stype not in (None, "default")


def _has_dynamic_shape(node: Node) -> bool:
    return node.op is not None and node.op.has_dynamic_shape
