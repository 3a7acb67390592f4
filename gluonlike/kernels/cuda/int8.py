"""int8 convolution: on tensor cores through cuBLAS, or with `__dp4a`, a dot product of four bytes."""

import math
from collections.abc import Sequence

from gluonlike.core.types import INT8, INT32, UINT8
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cuda import cublas
from gluonlike.kernels.cuda.convolution import WORKSPACE_BYTES
from gluonlike.kernels.cuda.fast_paths import Case, fast_path
from gluonlike.kernels.cuda.source import THREADS, CudaKernel, block, unravel
from gluonlike.kernels.cuda.windows import WindowKernel
from gluonlike.kernels.geometry import Geometry, as_image
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import ceil_div, implements
from gluonlike.kernels.view import View
from gluonlike.ops.quantized.primitives import ConvolveInt8

_PIECE = 16
"""Tensor cores want sizes that are multiples of this, and a thread moves this many bytes."""
_SIDE = math.isqrt(THREADS)
"""A block computes this many windows by this many filters, over this many words at a time."""


@implements(ConvolveInt8, on="gpu", when=lambda op, types, backend: True)
def bind_int8_convolution(
    program: ProgramBuilder, op: ConvolveInt8, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    launch = _by_cublas if op.groups == 1 and TENSOR_CORES.is_on() else _by_dp4a
    launch(program, op, as_image(inputs[0]), inputs[1], as_image(outputs[0]))


@fast_path("int8", requires=cublas.LIBRARY.version, tolerance=0)
def TENSOR_CORES(case: Case, fast: bool) -> None:
    op = ConvolveInt8(stride=(2, 1), dilate=(1, 1), pad=(1, 0), groups=1, zero_point=7)
    for channels in 3, 2 * _PIECE:
        image, weights = (
            case.random(2, 1, 7, 6, channels, dtype=UINT8),
            case.random(21, channels, 3, 2, dtype=INT8),
        )
        (_by_cublas if fast else _by_dp4a)(case.program, op, image, weights, case.result(2, 1, 4, 5, 21))


def _by_cublas(program: ProgramBuilder, op: ConvolveInt8, image: View, weights: View, result: View) -> None:
    """im2col and a GEMM of signed bytes.

    Subtracting 128 makes the image signed. The windows end with rows of ones, whose products are the sums
    of the weights, and those restore the true zero point.
    """
    geometry = Geometry.of(weights.type.shape[2:], op.stride, op.pad, op.dilate)
    factors = _packed(program, weights)
    (width, depth), windows, filters = factors.shape, math.prod(result.shape[:4]), result.shape[4]
    most = max(1, WORKSPACE_BYTES // (depth + width * INT32.itemsize))
    for first in range(0, windows, most):
        length = min(most, windows - first)
        rows = _padded(length + 1)
        values = View.contiguous(program.scratch(rows * depth, INT8), rows, depth)
        sums = View.contiguous(program.scratch(rows * width, INT32), rows, width)

        kernel = WindowKernel("gather_codes", geometry, image, result)
        kernel.pointer("image", image.address)
        kernel.pointer("values", values.address)
        kernel.integers(
            first=first,
            length=length,
            pieces=depth // _PIECE,
            taps=math.prod(geometry.kernel),
            zero=op.zero_point,
        )
        kernel.launch_for_each(program, rows * depth // _PIECE, _GATHER_PIECE)

        cublas.launch_gemm(program, values, factors.permute((1, 0)), sums)

        finish = CudaKernel("restore_zero_point")
        finish.pointer("sums", sums.address)
        finish.pointer("result", result.address + first * filters)
        finish.integers(length=length, filters=filters, width=width, shift=128 - op.zero_point)
        finish.launch_for_each(program, length * filters, _RESTORE_ZERO_POINT)


def _padded(size: int) -> int:
    return ceil_div(size, _PIECE) * _PIECE


def _packed(program: ProgramBuilder, weights: View) -> View:
    """A row for each filter, with channels last and zeros for padding. It is cached like a reordering."""
    filters, channels, taps = *weights.shape[:2], math.prod(weights.shape[2:])
    width, depth = _padded(filters), _padded(taps * channels)

    def pack(program: ProgramBuilder, source: Address, target: Address) -> None:
        kernel = CudaKernel("pack_codes")
        kernel.pointer("weights", source._replace(dtype=INT8))
        kernel.pointer("packed", target._replace(dtype=INT8))
        kernel.integers(filters=filters, channels=channels, taps=taps, pieces=depth // _PIECE)
        kernel.launch_for_each(program, width * depth // _PIECE, _PACK_PIECE)

    address = program.derive(weights.address, ("packed codes", weights.shape), width * depth // 4, pack)
    return View.contiguous(address._replace(dtype=INT8), width, depth)


def _by_dp4a(program: ProgramBuilder, op: ConvolveInt8, image: View, weights: View, result: View) -> None:
    geometry = Geometry.of(weights.type.shape[2:], op.stride, op.pad, op.dilate)
    kernel = WindowKernel("convolve_codes", geometry, image, result)
    for name, array in ("image", image), ("weights", weights), ("result", result):
        kernel.pointer(name, array.address)
    filters, per_group, taps = result.shape[4] // op.groups, weights.type.shape[1], math.prod(geometry.kernel)
    kernel.integers(groups=op.groups, filters=filters, per_group=per_group, taps=taps, zero=op.zero_point)
    if filters == per_group == 1:
        kernel.launch_for_each(program, math.prod(result.shape), _DEPTHWISE)
        return
    rows = math.prod(result.shape[:4])
    down, across = ceil_div(rows, _SIDE), ceil_div(filters, _SIDE)
    kernel.integers(rows=rows, down=down, across=across)
    kernel.launch(program, _TILED, op.groups * down * across)


_PACK_PIECE = "\n".join(
    [
        f"const Index filter = i / pieces, start = i % pieces * {_PIECE};",
        "Index tap = start / channels, channel = start % channels;",
        block(
            f"for (int byte = 0; byte < {_PIECE}; byte++)",
            f"packed[i * {_PIECE} + byte]",
            "  = filter < filters && tap < taps ? weights[(filter * channels + channel) * taps + tap] : 0;",
            "if (++channel == channels) { channel = 0; tap++; }",
        ),
    ]
)

_FIND_SOURCE = "\n".join(
    [
        "const Index tap = index / channels;",
        WindowKernel.FIND_TAP,
        WindowKernel.FIND_PIXEL,
        f"const bool is_inside = tap < taps && {WindowKernel.IS_INSIDE};",
        f"const Index at = {WindowKernel.number_of('p')} * channels + index % channels;",
    ]
)
_GATHER_PIECE = "\n".join(
    [
        f"struct __align__({_PIECE}) Piece {{ unsigned words[4]; }};",
        f"const Index window = i / pieces, start = i % pieces * {_PIECE};",
        WindowKernel.find("w", "first + window", with_channel=False),
        "Piece piece = {};",
        block("if (window >= length)", "for (unsigned& word : piece.words) word = 0x81818181u;"),
        block(
            f"else if (channels % {_PIECE} == 0 && (unsigned long long)image % {_PIECE} == 0)",
            "const Index index = start;",
            _FIND_SOURCE,
            "if (is_inside) piece = *(const Piece*)(image + at);",
            "else for (unsigned& word : piece.words) word = (unsigned)zero * 0x01010101u;",
        ),
        block(
            f"else for (int byte = 0; byte < {_PIECE}; byte++)",
            "const Index index = start + byte;",
            _FIND_SOURCE,
            "piece.words[byte / 4] |= (is_inside ? image[at] : (unsigned)zero) << byte % 4 * 8;",
        ),
        "for (unsigned& word : piece.words) word ^= 0x80808080u;",
        "((Piece*)values)[i] = piece;",
    ]
)
_RESTORE_ZERO_POINT = """const Index row = i / filters, filter = i % filters;
result[i] = (float)(sums[row * width + filter] + (int)shift * sums[length * width + filter]);"""

_DEPTHWISE = "\n".join(
    [
        WindowKernel.find("w", "i"),
        "int total = 0;",
        WindowKernel.over_pixels(
            f"total += (image[{WindowKernel.number_of('p')} * channels + c] - (int)zero)",
            f"  * weights[c * taps + {WindowKernel.TAP}];",
        ),
        "result[i] = (float)total;",
    ]
)

# uint8 is made signed by subtracting 128. The sum of the weights then restores the true zero point.
_GATHER_WORDS = block(
    "for (int byte = 0; byte < 4; byte++)",
    "const Index index = first + 4 * column + byte, tap = index / per_group, channel = index % per_group;",
    "if (tap >= taps) break;",
    WindowKernel.FIND_TAP,
    WindowKernel.FIND_PIXEL,
    f"const bool is_inside = window < rows && {WindowKernel.IS_INSIDE};",
    f"const Index at = {WindowKernel.number_of('p')} * channels + group * per_group + channel;",
    "values |= ((is_inside ? image[at] : (unsigned)zero) ^ 128u) << 8 * byte;",
    "const Index filter = group * filters + min(right + row, filters - 1);",
    "factors |= (unsigned)(unsigned char)weights[(filter * per_group + channel) * taps + tap] << 8 * byte;",
)
_TILED = "\n".join(
    [
        f"__shared__ int left[{_SIDE}][{_SIDE + 1}], top[{_SIDE}][{_SIDE + 1}];",
        f"const int row = threadIdx.x / {_SIDE}, column = threadIdx.x % {_SIDE};",
        block(
            "for (Index tile = blockIdx.x; tile < groups * down * across; tile += gridDim.x)",
            unravel("tile", ["group", "tile_row", "tile_column"], ["down", "across"]),
            f"const Index window = tile_row * {_SIDE} + row, right = tile_column * {_SIDE};",
            WindowKernel.find("w", "window", with_channel=False),
            "int total = 0, weight_sum = 0;",
            block(
                f"for (Index first = 0; first < taps * per_group; first += {4 * _SIDE})",
                "unsigned values = 0, factors = 0;",
                _GATHER_WORDS,
                "left[row][column] = (int)values; top[row][column] = (int)factors;",
                "__syncthreads();",
                block(
                    f"for (int word = 0; word < {_SIDE}; word++)",
                    "total = __dp4a(left[row][word], top[column][word], total);",
                    "weight_sum = __dp4a(0x01010101, top[column][word], weight_sum);",
                ),
                "__syncthreads();",
            ),
            block(
                "if (window < rows && right + column < filters)",
                "result[(window * groups + group) * filters + right + column]",
                "  = (float)(total + (128 - (int)zero) * weight_sum);",
            ),
        ),
    ]
)
