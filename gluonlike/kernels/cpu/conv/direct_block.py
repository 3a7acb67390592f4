"""A 2x2 block of a convolution by direct sums, for where Winograd's transforms are not finite.

The transforms subtract pixels, and so make NaN of an infinity that a direct sum keeps.
"""

import functools
import itertools
import operator
from typing import NamedTuple

from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cpu.gemm.microkernel import max_width
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import routine
from gluonlike.kernels.cpu.llvm.values import Int, Pointer


class StoredFilters(NamedTuple):
    """The weights as their array holds them: the first tap's address, and strides."""

    address: Address
    per_filter: int
    per_channel: int
    per_line: int
    per_pixel: int


@routine
def sum_block(
    k: Builder,
    patch: Pointer,
    channels: Int,
    filters: Int,
    block: Pointer,
    weights: Pointer,
    per_filter: Int,
    per_channel: Int,
    per_line: Int,
    per_pixel: Int,
    *,
    size: int,
) -> None:
    """`patch` holds the addresses of its `(size + 1) ** 2` pixels. `block` has a row of a tile per pixel."""
    pitch = max_width(k.target) * k.lanes
    gathered = k.local_array(k.lanes)
    for first, count in k.blocks(0, filters, k.lanes):
        totals = {place: k.variable(k.vector(0)) for place in itertools.product(range(2), repeat=2)}
        is_filter, tap = k.first_lanes(count), k.variable(k.integer(0))
        with k.forever() as done:
            channel, row, column = tap.value // size**2, tap.value // size % size, tap.value % size
            start = weights + (channel * per_channel + row * per_line + column * per_pixel)
            for lane in k.range(0, count):
                (gathered + lane).store_float(k.broadcast(start + (first + lane) * per_filter))
            for (i, j), total in totals.items():
                pixel = patch.word((row + i) * (size + 1) + column + j).load_int().to_pointer()
                total.value += k.broadcast(pixel + channel) * k.load(gathered, is_filter)
            has_number = functools.reduce(
                operator.or_, (each.value == each.value for each in totals.values())
            )
            tap.value += 1
            # NaN is final. Stopping there keeps a network that has diverged from crawling.
            k.jump_if((tap.value == channels * size**2) | ~(has_number & is_filter).any(), done)
        for pixel_number, total in enumerate(totals.values()):
            k.store(block + (first + pixel_number * pitch), total.value)
