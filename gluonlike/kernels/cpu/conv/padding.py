"""Explicit padding of images, so that the implicit GEMM needs no bounds checks."""

import math
from collections.abc import Sequence

from gluonlike.core.sizes import is_symbolic, most
from gluonlike.core.types import FLOAT32, DType
from gluonlike.kernels.geometry import Axis
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.view import View

Margins = Sequence[tuple[int, int]]

_CACHE_LINE = 64


def margins_for(image: View, windows: Sequence[Sequence[Axis]]) -> Margins:
    """The pixels before and after each spatial axis that any of the sets of windows reaches."""
    reaches = [[axis.reach for axis in axes] for axes in zip(*windows, strict=True)]
    return [
        (most(0, *(-low for low, _ in ends)), most(0, *(high + 1 - size for _, high in ends)))
        for ends, size in zip(reaches, image.shape[1:4], strict=True)
    ]


def padded_buffer(
    program: ProgramBuilder, image: View, margins: Margins, value: float = 0, dtype: DType = FLOAT32
) -> View:
    """Scratch memory of the image's shape, amid margins of `value`. A few bytes past it can be read too."""
    batch, *sizes, channels = image.shape
    # A margin that only some sizes need is always there, so that those need no plan of their own.
    margins = [(before, most(after, 1) if is_symbolic(after) else after) for before, after in margins]
    # Pixels a large power of two apart would compete for the same few cache sets.
    pitch = channels + _CACHE_LINE // dtype.itemsize * (channels * dtype.itemsize % (8 * _CACHE_LINE) == 0)
    shape = batch, *(size + sum(margin) for size, margin in zip(sizes, margins, strict=True)), pitch
    inside = View.contiguous(program.scratch(math.prod(shape) + 3, dtype), *shape).narrow(4, 0, channels)
    for axis, (size, (before, after)) in enumerate(zip(sizes, margins, strict=True), 1):
        for start, length in (0, before), (before + size, after):
            if length:
                program.backend.fill(program, value, inside.narrow(axis, start, length))
        inside = inside.narrow(axis, before, size)
    return inside
