"""Calling a graph."""

from collections.abc import Sequence
from typing import Any

from gluonlike.compiler.bundle import StaticInputs
from gluonlike.compiler.plan import Plan
from gluonlike.compiler.recording import PlanEntry
from gluonlike.core import profiling
from gluonlike.core.context import Context, array_namespace
from gluonlike.core.devices import activated, has_used_gpu
from gluonlike.core.dispatch import require_device
from gluonlike.core.graph import Graph
from gluonlike.core.lru import LRUCache
from gluonlike.core.replay import replay
from gluonlike.core.state import state
from gluonlike.core.tape import link_of
from gluonlike.core.tensor import Tensor
from gluonlike.ops.assignment import Duplicate

PLAN_LIMIT = 64
"""Plans per graph."""

_NO_STATIC_INPUTS = StaticInputs()


class CompiledGraph:
    """A graph that can be called on arrays of any fitting types, in any mode, from any thread."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph = graph
        self.name = name
        self._plans: LRUCache[Plan] = LRUCache(PLAN_LIMIT)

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
        types = tuple([tensor.type for tensor in inputs]), rest.types
        arrays = [tensor._array for tensor in inputs] + rest.arrays
        inputs = [*inputs, *rest.tensors]
        if has_used_gpu():
            require_device(self.name, inputs, ctx)
        recording = state.recording
        tracked = tuple([p for p, tensor in enumerate(inputs) if link_of(tensor)]) if recording else ()
        timed_as = self.name if profiling.listener else None
        key = (
            types,
            tracked,
            recording,
            state.training,
            state.use_kernels,
            state.skipped_passes,
            ctx,
            timed_as,
        )
        plan = self._plans.get(key)
        if plan is None:
            array_namespace(ctx)
            plan = Plan(
                self.graph, [tensor.type for tensor in inputs], tracked, len(rest.tensors), ctx, timed_as
            )
            self._plans.put(key, plan)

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
        return [Duplicate()(output) for output in replay(self.graph, inputs, kind, ctx)]

    def describe(self) -> str:
        """Each plan's optimized graphs, with the kernel chosen for every node."""
        return "\n\n".join(plan.describe() for plan in self._plans.values())
