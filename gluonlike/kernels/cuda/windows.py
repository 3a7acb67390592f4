"""Sliding-window kernels: pooling and depthwise convolution. Each thread owns one output element."""

import math
from typing import Any

import numpy as np

from gluonlike.core.types import INT64, UINT8, Shape
from gluonlike.kernels.backend import Combine
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cuda.evaluate import Emitter
from gluonlike.kernels.cuda.source import CudaKernel, block, unravel
from gluonlike.kernels.geometry import Geometry, as_image
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import Epilogue
from gluonlike.kernels.view import View

_AXES = "zyx"


def _by_axis(**quantities: Shape) -> dict[str, int]:
    return {
        f"{quantity}_{axis}": value
        for quantity, values in quantities.items()
        for axis, value in zip(_AXES, values, strict=True)
    }


class WindowKernel(CudaKernel):
    """Pixel (n, pz, py, px) is under tap (tz, ty, tx) of window (n, wz, wy, wx). `c` is the channel."""

    def __init__(self, name: str, geometry: Geometry, image: View, windows: View) -> None:
        super().__init__(name)
        self.integer("channels", image.shape[4])
        self.integers(**_by_axis(pixels=image.shape[1:4], windows=windows.shape[1:4]))
        # With these known, the loops over taps unroll and no tap divides by a stride.
        constants = _by_axis(**geometry._asdict())
        if windows.shape[1:4] == (1, 1, 1):  # One window over the whole image changes with every new size.
            self.integers(**{name: constants.pop(name) for name in _by_axis(kernel=geometry.kernel)})
        self._constants = [f"constexpr Index {name} = {int(value)};" for name, value in constants.items()]

    def launch(self, program: ProgramBuilder, body: str, *arguments: Any, **options: Any) -> None:
        super().launch(program, "\n".join([*self._constants, body]), *arguments, **options)

    @staticmethod
    def find(kind: str, index: str, with_channel: bool = True) -> str:
        """Declare the coordinates of the "p" (pixel) or "w" (window) with this number."""
        names, sizes = (
            ["n", *(kind + a for a in _AXES)],
            [f"{'pixels' if kind == 'p' else 'windows'}_{a}" for a in _AXES],
        )
        return unravel(index, names + ["c"] * with_channel, sizes + ["channels"] * with_channel)

    @staticmethod
    def number_of(kind: str) -> str:
        size = "pixels" if kind == "p" else "windows"
        return f"(((n * {size}_z + {kind}z) * {size}_y + {kind}y) * {size}_x + {kind}x)"

    TAP = "((tz * kernel_y + ty) * kernel_x + tx)"
    FIND_TAP = unravel("tap", ["tz", "ty", "tx"], ["kernel_y", "kernel_x"])
    FIND_PIXEL = "\n".join(
        f"const Index p{a} = w{a} * stride_{a} + t{a} * dilate_{a} - pad_{a};" for a in _AXES
    )
    IS_INSIDE = " && ".join(f"p{a} >= 0 && p{a} < pixels_{a}" for a in _AXES)

    @staticmethod
    def _over_taps(*statements: str) -> str:
        return block(
            "\n".join(f"for (Index t{a} = 0; t{a} < kernel_{a}; t{a}++)" for a in _AXES), *statements
        )

    @classmethod
    def over_pixels(cls, *statements: str) -> str:
        """For each pixel of the current window that is inside the image."""
        return cls._over_taps(cls.FIND_PIXEL, block(f"if ({cls.IS_INSIDE})", *statements))

    @classmethod
    def over_windows(cls, *statements: str) -> str:
        """For each window that covers the current pixel."""
        reaches = (
            f"const Index r{a} = p{a} + pad_{a} - t{a} * dilate_{a}, w{a} = r{a} / stride_{a};" for a in _AXES
        )
        covers = " && ".join(f"r{a} >= 0 && r{a} % stride_{a} == 0 && w{a} < windows_{a}" for a in _AXES)
        return cls._over_taps(*reaches, block(f"if ({covers})", *statements))

    def element(self, kind: str, pointer: str) -> str:
        """The current channel of the current pixel or window of a contiguous array."""
        return f"{pointer} + {self.number_of(kind)} * channels + c"


def launch_windows(
    program: ProgramBuilder,
    combine: Combine,
    image: View,
    geometry: Geometry,
    epilogue: Epilogue,
    weights: Address | None = None,
    transposed: bool = False,
) -> None:
    # Loops are not fused into windows on this back end, so the epilogue has one operand: the result.
    (result,) = (as_image(array) for array in (*epilogue.reads, *epilogue.writes))
    kernel = WindowKernel("slide", geometry, *((result, image) if transposed else (image, result)))
    own, other, over = ("p", "w", kernel.over_windows) if transposed else ("w", "p", kernel.over_pixels)
    element = f"get({kernel.element(other, kernel.pointer('source', image.address))})"
    kernel.pointer("result", result.address)
    if weights is not None:
        element += f" * get({kernel.pointer('weights', weights)} + {kernel.TAP} * channels + c)"
    emitter = Emitter(kernel, epilogue.formula, ["total"])
    if combine == "max":
        dtype = result.address.dtype
        lowest = kernel.number("lowest", 0 if dtype == UINT8 else float(np.finfo(dtype).min))
        start = f"float total = {lowest}; bool is_empty = true;"
        step = f"total = is_empty ? {element} : maximum(total, {element}); is_empty = false;"
    else:
        start, step = "float total = 0;", f"total += {element};"
    body = (
        kernel.find(own, "i"),
        start,
        over(step),
        emitter.statements(),
        f"put(result + i, {emitter.results[0]});",
    )
    kernel.launch_for_each(program, math.prod(result.shape), "\n".join(body))


def launch_routing(program: ProgramBuilder, image: View, grad: View, out: View, geometry: Geometry) -> None:
    """The max-pooling gradient: each window finds its argmax, and each pixel sums those that chose it."""
    winners = program.scratch(math.prod(grad.shape), INT64)
    kernel = WindowKernel("find_maxima", geometry, image, grad)
    kernel.pointer("winners", winners)
    candidate = (
        f"const float value = get({kernel.element('p', kernel.pointer('image', image.address))});",
        f"if (winner < 0 || (peak == peak && !(value <= peak))) {{ peak = value; winner = {kernel.TAP}; }}",
    )
    body = (
        kernel.find("w", "i"),
        "float peak = 0; Index winner = -1;",
        kernel.over_pixels(*candidate),
        "winners[i] = winner;",
    )
    kernel.launch_for_each(program, math.prod(grad.shape), "\n".join(body))

    kernel = WindowKernel("route_to_maxima", geometry, image, grad)
    winner, share = (
        kernel.element("w", kernel.pointer(*pair)) for pair in (("winners", winners), ("grad", grad.address))
    )
    collect = kernel.over_windows(f"if (*({winner}) == {kernel.TAP}) total += get({share});")
    body = (
        kernel.find("p", "i"),
        "float total = 0;",
        collect,
        f"put({kernel.pointer('out', out.address)} + i, total);",
    )
    kernel.launch_for_each(program, math.prod(out.shape), "\n".join(body))
