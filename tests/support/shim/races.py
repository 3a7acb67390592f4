"""Finds races by running a launch in both orders."""

import ctypes

import numpy as np
from numpy.lib.array_utils import byte_bounds

from tests.support.shim.errors import RaceError
from tests.support.shim.kernel import Kernel
from tests.support.shim.parameters import Argument


def run_in_both_orders(
    kernel: Kernel, blocks: int, threads: int, arguments: tuple[Argument, ...], *, reverse: bool
) -> None:
    """Leave the effect of one run, and raise `RaceError` unless the other order gives the same bits.

    Both runs use the arguments' own memory, which is put back in between, so overlaps stay as they are.
    """
    written = {
        position: _allocation_bounds(arguments[position])
        for position, parameter in enumerate(kernel.parameters)
        if parameter.is_written
    }
    before = _read(written)
    kernel.run(blocks, threads, arguments, reverse=not reverse)
    other_order = _read(written)
    for position, (begin, end) in written.items():
        ctypes.memmove(begin, before[position], end - begin)
    kernel.run(blocks, threads, arguments, reverse=reverse)
    for position, contents in _read(written).items():
        if contents != other_order[position]:
            raise RaceError(
                f"Kernel {kernel.name} leaves other values in argument {position} when its threads run in "
                "reverse order. Look for a missing barrier, threads that write the same element, or shared "
                "memory that is read before it is written."
            )


def _allocation_bounds(array: np.ndarray) -> tuple[int, int]:
    """A kernel sees only a pointer, and may write past the view that it came from."""
    owner = link = array
    while (link := getattr(link, "base", None)) is not None:
        if isinstance(link, np.ndarray):
            owner = link
    return byte_bounds(owner)


def _read(regions: dict[int, tuple[int, int]]) -> dict[int, bytes]:
    return {position: ctypes.string_at(begin, end - begin) for position, (begin, end) in regions.items()}
