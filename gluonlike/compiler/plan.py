"""A compiled graph: a forward program, and backward ones on demand.

A plan is for one set of input types. If those have symbolic sizes, `at` gives the plan for each member of
the family, by evaluating what depends on them.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gluonlike.compiler import pipeline
from gluonlike.compiler.debug import TimedProgram, listing
from gluonlike.compiler.differentiate import Backward, dependencies, differentiate
from gluonlike.compiler.lower import Lowering, root_of, small_functions_of
from gluonlike.compiler.specialize import specialize
from gluonlike.compiler.static_inputs import StaticInputs
from gluonlike.core import rng
from gluonlike.core.context import Context
from gluonlike.core.graph import Graph, Value
from gluonlike.core.sizes import Template
from gluonlike.core.sizes.families import Family, Variables
from gluonlike.core.state import override, state
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import INT64, Array, ArrayType
from gluonlike.kernels.backend import Runnable, backend_for
from gluonlike.kernels.buffers import Address, aligned
from gluonlike.kernels.derived import derived_arrays
from gluonlike.kernels.program import BYTE, ProgramBuilder
from gluonlike.kernels.registry import in_slots
from gluonlike.support.collector import collector_paused
from gluonlike.support.locks import ForkSafeLock

_NOTHING = np.empty(0, BYTE)


class Signature(NamedTuple):
    """The slots of a forward program: the positions of the arrays that it is run on."""

    inputs: range
    seeds: int
    outputs: range
    updates: range
    """The new values of inputs such as running statistics."""
    residuals: int
    """One buffer with all that backward reads. It belongs to the call, so calls can overlap freely."""
    folded: int
    """In prediction, one buffer with small functions of the parameters alone, such as BatchNorm's scale
    and shift. A setup program fills it once per change of a parameter."""

    @classmethod
    def of(cls, inputs: int, outputs: int, updates: int) -> "Signature":
        middle = inputs + 1 + outputs
        end = middle + updates
        return cls(range(inputs), inputs, range(inputs + 1, middle), range(middle, end), end, end + 1)

    @property
    def size(self) -> int:
        return self.folded + 1


class BackwardProgram(NamedTuple):
    """Runs over the forward slots, then the gradients of the heads, then those of `reached` and `by_rows`."""

    program: Runnable
    reached: list[int]
    by_rows: dict[int, list[ArrayType]]
    """The inputs that get a `RowGradient`, with the types of its two arrays."""
    reads: list[int]
    """The forward slots whose contents it needs."""
    listing: Callable[[], str]


class Plan:
    @collector_paused()
    def __init__(
        self,
        graph: Graph,
        types: Sequence[ArrayType],
        tracked: Sequence[int],
        static_count: int,
        ctx: Context,
        timed_as: str | None = None,
    ) -> None:
        """`tracked` inputs may be asked for a gradient. The last `static_count` inputs are `StaticInputs`.

        With `timed_as`, the programs report to the profiler under that name.
        """
        self.ctx = ctx
        self._timed_as, self._timed = timed_as, timed_as is not None
        self.backend = backend_for(ctx)
        self._skipped, self._use_kernels = pipeline.skipped_passes(), state.use_kernels
        specialized, self._seeds, self.updated = specialize(graph, types, ctx)
        self.signature = Signature.of(len(types), len(graph.outputs), len(self.updated))
        self._results = Graph(specialized.inputs, specialized.outputs[: len(graph.outputs)])
        masks = dependencies(self._results)
        self.input_masks = [masks[value.node] for value in self._results.outputs]
        """For each output, a bit for each input that it depends on."""
        self.sources = [[p for p in tracked if mask >> p & 1] for mask in self.input_masks]
        """For each output, the tracked inputs that it depends on."""
        self.output_types = [value.type for value in specialized.outputs]
        self._graph = pipeline.run_passes(specialized, pipeline.early_passes(ctx), self._skipped)
        self._backward: dict[tuple[tuple[int, ...], tuple[int, ...]], BackwardProgram] = {}
        # Weights that are being trained change before any cache could pay.
        self._is_prediction = not any(self.sources)
        self._static = (
            specialized.inputs[len(types) - static_count : len(types)] if self._is_prediction else []
        )
        self._folded: list[tuple[object, Array]] = [(None, None)]  # In a list, for a family to share.
        self._member_of: tuple[Family[Plan], Variables] | None = None
        self._lock = ForkSafeLock()
        heads = tuple(index for index, sources in enumerate(self.sources) if sources)
        backward = differentiate(self._graph, heads, tracked, ctx) if heads else None
        self._derivatives = {(heads, tuple(tracked)): backward} if backward else {}
        """The backward graph that is likely to be asked for, until it is compiled."""
        self._compile_forward(types, backward.residuals if backward else [])

    def at(self, family: Family["Plan"], variables: Variables) -> "Plan":
        plan = object.__new__(Plan)
        plan.__dict__ = self.__dict__.copy()
        plan.output_types, plan._residuals_type, plan._seeds = self._types_at(*variables)
        plan._forward, plan._backward, plan._member_of = self._forward.at(variables), {}, (family, variables)
        return plan

    @property
    def results(self) -> Graph:
        """The graph before any pass and without its updates, for computing the results again."""
        return Template(self._results).at(*self._member_of[1]) if self._member_of else self._results

    def run(
        self,
        inputs: Sequence[Tensor],
        arrays: list[Array],
        static: StaticInputs | None = None,
        seeds: Array | None = None,
        into: Sequence[Array] = (),
    ) -> list[Array]:
        """Extend the inputs' `arrays` to every forward slot. `seeds` repeats an earlier run's randomness.

        The outputs are new arrays, unless they go `into` given ones.
        """
        if seeds is None:
            seeds = self._new_seeds() if self._seeds else _NOTHING
        arrays.append(seeds)
        arrays += into or map(self.backend.allocate, self.output_types)
        varies = self._member_of is not None  # A block of just this size may never be wanted again.
        arrays.append(
            self.backend.allocate(self._residuals_type, varies) if self._has_residuals else _NOTHING
        )
        arrays.append(self._fold(static, self._setup, arrays) if self._setup and static else _NOTHING)
        slots = len(arrays)  # Copying the list would visit every parameter.
        if self._cached:
            arrays += self._derived(inputs, static)
        self._forward.run(arrays)
        del arrays[slots:]
        return arrays

    def backward(self, heads: tuple[int, ...], wanted: tuple[int, ...]) -> BackwardProgram:
        if (heads, wanted) not in self._backward:
            with self._lock, override(use_kernels=self._use_kernels):
                self._backward[heads, wanted] = self._new_backward(heads, wanted)
        return self._backward[heads, wanted]

    def describe(self) -> str:
        return "\n\n".join([self._listing(), *(backward.listing() for backward in self._backward.values())])

    @collector_paused()
    def _new_backward(self, heads: tuple[int, ...], wanted: tuple[int, ...]) -> BackwardProgram:
        if self._member_of is None:
            derivative = self._derivatives.pop((heads, wanted), None)
            derivative = derivative or differentiate(self._graph, heads, wanted, self.ctx)
            return self._compile_backward(derivative, self._residuals, heads)
        family, variables = self._member_of
        if (heads, wanted) not in (general := family.compiled._backward):
            with contextlib.suppress(Exception):  # Then plain numbers get the last word.
                general[heads, wanted] = family.compiled._new_backward(heads, wanted)
        if (heads, wanted) in general and family.holds(variables):
            program, reached, by_rows, reads, text = general[heads, wanted]
            by_rows = by_rows and Template(by_rows).at(*variables)
            return BackwardProgram(program.at(variables), reached, by_rows, reads, text)
        # The backward program added guards that this call, which has run already, does not pass.
        graph, addresses = Template((self._graph, list(self._residuals.values()))).at(*variables)
        twins = dict(
            zip([*self._graph.inputs, *self._graph.nodes], [*graph.inputs, *graph.nodes], strict=True)
        )
        values = (Value(twins[node], position) for node, position in self._residuals)
        derivative = differentiate(graph, heads, wanted, self.ctx)
        return self._compile_backward(derivative, dict(zip(values, addresses, strict=True)), heads)

    def _new_seeds(self) -> Array:
        return self.backend.upload(np.array([rng.next_key() for _ in range(self._seeds)], INT64))

    def _derived(self, inputs: Sequence[Tensor], static: StaticInputs | None) -> list[Array]:
        version = static.version() if static and self._derives_from_static else None
        return derived_arrays(self._cached, inputs, self.backend.allocate, version)

    def _fold(self, static: StaticInputs, setup: Runnable, arrays: list[Array]) -> Array:
        version, (known, folded) = static.version(), self._folded[0]
        if version is not known:
            folded = self.backend.allocate(self._folded_type)
            setup.run([*arrays, folded])
            self._folded[0] = version, folded
        return folded

    def _compile_forward(self, types: Sequence[ArrayType], residuals: Sequence[Value]) -> None:
        count = len(self.output_types)
        graph = self._optimize(Graph(self._graph.inputs, [*self._graph.outputs, *residuals]))
        buffer, signature = ArrayType(()), self.signature
        slots = [array.address for array in in_slots([*types, buffer, *self.output_types, buffer, buffer])]
        inputs = [slots[slot] for slot in signature.inputs]
        sizes = [Value(node).type.nbytes for node in graph.inputs[len(types) :]]
        inputs += map(slots[signature.seeds].plus_bytes, list(itertools.accumulate(sizes, initial=0))[:-1])
        outputs = [slots[slot] for slot in (*signature.outputs, *signature.updates)]

        placed: dict[Value, Address] = {}
        for value, address in zip(graph.outputs, outputs, strict=False):
            if root_of(value).type.size == value.type.size:
                placed.setdefault(root_of(value), address)
        static = (
            set() if "fold_parameters" in self._skipped else small_functions_of(self._static, graph, placed)
        )
        folded = (value for node in graph.nodes if node in static for value in node.outputs)
        others = len(placed)
        self._residuals_type = _pack(graph.outputs[count:], slots[signature.residuals], placed)
        self._has_residuals = len(placed) > others  # Even empty ones need a buffer on the right device.
        self._folded_type = _pack(folded, slots[signature.folded], placed)

        builder = self.backend.builder(len(slots), stable=len(types) if self._is_prediction else 0)
        setup = self.backend.builder(len(slots))
        lowering = Lowering(
            builder, graph, inputs, self.ctx, placed, dict.fromkeys(static, setup), self._timed
        )
        self._setup = self._link(setup, "setup") if setup.launches else None
        for value, address in zip(graph.outputs, outputs, strict=False):
            lowering.deliver(value, address)
        self._forward, self._cached = self._link(builder, "forward"), builder.cached
        self._derives_from_static = all(
            each.source >= len(types) - len(self._static) for each in self._cached
        )
        self._residuals = {
            old: lowering.addresses[new].resolved()
            for old, new in zip(residuals, graph.outputs[count:], strict=True)
        }
        self.saved_slots = _slots_of(self._residuals.values())
        self._types_at = Template((self.output_types, self._residuals_type, self._seeds)).at
        self._listing = functools.partial(listing, "forward", graph, lowering.choices)

    def _compile_backward(
        self, derivative: Backward, addresses: Mapping[Value, Address], heads: Sequence[int]
    ) -> BackwardProgram:
        graph, residuals, reached, by_rows = derivative
        saved = [addresses[value] for value in residuals]
        parts = [value.type for value in graph.outputs[len(reached) :]]
        row_types = {position: parts[2 * index : 2 * index + 2] for index, position in enumerate(by_rows)}
        graph = self._optimize(graph)
        types = [*(self.output_types[head] for head in heads), *(value.type for value in graph.outputs)]
        slots = [array.address for array in in_slots(types, self.signature.size)]
        builder = self.backend.builder(self.signature.size + len(slots))
        lowering = Lowering(
            builder,
            graph,
            [*slots[: len(heads)], *saved],
            self.ctx,
            timed=self._timed,
        )
        for value, address in zip(graph.outputs, slots[len(heads) :], strict=True):
            lowering.deliver(value, address)
        text = functools.partial(listing, "backward", graph, lowering.choices)
        return BackwardProgram(self._link(builder, "backward"), reached, row_types, _slots_of(saved), text)

    def _optimize(self, graph: Graph) -> Graph:
        passes = [
            *pipeline.AFTER_DIFFERENTIATION,
            *(pipeline.kernel_passes(self.backend) if self._use_kernels else ()),
        ]
        return pipeline.run_passes(graph, passes, self._skipped)

    def _link(self, builder: ProgramBuilder, role: str) -> Runnable:
        program = self.backend.link(builder, reuse_buffers="reuse_buffers" not in self._skipped)
        return TimedProgram(program, f"{self._timed_as} {role}") if self._timed else program


def _slots_of(addresses: Iterable[Address]) -> list[int]:
    return sorted({address.buffer.slot for address in addresses if address.buffer.slot is not None})


def _pack(values: Iterable[Value], start: Address, placed: dict[Value, Address]) -> ArrayType:
    """Place the values that have no address yet one after another. Returns the type of their buffer."""
    size = 0
    for root in map(root_of, values):
        if root.node.op and root not in placed:
            placed[root] = start.plus_bytes(size)
            size += aligned(root.type.nbytes)
    return ArrayType((size,), BYTE)
