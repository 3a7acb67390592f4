"""Launches kernels on the host, and puts each through every check that needs no GPU."""

import contextlib
import functools
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from tests.support import nvrtc
from tests.support.shim.kernel import Extent, Grid, Kernel
from tests.support.shim.parameters import Argument
from tests.support.shim.races import run_in_both_orders

Order = Literal["forward", "reverse"]
ORDERS: tuple[Order, ...] = ("forward", "reverse")

# How often a kernel without barriers runs in both orders, for each size of its grid and blocks.
COMPARED_LAUNCHES = 4

_order: Order = "forward"
_launches: Counter[tuple[Kernel, Grid]] = Counter()
_scheduler_lock = threading.Lock()


@contextlib.contextmanager
def thread_order(order: Order) -> Iterator[None]:
    """Run the blocks of a grid, and the threads of a block, in this order."""
    global _order
    if order not in ORDERS:
        raise ValueError(f"The order must be one of {ORDERS}, but is {order!r}.")
    previous, _order = _order, order
    try:
        yield
    finally:
        _order = previous


def launch(
    code: str,
    name: str,
    grid: Extent,
    block: Extent,
    arguments: Iterable[Argument],
    *,
    shared_bytes: int = 0,
    cooperative: bool = False,
    find_races: bool = True,
) -> None:
    """Run the kernel `name` of the CUDA source `code`, which NVRTC must accept too.

    An array is passed as the address of its first element whatever its strides, as CuPy passes it.
    `shared_bytes` is the dynamic shared memory of a block. Only `cooperative` blocks run side by side.
    With `find_races`, a kernel's first launches must give the same bits in both orders, and so must
    every launch of a kernel with barriers or shuffles.
    """
    arguments = tuple(arguments)
    with _scheduler_lock:
        kernel = _compile(code, name)
        sizes = Grid(*kernel.check_launch(grid, block, arguments), shared_bytes, cooperative)
        is_early = _launches[kernel, sizes] < COMPARED_LAUNCHES
        if find_races and (kernel.synchronises or is_early):
            run_in_both_orders(kernel, sizes, arguments, reverse=_order == "reverse")
            _launches[kernel, sizes] += 1
        else:
            kernel.run(sizes, arguments, reverse=_order == "reverse")


@functools.cache
def _compile(code: str, name: str) -> Kernel:
    kernel = Kernel(code, name)
    nvrtc.check(code)
    return kernel
