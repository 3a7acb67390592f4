"""What the two attention kernels share: their arguments, their products, and the masks of a tile.

The matrices are float32, or bfloat16 where the CPU has a dot product for that. Each factor of a product is
then paired along the axis that is summed over, as in `gemm.operands`. Scores and sums are always float32.
"""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from gluonlike.core.sizes import if_less, least
from gluonlike.core.types import FLOAT32, ArrayType
from gluonlike.kernels.backend import Backend
from gluonlike.kernels.cpu.attention.prefetching import prefetch_next_rows
from gluonlike.kernels.cpu.gemm.microkernel import (
    BFLOAT16_PAIRS,
    FLOATS,
    MAX_HEIGHT,
    gemm_microkernel,
    max_width,
)
from gluonlike.kernels.cpu.gemm.offsets import Grid
from gluonlike.kernels.cpu.gemm.operands import arithmetic_for
from gluonlike.kernels.cpu.gemm.prefetching import Stream
from gluonlike.kernels.cpu.llvm import halves
from gluonlike.kernels.cpu.llvm.builder import Builder
from gluonlike.kernels.cpu.llvm.function import Arguments, routine
from gluonlike.kernels.cpu.llvm.target import Target, current_target
from gluonlike.kernels.cpu.llvm.values import Bool, Int, Pointer, Vector
from gluonlike.kernels.cpu.loops import evaluate as emit
from gluonlike.kernels.cpu.thread_pool import thread_count
from gluonlike.kernels.cpu.transpose import load_pairs, transpose
from gluonlike.kernels.expression import Expression, record
from gluonlike.kernels.program import Argument, ProgramBuilder
from gluonlike.kernels.registry import ceil_div
from gluonlike.kernels.view import View
from gluonlike.ops.nn.dropout import SeededDropout, random_bits
from gluonlike.ops.nn.fused_attention import FusedAttention, HeadLayout, evaluate, linear_part

NEGLIGIBLE = -64.0
"""A logit this far below its row's largest has weight 0, not 1e-28, which would breed slow subnormals."""

_MOST_BATCH_AXES = 4
_CACHE_LINE_FLOATS = 16


def block_size(target: Target) -> int:
    """The queries that are computed together. It is also the distance between rows of sums."""
    return max_width(target) * target.lanes


def tile_size(target: Target) -> int:
    """The keys whose weights stay in the first-level cache between two products."""
    return MAX_HEIGHT * min(16, 512 // block_size(target))


def is_supported(op: FusedAttention, types: Sequence[ArrayType], backend: Backend) -> bool:
    batch_axes = *(len(each.axes) - 3 for each in op.heads), *(len(each.batch) for each in op.masks)
    # One query would fill one lane. GEMV serves it, and reads the keys just once.
    if max(batch_axes) > _MOST_BATCH_AXES or op.heads[0].shape[1] == 1:
        return False
    is_paired = arithmetic_for(types[0].dtype) == BFLOAT16_PAIRS
    return all(each.shape[2] % 2 == 0 for each in op.heads) if is_paired else types[0].dtype == FLOAT32


def workspace(program: ProgramBuilder, tasks: int, *sizes: int) -> list[Argument]:
    """The arguments for buffers of so many floats: one for each thread, or each task if those are fewer."""
    arguments: list[Argument] = []
    for size in (ceil_div(size, _CACHE_LINE_FLOATS) * _CACHE_LINE_FLOATS for size in sizes):
        by_task = if_less(tasks, thread_count(), size, 0)
        arguments += program.scratch(least(tasks, thread_count()) * size), by_task, size - by_task
    return arguments


def own_buffer(k: Builder, rest: Arguments) -> Pointer:
    """One of those from `workspace`."""
    return rest.pointer() + k.task * rest.integer() + k.thread * rest.integer()


def transposed_stride(keys: Any) -> Any:
    """For rows that span all keys: an odd number of cache lines, so that rows do not evict each other."""
    return (keys // (2 * _CACHE_LINE_FLOATS) * 2 + 3) * _CACHE_LINE_FLOATS


class Matrix(NamedTuple):
    start: Pointer
    stride: Int

    @staticmethod
    def arguments(program: ProgramBuilder, layout: HeadLayout, array: View) -> list[Argument]:
        heads = array.reshape(*layout.frame).permute(layout.axes).at(layout.part)
        starts = Grid(heads.shape[:-2], heads.strides[:-2])
        return [heads.address, starts.table(program), heads.strides[-2]]

    @classmethod
    def read(cls, rest: Arguments, item: Int, element: str = "float32") -> "Matrix":
        """Matrix number `item` of those that `arguments` described."""
        return cls(rest.pointer().of(element) + rest.pointer().word(item).load_int(), rest.integer())

    @classmethod
    def peek(cls, rest: Arguments, item: Int, element: str, count: int) -> list["Matrix"]:
        """The next so many, which can still be read. The item after the last is the first."""
        reader = copy.copy(rest)
        return [cls.read(reader, item, element) for _ in range(count)]

    @property
    def run(self) -> int:
        """The elements in a word."""
        return 2 if self.start.element == "bfloat16" else 1

    def from_row(self, row: Int) -> "Matrix":
        return Matrix(self.start + row * self.stride, self.stride)

    def as_words(self) -> "Matrix":
        """As a factor whose rows are summed along."""
        return Matrix(self.start.of("float32"), self.stride // self.run)

    def copy_words(self, k: Builder, rows: Int, width: Int, target: Pointer) -> None:
        copy_rows(k, *self.as_words(), rows, width // self.run, target, width // self.run)

    def copy_columns(self, k: Builder, rows: Int, width: Int, target: Pointer) -> None:
        """Its transpose, in words. A last row pairs with zeros."""
        stride = transposed_stride(rows)
        transpose(k, *self, rows // self.run, width, target, stride, in_pairs=self.run == 2)
        if self.run == 2:
            with k.when(rows % 2 == 1):
                for column in k.range(0, width):
                    word = k.broadcast(self.from_row(rows - 1).start + column).reinterpret() >> 16
                    (target + (column * stride + rows // 2)).store_float(word.reinterpret())


def words_in(count: Int, run: int) -> Int:
    return (count + run - 1) // run


def as_word(values: Sequence[Vector]) -> Vector:
    """One value as it is, or two rounded to bfloat16."""
    if len(values) == 1:
        return values[0]
    low, high = (each.wrap(halves.rounded(each.code, "bfloat16", each.ir)).reinterpret() for each in values)
    return (low >> 16 | high).reinterpret()


def values_in(word: Vector, run: int) -> list[Vector]:
    bits = word.reinterpret()
    return [word] if run == 1 else [(bits << 16).reinterpret(), (bits & 0xFFFF0000).reinterpret()]


def rows_of_word(first: Int, count: Int, run: int) -> list[tuple[Int, Callable[[Vector], Vector]]]:
    """The rows that share a word, each with what makes its value zero if it lies beyond `count`."""
    second = (first + 1).at_most(count - 1), lambda value: (first + 1 < count).select(value, 0)
    return [(first, lambda value: value), second][:run]


@routine
def copy_rows(
    k: Builder,
    source: Pointer,
    source_stride: Int,
    rows: Int,
    columns: Int,
    target: Pointer,
    stride: Int,
    *,
    into: str = "float32",
    in_pairs: bool = False,
) -> None:
    """`in_pairs`, each two rows of bfloat16 become one of words."""
    source, target, run = source.of("bfloat16" if in_pairs else "float32"), target.of(into), 1 + in_pairs
    for row in k.range(0, rows, run):
        line, odd = (source + each.at_most(rows - 1) * source_stride for each in (row, row + 1))
        for column, mask in k.spans(0, columns):
            if in_pairs:
                word = load_pairs(k, line + column, odd + column, mask).reinterpret()
                values = (row + 1 < rows).select(word, word & 0xFFFF).reinterpret()
            else:
                values = k.load(line + column, mask)
            k.store(target + (row // run * stride + column), values, mask)


def clear(k: Builder, target: Pointer, floats: Int) -> None:
    for position in k.range(0, floats, k.lanes):
        k.store(target + position, k.vector(0))


@routine
def multiply(
    k: Builder,
    a: Pointer,
    stride: Int,
    rows: Int,
    depth: Int,
    panel: Pointer,
    vectors: Int,
    sums: Pointer,
    resume: Int,
    upcoming: Pointer,
    *,
    run: int,
) -> None:
    """`sums = a @ panel`, or `+=` if `resume`, for a panel of so many `vectors`. Both are in words.

    `upcoming` is from `list_upcoming`.
    """
    arithmetic = BFLOAT16_PAIRS if run == 2 else FLOATS
    offsets, idle = k.local_array(2 * MAX_HEIGHT), Stream.idle(k, panel)
    for line in range(MAX_HEIGHT):
        offsets.word(line).store_int(stride * line)
    for row, height in k.blocks(0, rows, MAX_HEIGHT):
        lines, into = (a + row * stride, offsets, offsets), sums + row * block_size(k.target)
        prefetch_next_rows(k, upcoming)
        tile = height, vectors, depth, *lines, panel, into, resume
        gemm_microkernel(k, *tile, *idle, *idle, gathers=False, arithmetic=arithmetic)


def whole_tiles(count: Int, limit: Int) -> Int:
    """`count` keys, rounded up to whole tiles of the micro-kernel.

    A tile's height decides its order of summation, and backward must find the same scores to the last bit.
    """
    return ((count + MAX_HEIGHT - 1) // MAX_HEIGHT * MAX_HEIGHT).at_most(limit)


def weight_of(difference: Vector) -> Vector:
    """`exp` of a logit less its row's largest. Never being positive, that takes half the instructions."""
    rounder = 1.5 * 2**23 + 127  # Adding it leaves the biased exponent in the low bits.
    power = difference * math.log2(math.e)
    shifted = power + rounder
    fraction = power - (shifted - rounder)
    series = difference.lift(math.log(2) ** 6 / math.factorial(6))
    for n in reversed(range(6)):
        series = series.multiply_add(fraction, math.log(2) ** n / math.factorial(n))
    return (difference < NEGLIGIBLE).select(0, series * (shifted.reinterpret() << 23).reinterpret())


class Block:
    """Up to `block_size` consecutive queries."""

    def __init__(self, k: Builder, first: Int, queries: Int) -> None:
        self._k, self.first = k, first
        self.count = (queries - first).at_most(block_size(k.target))
        self.vectors = (self.count + k.lanes - 1) // k.lanes
        self.padded = self.vectors * k.lanes

    def columns(self) -> Iterator[tuple[Int, Bool]]:
        """A loop over its vectors: the first query of each, and the lanes that hold one."""
        for column, count in self._k.blocks(0, self.count, self._k.lanes):
            yield column, self._k.first_lanes(count)

    def pack(self, matrix: Matrix, width: Int, panel: Pointer) -> None:
        """Its rows of `matrix`, as the columns of a panel of words."""
        depth = width // matrix.run
        with self._k.when(self.count < self.padded):
            clear(self._k, panel, depth * self.padded)
        transpose(self._k, *matrix.from_row(self.first).as_words(), self.count, depth, panel, self.padded)

    def unpack(self, sums: Pointer, width: Int, matrix: Matrix) -> None:
        """The columns of `sums`, as its rows of `matrix`."""
        rows, into = matrix.from_row(self.first), matrix.start.element
        transpose(self._k, sums, block_size(self._k.target), width, self.count, *rows, into=into)


class Masking(NamedTuple):
    """The part of an attention's masks and dropout that is compiled into its kernels."""

    expression: Expression
    """From the masks and one more value to its logit, its weight and its gradient."""
    varies: tuple[tuple[bool, bool], ...]
    """For each mask: whether it varies with the query, and with the key."""
    drops: bool

    @classmethod
    def bind(
        cls, program: ProgramBuilder, op: FusedAttention, inputs: Sequence[View], tasks: int
    ) -> tuple["Masking", list[Argument]]:
        """With the arguments that `Masks` reads."""
        trees = op.logits, op.weights, linear_part(op.logits)
        expression, constants = record(
            lambda m, *leaves: [evaluate(t, leaves, lambda op, *x: op.formula(m, *x)) for t in trees],
            len(op.masks) + 1,
        )
        arguments: list[Argument] = list(constants)
        varies = tuple((layout.shape[-2] != 1, layout.shape[-1] != 1) for layout in op.masks)
        for layout, array, (by_query, _) in zip(op.masks, inputs[op.sources :], varies, strict=False):
            strides = array.reshape(*layout.shape).strides_in((*layout.batch, *layout.shape[-2:]))
            arguments += array.address, Grid(layout.batch, strides[:-2]).table(program), layout.shape[-1]
            arguments += (
                workspace(program, tasks, layout.shape[-1] * block_size(current_target())) if by_query else []
            )
        if op.dropout:
            drop = SeededDropout(op.dropout)
            arguments += inputs[-1].address, drop.threshold, drop.scale
        return cls(expression, varies, bool(op.dropout)), arguments


class Masks:
    """Emits the masks and dropout of one matrix. A place in it is a key and a column of the current block."""

    def __init__(
        self, k: Builder, masking: Masking, rest: Arguments, item: Int, queries: Int, keys: Int
    ) -> None:
        self._k, self._masking, self._keys, self._first_row = k, masking, keys, item * queries
        self._constants = [rest.vector() for _ in range(masking.expression.count("constant"))]
        self._masks = [
            (Matrix.read(rest, item), own_buffer(k, rest) if by_query else None)
            for by_query, _ in masking.varies
        ]
        if masking.drops:
            seed = rest.pointer().load_int()
            self._seed = seed.to_bits(k.lanes), (seed >> 32).to_bits(k.lanes)
            self._threshold, self._scale = rest.integer().to_bits(k.lanes), rest.vector()

    def start(self, block: Block) -> None:
        """Go on to `block`. Masks that vary with the query are transposed, like the scores."""
        self._block = block
        for mask, panel in self._masks:
            if panel is not None:
                rows = *mask.from_row(block.first), block.count, mask.stride
                transpose(self._k, *rows, panel, block_size(self._k.target))

    def logit(self, score: Vector, key: Int, column: Int) -> Vector:
        return self._emit(0, score, key, column)

    def weights(self, values: Sequence[Vector], key: Int, column: Int) -> list[Vector]:
        """What comes after the softmax. Being linear, it serves probabilities and gradients alike."""
        weights = [self._emit(1, value, key, column) for value in values]
        if not self._masking.drops:
            return weights
        k, first = self._k, (self._first_row + self._block.first + column) * self._keys + key
        positions = k.lane_numbers() * self._keys.to_bits(k.lanes) + first.to_bits(k.lanes)
        factor = (random_bits(positions, *self._seed) >> 8 >= self._threshold).select(self._scale, 0)
        return [weight * factor for weight in weights]

    def score_gradient(self, logit_gradient: Vector, key: Int, column: Int) -> Vector:
        return self._emit(2, logit_gradient, key, column)

    def _emit(self, result: int, value: Vector, key: Int, column: Int) -> Vector:
        k, expression = self._k, self._masking.expression

        def read(leaf: str, which: tuple[int, ...]) -> Vector:
            (number,) = which
            if leaf == "constant":
                return self._constants[number]
            if number == len(self._masks):
                return value
            (mask, panel), row = self._masks[number], key if self._masking.varies[number][1] else 0
            if panel is None:
                return k.broadcast(mask.start + row)
            return k.load(panel + (column + row * block_size(k.target)))

        return emit(k, expression, [expression.results[result]], {}, read)[0]
