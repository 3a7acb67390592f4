"""int8 convolution, on the same GEMM and Winograd loops as float32."""

import math
from collections.abc import Sequence

import numpy as np

from gluonlike.core.types import Array
from gluonlike.kernels.cpu.conv import depthwise, winograd
from gluonlike.kernels.cpu.conv.direct import group_of, implicit_im2col
from gluonlike.kernels.cpu.conv.padding import margins_for, padded_buffer
from gluonlike.kernels.cpu.gemm.matmul import launch_gemm
from gluonlike.kernels.cpu.gemm.microkernel import (
    PAIRS,
    UNSIGNED_QUADS,
    WIDE_PAIRS,
    Arithmetic,
    int8_arithmetic,
)
from gluonlike.kernels.cpu.gemm.offsets import Grid, IndirectMatrix
from gluonlike.kernels.cpu.gemm.packing import pack_integers
from gluonlike.kernels.cpu.llvm.target import current_target
from gluonlike.kernels.expression import record
from gluonlike.kernels.geometry import Axis, Geometry, as_image
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import Epilogue, ceil_div, produces
from gluonlike.kernels.view import View
from gluonlike.ops.quantized.primitives import LONGEST_SUM, UINT8_MAX, ConvolveInt8

_EXACT_IN_FLOATS = 2**24 // (UINT8_MAX * 128)
"""The most products whose sum float32 always holds."""


@produces(ConvolveInt8, "cpu", eager_from=1 << 8, when=lambda op, types, backend: True)
def launch_int8_convolution(
    program: ProgramBuilder, op: ConvolveInt8, inputs: Sequence[View], epilogue: Epilogue
) -> None:
    image, weights = as_image(inputs[0]), inputs[1]
    geometry = Geometry.of(weights.type.shape[2:], op.stride, op.pad, op.dilate)
    axes, arithmetic = geometry.windows(epilogue.images()[-1]), int8_arithmetic(current_target())
    (filters, channels), depth = weights.type.shape[:2], math.prod(weights.type.shape[1:])
    if op.groups > 1 and depth <= _EXACT_IN_FLOATS and depthwise.applies(op.groups, weights):
        steps = _as_steps(program, image, op.zero_point)
        depthwise.launch_depthwise(program, steps, weights, geometry, epilogue, transposed=False)
    elif (
        (arithmetic, op.groups, geometry.kernel) == (PAIRS, 1, (1, 3, 3))
        and depth * winograd.INTEGER_FACTOR <= LONGEST_SUM
        and winograd.is_profitable(program, image, axes, filters, itemsize=2)
    ):
        matrix = pack_integers(
            program, weights, winograd.transformed_integers, (16, filters, 1, channels), WIDE_PAIRS
        )
        steps = _as_steps(program, image, op.zero_point)
        winograd.launch_winograd(program, steps, axes, matrix, None, epilogue.formula, epilogue.images())
    else:
        _launch_direct(program, op, *_without_skipped_pixels(image, axes), weights, epilogue, arithmetic)


def _launch_direct(
    program: ProgramBuilder,
    op: ConvolveInt8,
    image: View,
    axes: Sequence[Axis],
    weights: View,
    epilogue: Epilogue,
    arithmetic: Arithmetic,
) -> None:
    (all_filters, channels, *kernel), across = weights.type.shape, axes[2]
    shift = {"uint8": 0, "int8": 128, "int16": op.zero_point}[arithmetic.left]
    padding, margins = op.zero_point - shift, margins_for(image, [axes])
    overruns = channels % arithmetic.run != 0
    if arithmetic != UNSIGNED_QUADS or overruns or any(map(any, margins)):
        frame = padded_buffer(program, image, margins, padding, np.dtype(arithmetic.left))
        image = _shifted(program, image, shift, frame)
    # Runs go on from one pixel into the next if they would otherwise be left partly empty.
    joined = len(across.taps) if overruns and op.groups == across.step == 1 else 1
    filters, gates = all_filters // op.groups, all_filters // epilogue.domain[-1]
    shape = gates, filters // gates, math.prod(kernel) // joined, joined * channels
    own = weights.type.with_shape(filters, channels, *kernel)
    for group, part in enumerate(image.split(op.groups)):
        matrix = pack_integers(
            program,
            View.of(weights.address + group * own.size, own),
            _channels_last,
            shape,
            arithmetic,
            padding,
        )
        reads, writes = (group_of(arrays, group, op.groups) for arrays in epilogue.matrices())
        launch_gemm(program, _runs(part, axes, arithmetic, joined), matrix, epilogue.formula, reads, writes)


def _channels_last(weights: Array) -> Array:
    return np.moveaxis(weights, 1, -1)


def _as_steps(program: ProgramBuilder, image: View, zero_point: int) -> View:
    """A contiguous image in which 0 stands for zero."""
    if not zero_point:
        return image
    steps = View.contiguous(program.scratch(math.prod(image.shape), np.dtype("int16")), *image.shape)
    return _shifted(program, image, zero_point, steps)


def _shifted(program: ProgramBuilder, image: View, shift: int, target: View) -> View:
    formula = record(lambda m, value: value - shift if shift else value, inputs=1)
    program.backend.loop(program, formula, image.shape, [image], [target])
    return target


def _without_skipped_pixels(image: View, axes: Sequence[Axis]) -> tuple[View, list[Axis]]:
    """Windows of one pixel and a stride need only those pixels converted, unless some lie in padding."""
    kept = list(axes)
    for index, axis in enumerate(axes):
        if len(axis.taps) == 1 and axis.start == 0 and axis.reach[1] < image.shape[index + 1]:
            image = image.narrow(index + 1, 0, axis.windows, axis.stride)
            kept[index] = axis._replace(stride=1)
    return image, kept


def _runs(image: View, axes: Sequence[Axis], arithmetic: Arithmetic, joined: int) -> View | IndirectMatrix:
    """A matrix with a row per window, and a column for each run of each tap's channels."""
    address, rows, ((channels, *kernel), (_, *steps), _) = implicit_im2col(image, axes)[:3]
    kernel[2] //= joined
    runs = ceil_div(joined * channels, arithmetic.run)
    if (step := rows.even_step()) is not None and math.prod(kernel) == 1:
        return View(address, (rows.size, runs), (step, 1))
    return IndirectMatrix(address, rows, Grid((*kernel, runs), (*steps, arithmetic.run)))
