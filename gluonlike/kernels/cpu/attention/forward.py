"""Attention's forward kernel. A thread holds the logits of one block of queries at a time.

Masked keys at the end of a block's range are skipped, whatever form the mask has. Bounds on the scores give
bounds on the logits, and a key is left out only if they show its weight to be zero for the whole block.
"""

import math
from collections.abc import Sequence

from gluonlike.core.sizes import least
from gluonlike.kernels.cpu.attention.prefetching import list_upcoming
from gluonlike.kernels.cpu.attention.tiles import (
    NEGLIGIBLE,
    Block,
    Masking,
    Masks,
    Matrix,
    as_word,
    block_size,
    is_supported,
    multiply,
    own_buffer,
    rows_of_word,
    tile_size,
    transposed_stride,
    values_in,
    weight_of,
    whole_tiles,
    words_in,
    workspace,
)
from gluonlike.kernels.cpu.gemm.microkernel import MAX_HEIGHT
from gluonlike.kernels.cpu.llvm import halves
from gluonlike.kernels.cpu.llvm.builder import Builder, Variable
from gluonlike.kernels.cpu.llvm.function import Arguments, kernel
from gluonlike.kernels.cpu.llvm.target import current_target
from gluonlike.kernels.cpu.llvm.values import Int, Pointer, Vector
from gluonlike.kernels.cpu.loops import tasks_for
from gluonlike.kernels.program import Argument, ProgramBuilder
from gluonlike.kernels.registry import ceil_div, implements
from gluonlike.kernels.view import View
from gluonlike.ops.nn.fused_attention import FusedAttention

_KEYS_BETWEEN_CHECKS = 4 * MAX_HEIGHT
_ROUNDING_ALLOWANCE = 1.01
_TASKS_PER_THREAD = 2


@kernel
def attend(
    k: Builder,
    queries: Int,
    keys: Int,
    width: Int,
    value_width: Int,
    shares: Int,
    peaks: Pointer,
    totals: Pointer,
    ends: Pointer,
    rest: Arguments,
    *,
    masking: Masking,
    element: str,
) -> None:
    """`shares` tasks take turns at the blocks of one matrix, which evens out a causal mask's work."""
    item, size, tile = k.task // shares, block_size(k.target), tile_size(k.target)
    halves.flush_subnormals(k.code)  # As the dot product will.
    shapes = (queries, width), (keys, width), (keys, value_width)
    upcoming = list_upcoming(k, Matrix.peek(rest, item + 1, element, len(shapes)), shapes)
    query, key, value, out = (Matrix.read(rest, item, element) for _ in range(4))
    key_rows, value_columns, query_panel, logits, sums = (own_buffer(k, rest) for _ in range(5))
    masks = Masks(k, masking, rest, item, queries, keys)
    peak, total, bound, weights = (k.local_array(floats) for floats in (size, size, size, tile * size))

    run, depth = key.run, width // key.run
    key.copy_words(k, keys, width, key_rows)
    value.copy_columns(k, keys, value_width, value_columns)
    largest_key = _largest_magnitude(k, key_rows.of(element), keys * width) if masking.varies else None

    def bound_scores(block: Block, largest_key: Vector) -> None:
        for column, _ in block.columns():
            norm = k.variable(k.vector(0))
            for row in k.range(0, depth):
                for each in values_in(k.load(query_panel + (row * block.padded + column)), run):
                    norm.value += each.call("fabs")
            k.store(bound + column, norm.value * largest_key * _ROUNDING_ALLOWANCE)

    def drop_masked_keys(block: Block, first: Int, end: Variable[Int]) -> None:
        with k.forever() as done:
            k.jump_if(end.value <= first, done)
            for column, lanes in block.columns():
                limit, highest = k.load(bound + column), k.load(peak + column)
                low, high = (masks.logit(score, end.value - 1, column) - highest for score in (-limit, limit))
                k.jump_if((~((low < NEGLIGIBLE) & (high < NEGLIGIBLE)) & lanes).any(), done)
            end.value -= 1

    def find_logits(block: Block) -> Int:
        """Fill `logits` and `peak`. Returns how many keys matter."""
        reached, end = k.variable(k.integer(0)), k.variable(keys)
        with k.forever() as done:
            first = reached.value
            if largest_key is not None:
                drop_masked_keys(block, first, end)
            k.jump_if(first >= end.value, done)
            reached.value = stop = (first + _KEYS_BETWEEN_CHECKS).at_most(end.value)
            rows = key_rows + first * depth, depth, whole_tiles(stop - first, keys - first), depth
            multiply(k, *rows, query_panel, block.vectors, logits + first * size, 0, upcoming, run=run)
            for column, _ in block.columns():
                highest = k.variable(k.load(peak + column))
                for row in k.range(first, stop):
                    place = logits + (row * size + column)
                    k.store(place, logit := masks.logit(k.load(place), row, column))
                    highest.value = (logit > highest.value).select(logit, highest.value)
                k.store(peak + column, highest.value)
        return end.value

    def mix_values(block: Block, end: Int) -> None:
        """Fill `sums` and `total`, whose ratio is the result."""
        for first, count in k.blocks(0, end, tile):
            for column, _ in block.columns():
                highest, subtotal = k.load(peak + column), k.variable(k.vector(0))
                for row in k.range(0, count, run):
                    parts: list[Vector] = []
                    for each, if_inside in rows_of_word(row, count, run):
                        share = weight_of(k.load(logits + ((first + each) * size + column)) - highest)
                        subtotal.value += if_inside(share)
                        parts += map(if_inside, masks.weights([share], first + each, column))
                    k.store(weights + (row // run * block.padded + column), as_word(parts))
                k.store(total + column, k.load(total + column) + subtotal.value)
            columns = value_columns + first // run, transposed_stride(keys), value_width, words_in(count, run)
            multiply(k, *columns, weights, block.vectors, sums, first, upcoming, run=run)

    for start in k.range(k.task % shares * size, queries, shares * size):
        block, offset = Block(k, start, queries), item * queries + start
        block.pack(query, width, query_panel)
        masks.start(block)
        if largest_key is not None:
            bound_scores(block, largest_key)
        for column, _ in block.columns():
            k.store(peak + column, k.vector(-math.inf))
            k.store(total + column, k.vector(0))
        mix_values(block, end := find_logits(block))
        for column, lanes in block.columns():
            k.store(peaks + (offset + column), k.load(peak + column), lanes)
            k.store(totals + (offset + column), k.load(total + column), lanes)
            factor = 1 / k.load(total + column)
            for row in k.range(0, value_width):
                # The total is NaN where all logits are -inf, but a later mask may have dropped every weight.
                mixed = k.load(place := sums + (row * size + column))
                k.store(place, (mixed == 0).select(0, mixed * factor))
        block.unpack(sums, value_width, out)
        for row in k.range(0, block.count):
            ends.word(offset + row).store_int(end)


def _largest_magnitude(k: Builder, values: Pointer, count: Int) -> Vector:
    """Or NaN if there is one. Magnitudes are ordered as their bits are, which compare sooner."""

    def larger(x: Vector, y: Vector) -> Vector:
        return (x.reinterpret() < y.reinterpret()).select(y, x)

    largest = k.variable(k.vector(0))
    for position, mask in k.spans(0, count):
        largest.value = larger(k.load(values + position, mask).call("fabs"), largest.value)
    return largest.value.fold(larger)


@implements(FusedAttention, on="cpu", when=is_supported, eager_from=1 << 10)
def bind_attention(
    program: ProgramBuilder, op: FusedAttention, inputs: Sequence[View], outputs: Sequence[View]
) -> None:
    target, (out, *residuals) = current_target(), outputs
    (items, queries, width), (_, keys, value_width) = op.heads[0].shape, op.heads[2].shape
    size, work = block_size(target), items * queries * keys * (width + value_width) / (2 * target.lanes)
    shares = least(ceil_div(queries, size), ceil_div(tasks_for(work, _TASKS_PER_THREAD), items))
    tasks = items * shares
    arguments: list[Argument] = [queries, keys, width, value_width, shares]
    arguments += (array.address for array in residuals)
    for layout, array in zip(op.heads, [*(inputs[each.source] for each in op.heads[:3]), out], strict=True):
        arguments += Matrix.arguments(program, layout, array)
    arguments += workspace(program, tasks, keys * width, value_width * transposed_stride(keys))
    arguments += workspace(program, tasks, width * size, keys * size, value_width * size)
    masking, for_masks = Masking.bind(program, op, inputs, tasks)
    variant = attend.variant(masking=masking, element=out.type.dtype.name)
    program.launch(variant, *arguments, *for_masks, tasks=tasks, work=work)
