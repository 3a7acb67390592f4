"""Runs programs with each of their arrays against a page that cannot be touched. A stray access kills it."""

import ctypes
import mmap

import numpy as np

from gluonlike.kernels.cpu.llvm.target import using_target
from gluonlike.kernels.cpu.program import Program
from tests.kernels.cpu import test_expansion
from tests.kernels.cpu import test_random_shapes as shapes
from tests.kernels.support import TARGETS
from tests.ops.harness import VALID, run_hybridized

ON_RANDOM_SHAPES = (
    shapes.test_products,
    shapes.test_batches_of_products_with_a_vector,
    shapes.test_depthwise_convolutions,
    test_expansion.test_random_blocks,
    shapes.test_weight_gradients,
    shapes.test_sums,
    shapes.test_copies,
    shapes.test_reversals,
    shapes.test_a_few_planes_are_interleaved,
)

_protect = ctypes.CDLL(None).mprotect
_protect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


def guarded(array, at_end):
    """A copy that ends, or starts, exactly where accessible memory does."""
    page = mmap.PAGESIZE
    size = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, size + 2 * page), np.uint8)
    for offset in 0, page + size:
        assert _protect(memory.ctypes.data + offset, page, 0) == 0
    copy = np.ndarray(array.shape, array.dtype, memory, page + (size - array.nbytes) * at_end)
    copy[...] = array
    return copy


def guard_programs(at_end):
    def run(program, arrays):
        copies = [None if array is None else guarded(array, at_end) for array in arrays]
        unguarded(program, list(copies))
        for array, copy in zip(arrays, copies, strict=True):
            if array is not None:
                array[...] = copy

    Program.run = run


unguarded = Program.run


def main():
    # Tails are masked differently on each target. Starts are not.
    for target, at_end in [(TARGETS[0], False), *((target, True) for target in TARGETS)]:
        guard_programs(at_end)
        with using_target(target):
            for test in ON_RANDOM_SHAPES:
                print(target.name, test.__name__, flush=True)
                test(target)
            for case in VALID:
                if case.is_large:
                    print(target.name, case.id, flush=True)
                    run_hybridized(case)
    print("done")
