"""int8 convolution with `__dp4a`, the dot product of four pairs of signed bytes."""

import math
from collections.abc import Sequence

from gluonlike.kernels.cuda.source import THREADS, block, unravel
from gluonlike.kernels.cuda.windows import WindowKernel
from gluonlike.kernels.geometry import Geometry, as_image
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import ceil_div, implements
from gluonlike.kernels.view import View
from gluonlike.ops.quantized.primitives import ConvolveInt8

_SIDE = math.isqrt(THREADS)
"""A block computes this many windows by this many filters, over this many words at a time."""


@implements(ConvolveInt8, on="gpu", when=lambda op, types, backend: True)
def bind_int8_convolution(
    program: ProgramBuilder, op: ConvolveInt8, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    image, weights, result = as_image(inputs[0]), inputs[1], as_image(outputs[0])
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
