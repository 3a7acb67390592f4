"""Copies in which no axis is contiguous on both sides, as when pixels are shuffled into channels."""

import math
import operator

from gluonlike.core.sizes import example_of
from gluonlike.kernels.cpu.gemm.task import share
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, kernel
from gluonlike.kernels.cpu.llvm.values import Int, Pointer
from gluonlike.kernels.cpu.loops import tasks_for
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.view import View, merge_axes


@kernel
def copy_strided(
    k: Builder,
    source: Pointer,
    target: Pointer,
    planes: Int,
    tasks: Int,
    rest: Arguments,
    *,
    element: str,
    ndim: int,
) -> None:
    """Only a whole plane, of the last two axes, takes divisions to find."""
    (*sizes, rows, columns), *strides = ([rest.integer() for _ in range(ndim)] for _ in range(3))
    for plane in k.range(*share(planes, k.task, tasks)):
        indices = [plane]
        for size in reversed(sizes[1:]):
            indices[:1] = indices[0] // size, indices[0] % size
        for row in k.range(0, rows):
            first, into = (
                pointer.of(element) + sum(map(operator.mul, [*indices, row], steps))
                for pointer, steps in zip((source, target), strides, strict=True)
            )
            for column in k.range(0, columns):
                (into + column * strides[1][-1]).store_float(k.broadcast(first + column * strides[0][-1]))


def is_scattered(source: View, destination: View) -> bool:
    """Whether a loop over rows would move one element in each, and divide to find it."""
    shape, _ = merge_axes(destination.shape, [source, destination], keep_last=False)
    return len(shape) > 3 and type(shape[-1]) is int and shape[-1] == 1


def launch_strided_copy(program: ProgramBuilder, source: View, destination: View) -> None:
    shape, strides = merge_axes(destination.shape, [source, destination], keep_last=False)
    *outer, rows, columns = range(len(shape) - 1)
    order = [*outer, *sorted((rows, columns), key=lambda axis: example_of(shape[axis]))]
    planes, work = math.prod(shape[axis] for axis in outer), 2 * math.prod(shape)
    variant = copy_strided.variant(element=source.address.dtype.name, ndim=len(order))
    numbers, tasks = [each[axis] for each in (shape, *strides) for axis in order], tasks_for(work, 2)
    program.launch(
        variant, source.address, destination.address, planes, tasks, *numbers, tasks=tasks, work=work
    )
