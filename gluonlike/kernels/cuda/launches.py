"""Launches as records. A program holds each with its arguments, and loads it on its GPU at its first run."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from gluonlike.core.ranges import DeferredCheck, flag_for
from gluonlike.kernels.cuda.device import cupy, per_gpu

Launcher: TypeAlias = Callable[..., object]
"""Gets a whole flat array and an element offset for each address, and NumPy scalars for numbers."""


class Grid(NamedTuple):
    blocks: int
    threads: int
    shared_bytes: int = 0
    """Of dynamic shared memory, for each block."""
    cooperative: bool = False


class KernelLaunch(NamedTuple):
    code: str
    name: str
    grid: Grid
    checks: tuple[DeferredCheck, ...] = ()
    """Their flags follow the other arguments."""

    def load(self) -> Launcher:
        blocks, threads, shared_bytes, cooperative = self.grid
        function, flags = _compile(self.code, self.name, shared_bytes), tuple(map(flag_for, self.checks))

        def launch(*arguments: Any) -> None:
            function((blocks,), (threads,), arguments + flags, shared_bytes, None, cooperative)

        return launch


@per_gpu
def _compile(code: str, name: str, shared_bytes: int) -> Any:
    # Contracting a * b + c would make fused loops round differently from the operators that they replace.
    kernel = cupy().RawKernel(code, name, options=("--fmad=false",))
    # CuPy shares one function among equal sources, so the limit may only rise.
    if shared_bytes and shared_bytes > kernel.max_dynamic_shared_size_bytes:
        kernel.max_dynamic_shared_size_bytes = shared_bytes
    # Unlike the RawKernel, its function launches cooperatively without being linked to libcudadevrt.
    return kernel.kernel
