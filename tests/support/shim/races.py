"""Finds races by running a launch in both orders."""

import ctypes

from tests.support.shim.errors import RaceError
from tests.support.shim.kernel import Grid, Kernel
from tests.support.shim.parameters import Argument, allocation_bounds


def run_in_both_orders(kernel: Kernel, grid: Grid, arguments: tuple[Argument, ...], *, reverse: bool) -> None:
    """Leave the effect of one run, and raise `RaceError` unless the other order gives the same bits.

    Both runs use the arguments' own memory, which is put back in between, so overlaps stay as they are.
    """
    written = {
        position: allocation_bounds(arguments[position])
        for position, parameter in enumerate(kernel.parameters)
        if parameter.is_written
    }
    before = _read(written)
    kernel.run(grid, arguments, reverse=not reverse)
    other_order = _read(written)
    for position, (begin, end) in written.items():
        ctypes.memmove(begin, before[position], end - begin)
    kernel.run(grid, arguments, reverse=reverse)
    for position, contents in _read(written).items():
        if contents != other_order[position]:
            raise RaceError(
                f"Kernel {kernel.name} leaves other values in argument {position} when its threads run in "
                "reverse order. Look for a missing barrier, threads that write the same element, or shared "
                "memory that is read before it is written."
            )


def _read(regions: dict[int, tuple[int, int]]) -> dict[int, bytes]:
    return {position: ctypes.string_at(begin, end - begin) for position, (begin, end) in regions.items()}
