"""Resizing a part of an image. Random crops seldom repeat, so one program serves all their sizes."""

import functools
from collections.abc import Callable, Hashable, Sequence

from gluonlike.core.context import Context
from gluonlike.core.dispatch import KERNELS, Runner
from gluonlike.core.memory import allocate
from gluonlike.core.op import Op
from gluonlike.core.sizes.quantities import SizeScope
from gluonlike.core.sizes.templates import guard_function
from gluonlike.core.tensor import Tensor
from gluonlike.core.types import Array, ArrayType
from gluonlike.kernels.backend import backend_for
from gluonlike.kernels.cpu.image.pixels import EAGER_FROM
from gluonlike.kernels.cpu.image.resampling import as_batch, is_bytes_or_floats, launch_like_opencv
from gluonlike.kernels.cpu.llvm.target import current_target
from gluonlike.kernels.cpu.program import Program
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import Binding, in_slots
from gluonlike.kernels.view import View
from gluonlike.ops.image.geometry import ResizedCrop


def bind_resized_crop(
    program: ProgramBuilder, op: ResizedCrop, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    x, y, width, height = op.box
    part = as_batch(inputs[0]).narrow(1, y, height).narrow(2, x, width)
    launch_like_opencv(program, op.resampling, part, outputs[0])


@functools.lru_cache(maxsize=64)
def _programs(*fixed: Hashable) -> list[tuple[Callable[..., bool], Program]]:
    """Those that differ only in their guards, each after its own."""
    return []


def _program_for(op: ResizedCrop, data: ArrayType, ctx: Context) -> Program:
    """Bound once with symbolic sizes, as a plan is, and only evaluated for these."""
    *batch, height, width, channels = data.shape
    numbers = height, width, *op.box, *op.size
    programs = _programs(current_target(), data.dtype, *batch, channels, op.interp)
    for holds, program in programs:
        if holds(*numbers):
            return program.at(numbers)
    scope, builder = SizeScope(), backend_for(ctx).builder(2)
    height, width, *sizes = [scope.variable(number) for number in numbers]
    op, data = (
        ResizedCrop(tuple(sizes[:4]), tuple(sizes[4:]), op.interp),
        data.with_shape(*batch, height, width, channels),
    )
    image, out = in_slots([data, op.infer(data)])
    bind_resized_crop(builder, op, [image], [out])
    program = Program(builder)
    programs.append((guard_function(scope), program))
    return program.at(numbers)


class _CropBinding(Binding):
    def runner(self, op: Op, types: Sequence[ArrayType], ctx: Context) -> Runner | None:
        assert isinstance(op, ResizedCrop)
        result = op.resampling.infer(types[0])
        if max(types[0].size, result.size) < self.eager_from:
            return None
        program = _program_for(op, types[0], ctx)

        def run(inputs: Sequence[Tensor]) -> list[Array]:
            program.run([inputs[0]._array, out := allocate(result)])
            return [out]

        return run


KERNELS[ResizedCrop].append(
    _CropBinding("resized_crop", bind_resized_crop, "cpu", is_bytes_or_floats, EAGER_FROM)
)
