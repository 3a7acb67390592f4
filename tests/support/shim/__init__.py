"""Runs unmodified CUDA C on the host: g++ compiles it, and each CUDA thread is a fibre.

It models one-dimensional launches, static shared memory, `__syncthreads`, `__shfl_xor_sync` over a whole
warp and `__half` as a storage type. It does not model memory ordering, speed, or a GPU's rounding
(fused multiply-adds, subnormals flushed to zero, its own mathematical functions).
"""

from tests.support.shim.errors import CompileError, DivergenceError, LaunchError, RaceError
from tests.support.shim.launching import ORDERS, launch, thread_order

__all__ = ["ORDERS", "CompileError", "DivergenceError", "LaunchError", "RaceError", "launch", "thread_order"]
