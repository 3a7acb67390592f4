"""Runs unmodified CUDA C on the host: g++ compiles it, and each CUDA thread is a fibre.

It models one-dimensional launches, ordinary and cooperative, static and dynamic shared memory,
`__syncthreads`, `__shfl_xor_sync` over a whole warp, counters that blocks add to and spin on, and `__half` as
a storage type. Every access must be aligned, and lie in shared memory or in the allocation of an argument.

It does not model memory ordering, speed, or a GPU's rounding (fused multiply-adds, subnormals flushed to
zero, its own mathematical functions).
"""

from tests.support.shim.errors import (
    AccessError,
    CompileError,
    DeadlockError,
    DivergenceError,
    LaunchError,
    RaceError,
)
from tests.support.shim.launching import ORDERS, launch, thread_order

__all__ = [
    "ORDERS",
    "AccessError",
    "CompileError",
    "DeadlockError",
    "DivergenceError",
    "LaunchError",
    "RaceError",
    "launch",
    "thread_order",
]
