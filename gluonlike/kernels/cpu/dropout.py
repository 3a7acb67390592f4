"""The dropout kernel. It generates the same mask as the reference."""

from collections.abc import Sequence

from gluonlike.core.types import FLOAT32
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import kernel
from gluonlike.kernels.cpu.llvm.values import Int, Pointer, Vector
from gluonlike.kernels.program import Argument, ProgramBuilder
from gluonlike.kernels.registry import ceil_div, implements
from gluonlike.kernels.view import View
from gluonlike.ops.nn.dropout import SeededDropout, random_bits

_PER_TASK = 1 << 14


@kernel
def drop(
    k: Builder, data: Pointer, seed: Pointer, out: Pointer, count: Int, threshold: Int, scale: Vector
) -> None:
    key = seed.load_int()
    keys = key.to_bits(k.lanes), (key >> 32).to_bits(k.lanes)
    first = k.task * _PER_TASK
    for position, mask in k.spans(first, (first + _PER_TASK).at_most(count)):
        stays = random_bits(k.lane_numbers() + position.to_bits(k.lanes), *keys) >> 8 >= threshold.to_bits(
            k.lanes
        )
        k.store(out + position, k.load(data + position, mask) * stays.select(scale, 0), mask)


@implements(
    SeededDropout, on="cpu", when=lambda op, types, backend: types[0].dtype == FLOAT32, eager_from=1 << 10
)
def bind_dropout(
    program: ProgramBuilder, op: SeededDropout, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    count = outputs[0].type.size
    arguments: Sequence[Argument] = (
        *(array.address for array in (*inputs, *outputs)),
        count,
        op.threshold,
        op.scale,
    )
    program.launch(drop.variant(), *arguments, tasks=ceil_div(count, _PER_TASK), work=count)
