"""The kernel registry: which kernel implements an operator, and which take a fused epilogue."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from gluonlike.core.context import Context
from gluonlike.core.devices import activated
from gluonlike.core.dispatch import KERNELS, Runner
from gluonlike.core.op import Op
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import Array, ArrayType, Shape
from gluonlike.kernels.backend import Backend, backend_for
from gluonlike.kernels.buffers import Address, Buffer
from gluonlike.kernels.derived import derived_arrays
from gluonlike.kernels.expression import Formula, record
from gluonlike.kernels.geometry import as_image
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.view import View, merge_axes

Bind: TypeAlias = Callable[[ProgramBuilder, Any, Sequence[View], Sequence[View]], None]
"""`bind(program, op, inputs, outputs)`. No array is empty."""
Predicate: TypeAlias = Callable[[Any, Sequence[ArrayType], Backend], bool]
Devices: TypeAlias = Literal["cpu", "gpu", "all"]

SMALL = 1 << 15
"""On the host, an eager call on fewer elements than this is over before a kernel is worth compiling."""


def _all_generated(op: Op, types: Sequence[ArrayType], backend: Backend) -> bool:
    """Whether every input has an element type that the back end generates code for."""
    return all(type.dtype in backend.dtypes for type in types)


@dataclass
class Binding:
    name: str
    bind: Bind
    on: Devices
    when: Predicate
    eager_from: int

    def accepts(self, op: Op, types: Sequence[ArrayType], ctx: Context) -> bool:
        backend = backend_for(ctx)
        if self.on not in (backend.name, "all") or not self.when(op, types, backend):
            return False
        return all(type.size for type in (*types, *op.result_types(types)))

    def runner(self, op: Op, types: Sequence[ArrayType], ctx: Context) -> Runner | None:
        results, backend = op.result_types(types), backend_for(ctx)
        if ctx.is_host and max(type.size for type in (*types, *results)) < self.eager_from:
            return None
        builder = backend.builder(len(types) + len(results), stable=len(types))
        places = in_slots([*types, *results])
        with activated(ctx):  # What is launched depends on the device.
            self.bind(builder, op, places[: len(types)], places[len(types) :])
            program, allocate = backend.link(builder), backend.allocate
        cached = builder.cached

        def run(inputs: Sequence[Tensor]) -> list[Array]:
            outputs = [allocate(type) for type in results]
            arrays = [tensor._array for tensor in inputs] + outputs
            program.run(arrays + derived_arrays(cached, inputs, allocate) if cached else arrays)
            return outputs

        return run


def implements(
    *operators: type[Op], on: Devices, when: Predicate = _all_generated, eager_from: int = SMALL
) -> Callable[[Bind], Bind]:
    """Register the decorated function for these operators, wherever `when(op, types, backend)` holds."""

    def register(bind: Bind) -> Bind:
        for operator in operators:
            KERNELS[operator].append(Binding(bind.__name__.removeprefix("bind_"), bind, on, when, eager_from))
        return bind

    return register


def in_slots(types: Sequence[ArrayType], first: int = 0) -> list[View]:
    """The arrays that a program's caller passes, from slot `first` on."""
    return [
        View.of(Address(Buffer(type.nbytes, slot), 0, type.dtype), type)
        for slot, type in zip(itertools.count(first), types)
    ]


def ceil_div(numerator: int, denominator: int) -> int:
    return (numerator + denominator - 1) // denominator


PLAIN = record(lambda m, result: result, inputs=1)
WITH_ADDEND = record(lambda m, result, addend: result + addend, inputs=2)


class Epilogue(NamedTuple):
    """`writes = formula(*gates of the operator's result, *reads)`, over `domain`."""

    formula: Formula
    reads: Sequence[View]
    writes: Sequence[View]
    domain: Shape

    def matrices(self) -> tuple[list[View], list[View]]:
        """The reads and the writes, with all axes but the last as one."""
        reads, writes = (
            [as_matrix(array, self.domain) for array in arrays] for arrays in (self.reads, self.writes)
        )
        return reads, writes

    def images(self) -> list[View]:
        """The reads and then the writes, as images of the whole domain."""
        return [as_image(array, self.domain) for array in (*self.reads, *self.writes)]


def collapses(array: View, domain: Shape) -> bool:
    return len(merge_axes(domain, [array], keep_last=True)[0]) == 2


def as_matrix(array: View, domain: Shape) -> View:
    (_, columns), (strides,) = merge_axes(domain, [array], keep_last=True)
    return View(array.address, (math.prod(domain[:-1]), columns), strides)


Launch: TypeAlias = Callable[[ProgramBuilder, Any, Sequence[View], Epilogue], None]

PRODUCERS: dict[type[Op], Launch] = {}
"""The operators whose kernels take a fused epilogue. Only CPU kernels do."""


def produces(
    operator: type[Op], on: Devices, eager_from: int, when: Predicate = _all_generated
) -> Callable[[Launch], Launch]:
    """Register `launch(program, op, inputs, epilogue)` as the operator's kernel, alone and fused."""

    def register(launch: Launch) -> Launch:
        def bind(program: ProgramBuilder, op: Op, inputs: Sequence[View], outputs: Sequence[View]) -> None:
            launch(program, op, inputs, Epilogue(PLAIN, [], [outputs[0]], outputs[0].type.shape))

        bind.__name__ = launch.__name__.removeprefix("launch_")
        implements(operator, on=on, when=when, eager_from=eager_from)(bind)
        if on != "gpu":
            PRODUCERS[operator] = launch
        return launch

    return register
