"""float16 and bfloat16 factors, in the 32-bit words that the GEMM and convolution loops read.

Where the CPU has a bfloat16 dot product, a word is a pair of neighbours along the axis that is summed over.
The loops then see a float32 operand of half the depth, which they pack, transpose and pad as any other: only
the micro-kernel's instruction differs. Elsewhere a word is one element, widened.
"""

import functools
import math

from gluonlike.core.sizes import example_of, least
from gluonlike.core.types import FLOAT32, DType, is_bfloat16, is_half
from gluonlike.kernels.backend import Matrix
from gluonlike.kernels.buffers import Address
from gluonlike.kernels.cpu.gemm.microkernel import BFLOAT16_PAIRS, FLOATS, Arithmetic
from gluonlike.kernels.cpu.gemm.packing import Weights
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import kernel
from gluonlike.kernels.cpu.llvm.target import current_target
from gluonlike.kernels.cpu.llvm.values import Int, Pointer
from gluonlike.kernels.cpu.loops import tasks_for
from gluonlike.kernels.cpu.transpose import load_pairs
from gluonlike.kernels.cpu.widening import widened
from gluonlike.kernels.program import ProgramBuilder
from gluonlike.kernels.registry import ceil_div
from gluonlike.kernels.view import View

_TASKS_PER_THREAD = 2


def arithmetic_for(dtype: DType) -> Arithmetic:
    return BFLOAT16_PAIRS if is_bfloat16(dtype) and current_target().has_bfloat16_dot else FLOATS


def as_words(program: ProgramBuilder, factor: View, axis: int, arithmetic: Arithmetic) -> View:
    """The factor of a product that sums over `axis`. It is contiguous, unless that axis is its last."""
    if not is_half(factor.address.dtype):
        return factor
    if arithmetic == FLOATS or not math.prod(factor.shape):
        return widened(program, factor)
    depth, inner = factor.shape[axis], math.prod(factor.shape[axis + 1 :])
    shape = *factor.shape[:axis], ceil_div(depth, 2), *factor.shape[axis + 1 :]
    is_innermost = type(inner) is int and inner == 1
    if is_innermost and all(number % 2 == 0 for number in (depth, *factor.strides[:axis])):
        strides = *(stride // 2 for stride in factor.strides[:axis]), *factor.strides[axis:]
        return View(factor.address._replace(dtype=FLOAT32), shape, strides)
    words = View.contiguous(program.scratch(math.prod(shape)), *shape)
    fill = functools.partial(_pad_rows if is_innermost else _interleave, factor, axis)
    program.convert(factor.address, words.address, ("pairs", factor.shape, factor.strides, axis), fill)
    return words


def as_factor(program: ProgramBuilder, factor: View, axis: int, arithmetic: Arithmetic) -> View:
    """`as_words` of matrices for `launch_gemm`, which pairs rows by itself as it packs or transposes them."""
    sums_rows = arithmetic == BFLOAT16_PAIRS and axis == len(factor.shape) - 2
    return (
        factor if sums_rows and factor.shape[axis] % 2 == 0 else as_words(program, factor, axis, arithmetic)
    )


def depth_of(factor: View, axis: int) -> int:
    """In words."""
    return factor.shape[axis] // 2 if is_bfloat16(factor.address.dtype) else factor.shape[axis]


def weights_of(program: ProgramBuilder, matrix: Matrix) -> Weights:
    if not is_half(matrix.address.dtype):
        return Weights(*matrix)
    width, axis = matrix.gates * matrix.columns, int(matrix.transposed)
    stored = View.contiguous(matrix.address, *((width, matrix.depth) if axis else (matrix.depth, width)))
    arithmetic = arithmetic_for(matrix.address.dtype)
    words = as_factor(program, stored, axis, arithmetic)
    return Weights(words.address, depth_of(words, axis), *matrix[2:], arithmetic=arithmetic)


def _pad_rows(factor: View, axis: int, program: ProgramBuilder, source: Address, words: Address) -> None:
    """A row of odd length ends in a zero, since what follows it in memory may be NaN."""
    rows, depth = View(source, factor.shape[: axis + 1], factor.strides[: axis + 1]), factor.shape[axis]
    padded = View.contiguous(words._replace(dtype=source.dtype), *factor.shape[:axis], 2 * ceil_div(depth, 2))
    if depth % 2:  # Short rows are cleared sooner all at once.
        is_short = example_of(depth) < current_target().lanes
        program.backend.fill(program, 0, padded if is_short else padded.narrow(axis, depth, 1))
    program.backend.copy(program, rows, padded.narrow(axis, 0, depth))


def _interleave(factor: View, axis: int, program: ProgramBuilder, source: Address, words: Address) -> None:
    depth, inner = factor.shape[axis], math.prod(factor.shape[axis + 1 :])
    rows = math.prod(factor.shape[:axis]) * ceil_div(depth, 2)
    work = rows * (inner / 4 + 10)
    tasks = least(rows, tasks_for(work, _TASKS_PER_THREAD))
    program.launch(
        interleave_rows.variant(), source, words, rows, depth, inner, tasks, tasks=tasks, work=work
    )


@kernel
def interleave_rows(
    k: Builder, source: Pointer, target: Pointer, rows: Int, depth: Int, columns: Int, tasks: Int
) -> None:
    """Each two rows of matrices that have `depth` become one row of words. A last one pairs with zeros."""
    pairs = (depth + 1) // 2
    for row in k.range(rows * k.task // tasks, rows * (k.task + 1) // tasks):
        first = row % pairs * 2
        even = source.of("bfloat16") + (row // pairs * depth + first) * columns
        odd = even + (depth - 1 - first).at_most(1) * columns
        for column, mask in k.spans(0, columns):
            word = load_pairs(k, even + column, odd + column, mask).reinterpret()
            word = (first + 1 < depth).select(word, word & 0xFFFF)
            k.store(target + (row * columns + column), word.reinterpret(), mask)
