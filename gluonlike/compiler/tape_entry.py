"""A compiled call on the tape."""

from collections.abc import Sequence
from typing import Any

from gluonlike.compiler.plan import Plan
from gluonlike.core.devices import activated
from gluonlike.core.replay import replay
from gluonlike.core.tape import Entry, Unavailable, overwritten
from gluonlike.core.tensor import Kept, Storage, Tensor
from gluonlike.core.types import Array
from gluonlike.errors import AutogradError
from gluonlike.ops.tensor.gather import RowGradient


class PlanEntry(Entry):
    def __init__(
        self, plan: Plan, name: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor], arrays: list[Array]
    ) -> None:
        super().__init__(inputs, outputs)
        self._plan, self._name, self._kind = plan, name, type(outputs[0])
        self._inputs, self._arrays = list(inputs), arrays
        self._versions: dict[int, tuple[Storage, int]] = {}
        self._kept: list[Kept | None] = []
        for slot, tensor in enumerate(inputs):
            storage = tensor._storage
            self._versions[slot] = storage, storage.version
            self._kept.append(storage.keep())
        for slot in plan.updated:  # Or every step would copy the running statistics.
            self._kept[slot] = None
        for slot, tensor, sources in zip(plan.signature.outputs, outputs, plan.sources, strict=True):
            if not sources:
                tensor._link = None
            if slot in plan.saved_slots:
                self._versions[slot] = tensor._storage, 0
            else:
                arrays[slot] = None

    def title(self) -> str:
        return f"the compiled graph {self._name!r}"

    def sources(self, output: int) -> Sequence[int]:
        return self._plan.sources[output]

    def pullback(
        self, grads: Sequence[Any], wanted: Sequence[bool], destinations: Sequence[Tensor | None]
    ) -> list[Any]:
        self._recover_parameters()
        heads = tuple([index for index, grad in enumerate(grads) if grad is not None])
        backward = self._plan.backward(
            heads, tuple([position for position, needed in enumerate(wanted) if needed])
        )
        for slot in backward.reads:
            if self._was_overwritten(slot):
                self._restore(slot)
        results: list[Any] = [None] * len(wanted)
        arrays = self._arrays + [grads[head]._array for head in heads]
        with activated(self._plan.ctx):
            for position in backward.reached:
                result = destinations[position]
                if result is None:
                    type = self._inputs[position].type
                    result = self._kind(self._plan.backend.allocate(type), self._plan.ctx, type)
                results[position] = result
                arrays.append(result._array)
            for position, types in backward.by_rows.items():
                parts = [
                    self._kind(self._plan.backend.allocate(type), self._plan.ctx, type) for type in types
                ]
                results[position] = RowGradient(*parts)
                arrays += [part._array for part in parts]
            try:
                backward.program.run(arrays)
            finally:
                for position in backward.reached:
                    results[position]._storage.mark_written()
        return results

    def recompute(self) -> list[Tensor]:
        self._recover_parameters()
        operands = [
            Unavailable(tensor.type, overwritten(self._name, tensor.shape))
            if self._was_overwritten(slot)
            else tensor._alias(parent)
            for slot, (tensor, parent) in enumerate(zip(self._inputs, self.parents, strict=True))
        ]
        graph, seeds = self._plan.results, self._arrays[self._plan.signature.seeds]
        for node in graph.inputs[len(operands) :]:
            count = node.outputs[0].type.size
            operands.append(self._kind(seeds[:count], self._plan.ctx))
            seeds = seeds[count:]
        return replay(graph, operands, self._kind, self._plan.ctx)

    def release(self) -> None:
        super().release()
        self._inputs, self._arrays, self._versions, self._kept = [], [], {}, []

    def _recover_parameters(self) -> None:
        """For each that was written to since, take the values that this call used."""
        for slot, kept in enumerate(self._kept):
            if kept and kept.copy is not None and (used := self._inputs[slot]._as_kept(kept)) is not None:
                self._inputs[slot], self._arrays[slot], self._kept[slot] = used, used._array, None
                del self._versions[slot]

    def _restore(self, slot: int) -> None:
        """Compute an overwritten output again. It may share memory with a saved value only when compiled."""
        slots = self._plan.signature
        changed = sum(1 << position for position in slots.inputs if self._was_overwritten(position))
        if slot in slots.inputs or self._plan.input_masks[slots.outputs.index(slot)] & changed:
            raise AutogradError(overwritten(self._name, self._arrays[slot].shape))
        arrays, seeds = [self._arrays[position] for position in slots.inputs], self._arrays[slots.seeds]
        with activated(self._plan.ctx):
            self._arrays[slot] = self._plan.run(self._inputs, arrays, seeds=seeds)[slot]
        del self._versions[slot]

    def _was_overwritten(self, slot: int) -> bool:
        return slot in self._versions and self._versions[slot][0].version != self._versions[slot][1]
