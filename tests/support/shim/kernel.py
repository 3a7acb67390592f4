"""One CUDA kernel, compiled for the host."""

import ctypes
import operator
import re
from typing import NamedTuple

import numpy as np

from tests.support.shim import compiler
from tests.support.shim.errors import AccessError, DeadlockError, DivergenceError, LaunchError
from tests.support.shim.parameters import Argument, allocation_bounds, check_arguments, parse_parameters

Extent = int | tuple[int, ...]

MOST_BLOCKS = 2**31 - 1
MOST_THREADS = 1024

_DYNAMIC_SHARED = r"extern __shared__ (?:__align__\(\d+\) )?([\w ]+) (\w+)\[\];"
_FAULTS = {"divergence": DivergenceError, "deadlock": DeadlockError, "access": AccessError}


class Grid(NamedTuple):
    blocks: int
    threads: int
    shared_bytes: int
    cooperative: bool


class _Launch(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("kernel", "arguments", "allocations")),
        *((name, ctypes.c_uint) for name in ("argument_count", "blocks", "threads", "shared_bytes")),
        *((name, ctypes.c_bool) for name in ("synchronises", "cooperative", "reversed")),
    )


class Kernel:
    def __init__(self, code: str, name: str) -> None:
        self.name = name
        self.synchronises = any(word in code for word in ("__syncthreads", "__shfl", "volatile", "atomicAdd"))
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

    def run(self, grid: Grid, arguments: tuple[Argument, ...], *, reverse: bool) -> None:
        values = [_value_in_memory(argument) for argument in arguments]
        addresses = np.array([value.ctypes.data for value in values], np.uintp)
        allocations = np.array([allocation_bounds(argument) for argument in arguments], np.uintp)
        launch = _Launch(
            kernel=ctypes.cast(self._library.shim_kernel, ctypes.c_void_p),
            arguments=addresses.ctypes.data,
            allocations=allocations.ctypes.data,
            argument_count=len(arguments),
            synchronises=self.synchronises,
            reversed=reverse,
            **grid._asdict(),
        )
        run_grid = compiler.load_scheduler().shim_run_grid
        run_grid.restype = ctypes.c_char_p
        if fault := run_grid(ctypes.byref(launch)):
            kind, _, description = fault.decode().partition(":")
            raise _FAULTS[kind](f"In kernel {self.name}, {description}.")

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
            re.sub(_DYNAMIC_SHARED, r"\1* const \2 = (\1*)shim_dynamic_shared;", code),
            f"#define SHIM_KERNEL ::{name}",
            f"#define SHIM_THREAD_LIMIT {bounds[1] if bounds else MOST_THREADS}",
            '#include "entry.h"',
        ]
    )


def _value_in_memory(argument: Argument) -> np.ndarray:
    if isinstance(argument, np.ndarray):
        return np.array(argument.ctypes.data, np.uintp)
    return np.array(argument)
