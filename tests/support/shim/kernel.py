"""One CUDA kernel, compiled for the host."""

import ctypes
import operator
import re

import numpy as np

from tests.support.shim import compiler
from tests.support.shim.errors import DivergenceError, LaunchError
from tests.support.shim.parameters import Argument, check_arguments, parse_parameters

Extent = int | tuple[int, ...]

MOST_BLOCKS = 2**31 - 1
MOST_THREADS = 1024


class Kernel:
    def __init__(self, code: str, name: str) -> None:
        self.name = name
        self.synchronises = "__syncthreads" in code or "__shfl" in code
        self._library = compiler.load_kernel(_host_source(code, name))
        self._library.shim_parameter_types.restype = ctypes.c_char_p
        self.parameters = parse_parameters(self._library.shim_parameter_types().decode())
        self._most_threads = min(self._library.shim_thread_limit(), MOST_THREADS)

    def check_launch(self, grid: Extent, block: Extent, arguments: tuple[Argument, ...]) -> tuple[int, int]:
        """Return the number of blocks and of threads in each, if a GPU would run this launch."""
        check_arguments(self.name, self.parameters, arguments)
        return self._count(grid, MOST_BLOCKS, "blocks"), self._count(
            block, self._most_threads, "threads a block"
        )

    def run(self, blocks: int, threads: int, arguments: tuple[Argument, ...], *, reverse: bool) -> None:
        values = [_value_in_memory(argument) for argument in arguments]
        run_grid = compiler.load_scheduler().shim_run_grid
        run_grid.restype = ctypes.c_char_p
        fault = run_grid(
            self._library.shim_kernel,
            (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values)),
            ctypes.c_uint(blocks),
            ctypes.c_uint(threads),
            ctypes.c_bool(self.synchronises),
            ctypes.c_bool(reverse),
        )
        if fault:
            raise DivergenceError(f"In kernel {self.name}, {fault.decode()}.")

    def _count(self, extent: Extent, limit: int, unit: str) -> int:
        count, *other_axes = extent if isinstance(extent, tuple) else (extent,)
        if other_axes not in ([], [1], [1, 1]):
            raise LaunchError(f"The shim runs one-dimensional launches, but kernel {self.name} got {extent}.")
        if not 1 <= operator.index(count) <= limit:
            raise LaunchError(f"Kernel {self.name} can run 1 to {limit} {unit}, but got {count}.")
        return int(count)


def _host_source(code: str, name: str) -> str:
    bounds = re.search(rf"__launch_bounds__\(([^,;{{]+?)(,[^;{{]*?)?\)\s*(void\s+)?{name}\s*\(", code)
    return "\n".join(
        [
            '#include "language.h"',
            f'#line 1 "{name}.cu"',
            code,
            f"#define SHIM_KERNEL ::{name}",
            f"#define SHIM_THREAD_LIMIT {bounds[1] if bounds else MOST_THREADS}",
            '#include "entry.h"',
        ]
    )


def _value_in_memory(argument: Argument) -> np.ndarray:
    if isinstance(argument, np.ndarray):
        return np.array(argument.ctypes.data, np.uintp)
    return np.array(argument)
