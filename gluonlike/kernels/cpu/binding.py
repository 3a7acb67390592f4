"""How a CPU kernel claims an operator and adds its launches to a program."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from gluonlike.core.context import Context
from gluonlike.core.kernel import KERNELS, Runner
from gluonlike.core.memory import allocate
from gluonlike.core.op import Op
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import FLOAT32, Array, ArrayType
from gluonlike.kernels.jit.buffers import Address, Buffer
from gluonlike.kernels.jit.program import Located, Program, ProgramBuilder

Bind: TypeAlias = Callable[[ProgramBuilder, Any, Sequence[Located], Sequence[Located]], None]
"""`bind(program, op, inputs, outputs)`. No array is empty."""
Predicate: TypeAlias = Callable[[Any, Sequence[ArrayType]], bool]

SMALL = 1 << 15
"""An eager call on fewer elements than this is over before a kernel would be worth compiling."""


def all_float32(op: Op, types: Sequence[ArrayType]) -> bool:
    return all(type.dtype == FLOAT32 for type in types)


@dataclass
class CpuKernel:
    name: str
    bind: Bind
    when: Predicate
    eager_from: int

    def accepts(self, op: Op, types: Sequence[ArrayType], ctx: Context) -> bool:
        if not (ctx.is_host and self.when(op, types)):
            return False
        return all(type.size for type in (*types, *op.result_types(types)))

    def runner(self, op: Op, types: Sequence[ArrayType]) -> Runner | None:
        results = op.result_types(types)
        if max(type.size for type in (*types, *results)) < self.eager_from:
            return None
        builder = ProgramBuilder(len(types) + len(results), stable=len(types))
        places = in_slots([*types, *results])
        self.bind(builder, op, places[: len(types)], places[len(types) :])
        program = Program(builder)

        def run(inputs: Sequence[Tensor]) -> list[Array]:
            outputs = [allocate(type) for type in results]
            program.run([tensor._array for tensor in inputs] + outputs, inputs)
            return outputs

        return run


def implements(
    *operators: type[Op], when: Predicate = all_float32, eager_from: int = SMALL
) -> Callable[[Bind], Bind]:
    """Register the decorated function for these operators, wherever `when(op, input_types)` holds."""

    def register(bind: Bind) -> Bind:
        for operator in operators:
            KERNELS[operator].append(CpuKernel(bind.__name__.removeprefix("bind_"), bind, when, eager_from))
        return bind

    return register


def in_slots(types: Sequence[ArrayType], first: int = 0) -> list[Located]:
    """The arrays that a program's caller passes, from slot `first` on."""
    return [
        Located(Address(Buffer(type.nbytes, slot)), type) for slot, type in zip(itertools.count(first), types)
    ]


def ceil_div(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)
