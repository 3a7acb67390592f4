"""Convolution as implicit GEMM on channels-last images, and its two gradients.

The GEMM reads each window from the padded image through offset tables, so the im2col matrix is never
stored. `depthwise` and `winograd` take the cases that suit them.
"""

import math
from collections.abc import Sequence

from gluonlike.core.types import INT64, Shape, is_half
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.common.elementwise import has_loop_dtypes
from gluonlike.kernels.cpu.conv import depthwise, winograd
from gluonlike.kernels.cpu.conv.padding import margins_for, padded_buffer
from gluonlike.kernels.cpu.gemm.matmul import launch_gemm
from gluonlike.kernels.cpu.gemm.microkernel import FLOATS, Arithmetic
from gluonlike.kernels.cpu.gemm.offsets import Grid, IndirectMatrix
from gluonlike.kernels.cpu.gemm.operands import arithmetic_for, as_words
from gluonlike.kernels.cpu.gemm.packing import Weights
from gluonlike.kernels.cpu.llvm.target import current_target
from gluonlike.kernels.cpu.transpose import launch_transposes
from gluonlike.kernels.cpu.windows import launch_windows
from gluonlike.kernels.expression import Formula
from gluonlike.kernels.geometry import Axis, Geometry, Phase, as_image
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import PLAIN, WITH_ADDEND, Epilogue, ceil_div, implements, produces
from gluonlike.kernels.view import View
from gluonlike.ops.nn.convolution import Convolve, ConvolveDataGradient, ConvolveWeightGradient, Sliding

_EAGER_FROM = 1 << 8
_PIXELS_AT_ONCE = 2048
"""The weight gradient sums over pixels in pieces of about this many, which stay cached."""


def _geometry(op: Sliding, weights: View) -> Geometry:
    return Geometry.of(weights.type.shape[2:], op.stride, op.pad, op.dilate)


def _padded(program: ProgramBuilder, image: View, windows: Sequence[Sequence[Axis]]) -> View:
    """The image, at the same indices, with zeros wherever the windows reach beyond it."""
    margins = margins_for(image, windows)
    if not any(map(any, margins)):
        return image
    inside = padded_buffer(program, image, margins)
    program.backend.copy(program, image, inside)
    return inside


def implicit_im2col(image: View, axes: Sequence[Axis]) -> IndirectMatrix:
    """The im2col matrix, read in place: a row per window, and columns by channel and then by tap."""
    pairs = list(zip(axes, image.strides[1:4], strict=True))
    rows = Grid(
        (image.shape[0], *(a.windows for a in axes)), (image.strides[0], *(a.stride * s for a, s in pairs))
    )
    columns = Grid((image.shape[4], *(len(a.taps) for a in axes)), (1, *(a.step * s for a, s in pairs)))
    return IndirectMatrix(image.address + sum(a.start * s for a, s in pairs), rows, columns)


def _simplest(matrix: IndirectMatrix) -> View | IndirectMatrix:
    """A plain matrix where the windows are single, evenly spaced pixels, as for a 1x1 filter."""
    step, taps = matrix.rows.even_step(), math.prod(matrix.columns.shape[1:])
    return View(matrix.address, matrix.shape, (step, 1)) if step is not None and taps == 1 else matrix


def group_of(arrays: Sequence[View], group: int, groups: int) -> list[View]:
    return [array.narrow(1, group * array.shape[1] // groups, array.shape[1] // groups) for array in arrays]


def _image_words(program: ProgramBuilder, image: View, arithmetic: Arithmetic) -> View:
    return as_image(as_words(program, image, len(image.shape) - 1, arithmetic))


def _arithmetic(op: Sliding, image: View) -> Arithmetic:
    """For sums over the image's channels. A pair of them must lie in one group."""
    can_pair = op.groups == 1 or image.shape[-1] // op.groups % 2 == 0
    return arithmetic_for(image.address.dtype) if can_pair else FLOATS


@produces(Convolve, "cpu", _EAGER_FROM, has_loop_dtypes)
def launch_convolution(
    program: ProgramBuilder, op: Convolve, inputs: Sequence[View], epilogue: Epilogue
) -> None:
    image, weights = as_image(inputs[0]), inputs[1]
    geometry = _geometry(op, weights)
    if depthwise.applies(op.groups, weights):
        depthwise.launch_depthwise(program, image, weights, geometry, epilogue, transposed=False)
        return
    axes = geometry.windows(as_image(epilogue.writes[0], epilogue.domain))
    arithmetic = _arithmetic(op, image)
    image, weights = _image_words(program, inputs[0], arithmetic), as_words(program, weights, 1, arithmetic)
    if (op.groups, arithmetic) == (1, FLOATS) and winograd.is_profitable(
        program, image, axes, weights.shape[0]
    ):
        filters_of = winograd.transformed_filters(program, weights, geometry, [axes], transposed=False)
        winograd.launch_winograd(program, image, axes, *filters_of[0], epilogue.formula, epilogue.images())
        return
    filters, depth = weights.type.shape[0] // op.groups, math.prod(weights.type.shape[1:])
    for group, channels in enumerate(_padded(program, image, [axes]).split(op.groups)):
        first = weights.address + group * filters * depth
        matrix = Weights(first, depth, filters, transposed=True, arithmetic=arithmetic).packed(program)
        reads, writes = (group_of(arrays, group, op.groups) for arrays in epilogue.matrices())
        launch_gemm(
            program, _simplest(implicit_im2col(channels, axes)), matrix, epilogue.formula, reads, writes
        )


@produces(ConvolveDataGradient, "cpu", _EAGER_FROM, has_loop_dtypes)
def launch_transposed_convolution(
    program: ProgramBuilder, op: ConvolveDataGradient, inputs: Sequence[View], epilogue: Epilogue
) -> None:
    result, weights = as_image(inputs[0]), inputs[1]
    geometry = _geometry(op, weights)
    if depthwise.applies(op.groups, weights):
        depthwise.launch_depthwise(program, result, weights, geometry, epilogue, transposed=True)
        return
    image = as_image(epilogue.writes[0], epilogue.domain)
    phases = list(geometry.phases(image))
    arithmetic = _arithmetic(op, result)
    result, weights = _image_words(program, inputs[0], arithmetic), as_words(program, weights, 0, arithmetic)
    if (op.groups, arithmetic) == (1, FLOATS) and all(
        winograd.is_profitable(program, result, phase.axes, image.shape[4]) for phase in phases
    ):
        windows = [phase.axes for phase in phases]
        for phase, forms in zip(
            phases,
            winograd.transformed_filters(program, weights, geometry, windows, transposed=True),
            strict=True,
        ):
            operands = [geometry.pixels_of(phase, array) for array in epilogue.images()]
            winograd.launch_winograd(program, result, phase.axes, *forms, epilogue.formula, operands)
        return
    if op.groups == 1 and _prefers_col2im(result, weights, phases):
        _gemm_then_col2im(program, result, weights, geometry, epilogue, arithmetic)
        return
    packed = _phase_weights(program, weights, op.groups, geometry, phases)
    matrices = (matrix._replace(arithmetic=arithmetic) for matrix in packed)
    for group, filters in enumerate(
        _padded(program, result, [phase.axes for phase in phases]).split(op.groups)
    ):
        reads, writes = (group_of(arrays, group, op.groups) for arrays in epilogue.matrices())
        for phase in phases:
            places = _pixel_numbers(geometry, phase, image.shape) if len(phases) > 1 else None
            gathered = _simplest(implicit_im2col(filters, phase.axes))
            launch_gemm(program, gathered, next(matrices), epilogue.formula, reads, writes, places)


def _prefers_col2im(result: View, weights: View, phases: Sequence[Phase]) -> bool:
    """Whether gathering would mostly multiply padding, or leave most lanes idle for lack of channels."""
    channels, lanes = weights.type.shape[1], current_target().lanes
    gathered = sum(math.prod(axis.windows * len(axis.taps) for axis in phase.axes) for phase in phases)
    useful = math.prod(result.shape[1:4]) * ceil_div(math.prod(weights.type.shape[1:]), lanes)
    return gathered * ceil_div(channels, lanes) >= 2 * useful


def _gemm_then_col2im(
    program: ProgramBuilder,
    result: View,
    weights: View,
    geometry: Geometry,
    epilogue: Epilogue,
    arithmetic: Arithmetic,
) -> None:
    """Transposed convolution as a plain GEMM, then col2im: each pixel sums its taps' contributions."""
    (filters, channels, *_), taps = weights.type.shape, math.prod(geometry.kernel)
    matrix = Weights(
        program.scratch(weights.type.size), filters, taps * channels, False, arithmetic=arithmetic
    )
    launch_transposes(program, weights.address, matrix.address, filters, channels, taps)
    pixels = math.prod(result.shape[:4])
    shares = View.contiguous(program.scratch(pixels * matrix.columns), pixels, matrix.columns)
    launch_gemm(program, View.contiguous(result.address, pixels, filters), matrix, PLAIN, [], [shares])
    image = View.contiguous(shares.address, *result.shape[:4], matrix.columns).narrow(4, 0, channels)
    launch_windows(program, "pick", image, geometry, epilogue, transposed=True)


def _pixel_numbers(geometry: Geometry, phase: Phase, image: Shape) -> Grid:
    """The positions of the phase's pixels among all those of the image."""
    batch, *strides = (math.prod(image[axis + 1 : 4]) for axis in range(4))
    spaced = (stride * step for stride, step in zip(strides, geometry.stride, strict=True))
    start = sum(first * stride for first, stride in zip(phase.first, strides, strict=True))
    return Grid((image[0], *(axis.windows for axis in phase.axes)), (batch, *spaced), start)


def _phase_weights(
    program: ProgramBuilder, weights: View, groups: int, geometry: Geometry, phases: Sequence[Phase]
) -> list[Weights]:
    """Per group and phase, packed: a row for each filter and each of the phase's taps, over the channels."""
    all_filters, channels = weights.type.shape[:2]
    filters, taps = all_filters // groups, math.prod(geometry.kernel)
    parts = [(group, phase.axes) for group in range(groups) for phase in phases]
    shapes = [
        Weights(weights.address, filters * math.prod(len(a.taps) for a in axes), channels, False)
        for _, axes in parts
    ]
    starts = [0]
    for matrix in shapes:
        starts.append(starts[-1] + matrix.packed_size)

    def fill(program: ProgramBuilder, source: Address, destination: Address) -> None:
        if taps > 1:
            source, original = program.scratch(weights.type.size), source
            launch_transposes(program, original, source, all_filters, channels, taps)
        whole = View.contiguous(source, all_filters, *geometry.kernel, channels)
        for (group, axes), matrix, start in zip(parts, shapes, starts, strict=False):
            pairs = list(zip((axis.taps for axis in axes), whole.strides[1:4], strict=True))
            first = whole.at(group * filters).address + sum(taps.start * stride for taps, stride in pairs)
            rows = Grid(
                (filters, *(len(t) for t, _ in pairs)), (whole.strides[0], *(t.step * s for t, s in pairs))
            )
            matrix._replace(address=first).pack_into(program, destination + start, rows)

    key = (
        "phases",
        current_target().name,
        weights.type,
        groups,
        geometry,
        tuple(phase.first for phase in phases),
    )
    packed = program.derive(weights.address, key, starts[-1], fill)
    return [
        matrix._replace(address=packed + start, is_packed=True)
        for matrix, start in zip(shapes, starts, strict=False)
    ]


@implements(ConvolveWeightGradient, on="cpu", when=has_loop_dtypes, eager_from=_EAGER_FROM)
def bind_weight_gradient(
    program: ProgramBuilder, op: ConvolveWeightGradient, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    (out,) = outputs
    geometry, is_depthwise = _geometry(op, out), depthwise.applies(op.groups, out)
    # The sum is over all pixels, so a pair is the same pixel of two images.
    arithmetic = FLOATS if is_depthwise else arithmetic_for(out.address.dtype)
    image, grad = (as_image(as_words(program, array, 0, arithmetic)) for array in inputs)
    if is_depthwise:
        depthwise.launch_weight_gradient(program, image, grad, out, geometry)
        return
    axes = geometry.windows(grad)
    filters, depth = out.type.shape[0] // op.groups, math.prod(out.type.shape[1:])
    transposed = program.scratch(out.type.size)
    totals = View.contiguous(transposed, op.groups, depth, filters)
    for group, (channels, grads) in enumerate(
        zip(_padded(program, image, [axes]).split(op.groups), grad.split(op.groups), strict=True)
    ):
        _accumulate(program, implicit_im2col(channels, axes), grads, totals.at(group), arithmetic)
    sums = program.scratch(out.type.size) if is_half(out.address.dtype) else out.address
    launch_transposes(program, transposed, sums, op.groups, depth, filters)
    if sums != out.address:
        program.backend.copy(program, out._replace(address=sums), out)


def _accumulate(
    program: ProgramBuilder, windows: IndirectMatrix, grad: View, total: View, arithmetic: Arithmetic
) -> None:
    """`total = windows.T @ grad`, over a run of pixels at a time."""
    # With channels innermost a tile reads one cache line per pixel. `places` restores the weights' order.
    (channels, *kernel), (_, *steps), _ = windows.columns
    rows = Grid((*kernel, channels), (*steps, 1))
    places = Grid(rows.shape, (kernel[1] * kernel[2], kernel[2], 1, math.prod(kernel)))
    pixels, filters = windows.rows.size, grad.shape[4]
    stride = grad.strides[0] // math.prod(grad.shape[1:4])
    pieces = ceil_div(pixels, _PIXELS_AT_ONCE)
    length = pixels // pieces
    offsets = View.contiguous(windows.rows.table(program)._replace(dtype=INT64), pixels)

    def add(starts: View, grads: View, formula: Formula, earlier: Sequence[View]) -> None:
        matrix = Weights(grads.address, starts.shape[0], filters, False, arithmetic=arithmetic)
        packed = matrix._replace(address=program.scratch(matrix.packed_size), is_packed=True)
        matrix.pack_into(program, packed.address, Grid(starts.shape, (stride,)))
        piece = IndirectMatrix(windows.address, rows, Grid(starts.shape, (1,)), starts.address)
        launch_gemm(program, piece, packed, formula, earlier, [total], places)

    first = pixels - (pieces - 1) * length  # It takes what does not divide evenly.
    add(offsets.narrow(0, 0, first), grad, PLAIN, [])
    later = View.contiguous(offsets.address + first, pieces - 1, length)
    later_grads = View(grad.address + first * stride, later.shape, (length * stride, stride))
    for index in program.repeat(pieces - 1):
        add(later.at(index), later_grads.at(index), WITH_ADDEND, [total])
