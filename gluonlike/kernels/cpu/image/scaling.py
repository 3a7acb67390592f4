"""Upsampling, resizing and adaptive pooling in networks. With channels first, each plane is an image."""

import functools
import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from gluonlike.core.types import FLOAT32, INT64, ArrayType
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.cpu.gemm.task import share
from gluonlike.kernels.cpu.image.pixels import Pixels, deinterleaved, interleaved
from gluonlike.kernels.cpu.image.resampling import Sampling, launch_resampling
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Kernel, kernel
from gluonlike.kernels.cpu.llvm.values import Int, Pointer
from gluonlike.kernels.cpu.loops import tasks_for
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import ceil_div, implements
from gluonlike.kernels.view import View
from gluonlike.ops.image.interpolation import Taps
from gluonlike.ops.nn.scaling import (
    AverageWindows,
    AverageWindowsGradient,
    Interpolate,
    InterpolateGradient,
    RepeatPixels,
    Scaling,
    SumBlocks,
)

_WIDEST_BLOCK = 8
"""Wider blocks fill vectors without being shuffled."""


def _as_images(op: Scaling, array: View) -> View:
    shape, axis = array.shape, op.axis
    return array.reshape(math.prod(shape[:axis]), *shape[axis : axis + 2], math.prod(shape[axis + 2 :]))


def _linear_taps(align_corners: bool, given: int, wanted: int) -> Taps:
    steps = np.arange(wanted, dtype=np.float64)
    if align_corners:
        positions = steps * (given - 1) / max(wanted - 1, 1)
    else:
        positions = ((steps + 0.5) * given / wanted - 0.5).clip(0, given - 1)
    share = (positions % 1).astype(FLOAT32)
    return Taps(
        np.stack([np.floor(positions), np.ceil(positions)]).astype(INT64), np.stack([1 - share, share])
    )


def _window_taps(given: int, wanted: int) -> Taps:
    steps = np.arange(wanted)
    start, stop = steps * given // wanted, -(-(steps + 1) * given // wanted)
    places = start + np.arange((stop - start).max())[:, None]
    return Taps(np.minimum(places, stop - 1), ((places < stop) / (stop - start)).astype(FLOAT32))


def _resample(
    program: ProgramBuilder,
    op: Scaling,
    inputs: Sequence[View],
    outputs: Sequence[View],
    sampling: Callable[[int, int], Sampling],
) -> None:
    source, target = _as_images(op, inputs[0]), _as_images(op, outputs[0])
    is_gradient = isinstance(op, InterpolateGradient | AverageWindowsGradient)
    given, wanted = (target, source) if is_gradient else (source, target)
    rows, columns = (sampling(given.shape[axis], wanted.shape[axis]) for axis in (1, 2))
    launch_resampling(program, source, target, (rows, columns), transposed=is_gradient)


@implements(Interpolate, on="cpu", eager_from=1 << 12)
@implements(InterpolateGradient, on="cpu", eager_from=0)
def bind_interpolate(
    program: ProgramBuilder,
    op: Interpolate | InterpolateGradient,
    inputs: Sequence[View],
    outputs: Sequence[View],
) -> None:
    def sampling(given: int, wanted: int) -> Sampling:
        return Sampling(_linear_taps, (op.align_corners,), given, wanted, 2)

    _resample(program, op, inputs, outputs, sampling)


@implements(AverageWindows, on="cpu", eager_from=1 << 12)
@implements(AverageWindowsGradient, on="cpu", eager_from=0)
def bind_average_windows(
    program: ProgramBuilder, op: Scaling, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    def sampling(given: int, wanted: int) -> Sampling:
        return Sampling(_window_taps, (), given, wanted, ceil_div(given, wanted) + 1)

    _resample(program, op, inputs, outputs, sampling)


@kernel
def repeat_pixels(
    k: Builder,
    small: Pointer,
    large: Pointer,
    rows: Int,
    columns: Int,
    height: Int,
    tasks: Int,
    *,
    width: int,
) -> None:
    for row in k.range(*share(rows * height, k.task, tasks)):
        source = small + row // height * columns
        for span in Pixels.spans(k, width, 0, columns):
            span.store(
                large + row * columns * width, interleaved([k.load(source + span.first, span.mask)] * width)
            )


@kernel
def sum_blocks(
    k: Builder,
    small: Pointer,
    large: Pointer,
    rows: Int,
    columns: Int,
    height: Int,
    tasks: Int,
    *,
    width: int,
) -> None:
    for row in k.range(*share(rows, k.task, tasks)):
        for span in Pixels.spans(k, width, 0, columns):
            totals = [k.variable(k.vector(0)) for _ in range(width)]
            for line in k.range(row * height, (row + 1) * height):
                for total, values in zip(totals, span.load(large + line * columns * width), strict=True):
                    total.value += values
            sums = functools.reduce(operator.add, deinterleaved([total.value for total in totals]))
            k.store(small + (row * columns + span.first), sums, span.mask)


def _launch_on_planes(program: ProgramBuilder, function: Kernel, small: View, large: View) -> None:
    (count, rows, columns, _), work = small.shape, large.type.size / 4
    variant, tasks = function.variant(width=int(large.shape[2] // columns)), tasks_for(work, 2)
    sizes = count * rows, columns, large.shape[1] // rows, tasks
    program.launch(variant, small.address, large.address, *sizes, tasks=tasks, work=work)


@implements(RepeatPixels, on="cpu")
def bind_repeat_pixels(
    program: ProgramBuilder, op: RepeatPixels, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    small, large = _as_images(op, inputs[0]), _as_images(op, outputs[0])
    (count, rows, columns, channels), (height, width) = small.shape, op.space
    if not op.channels_last and width // columns <= _WIDEST_BLOCK:
        _launch_on_planes(program, repeat_pixels, small, large)
    else:
        blocks = large.reshape(count * rows, height // rows, columns, width // columns, channels)
        program.backend.copy(program, small.reshape(count * rows, 1, columns, 1, channels), blocks)


def _has_narrow_blocks(op: SumBlocks, types: Sequence[ArrayType], backend: Backend) -> bool:
    is_narrow = not op.channels_last and types[0].shape[3] // op.space[1] <= _WIDEST_BLOCK
    return is_narrow and types[0].dtype == FLOAT32


@implements(SumBlocks, on="cpu", when=_has_narrow_blocks)
def bind_sum_blocks(
    program: ProgramBuilder, op: SumBlocks, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    _launch_on_planes(program, sum_blocks, _as_images(op, outputs[0]), _as_images(op, inputs[0]))
