"""Depthwise convolution, and grouped convolution with groups so small that a vector spans several.

It runs along the channels, as pooling does. Weights are arranged as (taps, group size, channels): for each
tap, what every output channel takes from the first, second, ... input channel of its own group.
"""

import math
import operator

from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, kernel
from gluonlike.kernels.cpu.llvm.target import current_target
from gluonlike.kernels.cpu.llvm.values import Int, Pointer
from gluonlike.kernels.cpu.windows import WindowLoop, launch_windows, members
from gluonlike.kernels.geometry import Geometry
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import PLAIN, Epilogue, ceil_div
from gluonlike.kernels.view import View

_MOST_PARTS = 32
_SUMS = 4


def applies(groups: int, weights: View) -> bool:
    filters, size = weights.type.shape[:2]
    lanes = current_target().lanes
    return filters == groups * size and size < lanes and lanes % size == 0 and (groups > 1 or size == 1)


def _arranged(weights: View, address: Address, transposed: bool = False) -> View:
    """The stored weights, seen in the order that the kernels use."""
    filters, size, *kernel = weights.type.shape
    stored = View.contiguous(address, filters // size, size, size, math.prod(kernel))
    return stored.permute((3, 1, 0, 2) if transposed else (3, 2, 0, 1))


def rows_of_taps(program: ProgramBuilder, weights: View, transposed: bool = False) -> Address:
    """The weights as float32, in that order."""

    def fill(program: ProgramBuilder, source: Address, destination: Address) -> None:
        arranged = _arranged(weights, source._replace(dtype=weights.type.dtype), transposed)
        program.backend.copy(program, arranged, View.contiguous(destination, *arranged.shape))

    return program.derive(weights.address, ("depthwise", weights.type, transposed), weights.type.size, fill)


def launch_depthwise(
    program: ProgramBuilder,
    image: View,
    weights: View,
    geometry: Geometry,
    epilogue: Epilogue,
    transposed: bool,
) -> None:
    rows = rows_of_taps(program, weights, transposed)
    launch_windows(program, "dot", image, geometry, epilogue, rows, transposed, group=weights.type.shape[1])


@kernel
def correlate(
    k: Builder,
    grad: Pointer,
    sums: Pointer,
    size: Int,
    lines_per_task: Int,
    rest: Arguments,
    *,
    unrolled: int | None,
    group: int,
) -> None:
    """Each task adds its pixels times their windows' gradients to its own copy of the weights' gradient."""
    walk = WindowLoop(k, rest, unrolled)
    strides = [rest.integer() for _ in range(4)]
    sums += k.task * size
    for position, mask in k.spans(0, size):
        k.store(sums + position, k.vector(0), mask)
    # Several taps at once where one has too few sums to keep the multiply-add units busy.
    together = max(count for count in range(1, max(1, _SUMS // group) + 1) if (unrolled or 1) % count == 0)
    for line in walk.lines(k.task * lines_per_task, lines_per_task):
        start = grad + sum(map(operator.mul, line.index, strides))
        for first in k.range(0, walk.taps, together):
            taps = [line.follow(first + number) for number in range(together)]
            for channel, mask in k.short_spans(0, walk.channels):
                totals = [[k.variable(k.vector(0)) for _ in range(group)] for _ in taps]
                for x in k.range(0, walk.counts[2]):
                    factor = k.load(start + (x * strides[3] + channel), mask)
                    for tap, row in zip(taps, totals, strict=True):
                        for member, total in zip(
                            members(k.load(tap(x).pixel + channel, mask), group), row, strict=True
                        ):
                            total.value = member.multiply_add(factor, total.value)
                for tap, row in zip(taps, totals, strict=True):
                    for number, total in enumerate(row):
                        home = sums + (tap(k.integer(0)).weight * group + walk.channels * number + channel)
                        k.store(home, k.load(home, mask) + total.value, mask)


def launch_weight_gradient(
    program: ProgramBuilder, image: View, grad: View, out: View, geometry: Geometry
) -> None:
    walk, unrolled = WindowLoop.arguments(program, image, geometry.windows(grad), geometry.kernel, 0)
    lines, size, group = math.prod(grad.shape[:3]), out.type.size, out.type.shape[1]
    lines_per_task = ceil_div(lines, _MOST_PARTS)
    tasks = ceil_div(lines, lines_per_task)
    parts, total = View.contiguous(program.scratch(tasks * size), tasks, size), program.scratch(size)
    variant, work = correlate.variant(unrolled=unrolled, group=group), math.prod(grad.shape[:4]) * size / 8
    program.launch(
        variant,
        grad.address,
        parts.address,
        size,
        lines_per_task,
        *walk,
        *grad.strides[:4],
        tasks=tasks,
        work=work,
    )
    program.backend.loop(program, PLAIN, parts.shape, [parts], [], [total])
    arranged = _arranged(out, out.address)
    program.backend.copy(program, View.contiguous(total, *arranged.shape), arranged)
