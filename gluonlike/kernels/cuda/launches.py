"""Launches as records. A program holds each with its arguments, and loads it on its GPU at its first run."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from gluonlike.core.ranges import DeferredCheck, flag_for
from gluonlike.core.types import Array
from gluonlike.kernels.cuda.device import cupy, per_gpu
from gluonlike.kernels.view import View

Launcher: TypeAlias = Callable[..., object]
"""Gets a whole flat array and an element offset for each address, and NumPy scalars for numbers."""


class Record(Protocol):
    def load(self) -> Launcher:
        """Do what a CUDA graph cannot hold, such as compiling, on the current GPU."""

    def fits_graph(self, pointers: Sequence[int]) -> bool:
        """Whether a launch on these addresses neither allocates nor waits."""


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

    def fits_graph(self, pointers: Sequence[int]) -> bool:
        return True


class LibraryCall(NamedTuple):
    function: Callable[..., None]
    """Gets a pointer for each address, and queues work on the current stream."""

    def load(self) -> Launcher:
        return lambda *places: self.function(*pointers_in(places))

    def fits_graph(self, pointers: Sequence[int]) -> bool:
        return True


class CupyCall(NamedTuple):
    function: Callable[..., object]
    """Gets a CuPy array for each address."""
    operands: Sequence[View]

    def load(self) -> Launcher:
        return lambda *places: self.function(*map(_as_array, self.operands, places[::2], places[1::2]))

    def fits_graph(self, pointers: Sequence[int]) -> bool:
        return False


def pointers_in(places: Sequence[Any]) -> list[int]:
    """From a launcher's arrays and offsets."""
    pairs = zip(places[::2], places[1::2], strict=True)
    return [base.data.ptr + int(offset) * base.itemsize for base, offset in pairs]


def _as_array(view: View, base: Array, offset: int) -> Array:
    if view == view.reshape(*view.shape):
        return base[int(offset) : int(offset) + view.type.size].reshape(view.shape)
    strides = tuple(stride * base.itemsize for stride in view.strides)
    return cupy().lib.stride_tricks.as_strided(base[int(offset) :], view.shape, strides)


@per_gpu
def _compile(code: str, name: str, shared_bytes: int) -> Any:
    # Contracting a * b + c would make fused loops round differently from the operators that they replace.
    kernel = cupy().RawKernel(code, name, options=("--fmad=false",))
    # CuPy shares one function among equal sources, so the limit may only rise.
    if shared_bytes and shared_bytes > kernel.max_dynamic_shared_size_bytes:
        kernel.max_dynamic_shared_size_bytes = shared_bytes
    # Unlike the RawKernel, its function launches cooperatively without being linked to libcudadevrt.
    return kernel.kernel
